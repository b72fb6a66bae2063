-- Works on ngp.phase as a user would, and prints what the editor then has.

local function await(what, holds)
  assert(vim.wait(120000, holds, 10), "gave up waiting for " .. what)
end

local function go(pattern)
  vim.fn.cursor(1, 1)
  assert(vim.fn.search(pattern) > 0, pattern)
end

local function ask(method, pattern, more)
  go(pattern)
  local params = vim.tbl_extend("force", vim.lsp.util.make_position_params(0, "utf-16"), more or {})
  local _, answer = next(assert(vim.lsp.buf_request_sync(0, "textDocument/" .. method, params, 120000)))
  return assert(answer.result, vim.inspect(answer))
end

local function say(...)
  io.stdout:write(table.concat({ ... }, " "), "\n")
end

local function session()
  local function highlight(pattern)
    go(pattern)
    return vim.fn.synIDattr(vim.fn.synID(vim.fn.line("."), vim.fn.col("."), 1), "name")
  end
  say("highlights:", highlight("^field"), highlight("batch samples"), highlight("in a step"))

  await("the server", function()
    local _, client = next((vim.lsp.get_clients or vim.lsp.buf_get_clients)())
    return client and client.initialized
  end)
  say("hover:", (ask("hover", "let \\zsh =").contents.value:gsub("\n", " ")))
  local found = ask("definition", "HashGrid(")[1]
  local path = vim.uri_to_fname(found.uri)
  say("definition:", vim.fn.fnamemodify(path, ":t"), vim.fn.readfile(path)[found.range.start.line + 1])

  vim.lsp.util.apply_workspace_edit(ask("rename", "let \\zsscene", { newName = "world" }), "utf-16")
  go("^let space")
  say("renamed:", vim.fn.getline("."))

  vim.fn.append("$", 'const a = ("😀", levles)')
  local errors = {}
  await("a diagnostic", function()
    errors = vim.diagnostic.get(0, { severity = vim.diagnostic.severity.ERROR })
    return #errors > 0
  end)
  say("diagnostic: bytes", errors[1].col, "to", errors[1].end_col .. ":", errors[1].message)
end

local succeeded, fault = pcall(session)
if not succeeded then
  io.stderr:write(tostring(fault), "\n")
end
vim.cmd(succeeded and "qall!" or "cquit!")
