-- Sets a Phase buffer up, and attaches it to `phasec lsp`.

vim.bo.commentstring = "// %s"
vim.bo.comments = "://"
vim.bo.expandtab = true
vim.bo.shiftwidth = 4
vim.bo.smartindent = true
vim.bo.omnifunc = "v:lua.vim.lsp.omnifunc"
vim.bo.tagfunc = "v:lua.vim.lsp.tagfunc"

-- One server has all buffers, so that it sees their unsaved text.
local config = { name = "phasec", cmd = vim.g.phasec_command or { "phasec", "lsp" } }
if vim.lsp.start then
  vim.lsp.start(config, { reuse_client = function(client) return client.name == config.name end })
else
  -- Debian 12 has Neovim 0.7.
  vim.g.phasec_client = vim.g.phasec_client or vim.lsp.start_client(config)
  vim.lsp.buf_attach_client(0, vim.g.phasec_client)
end
