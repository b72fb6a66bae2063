// Starts `phasec lsp` for Phase files.

const { execFile } = require("node:child_process");
const { promisify } = require("node:util");
const { window, workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

exports.activate = async () => {
  const settings = workspace.getConfiguration("phase");
  const [compiler, target] = [settings.get("compiler"), settings.get("target")];
  // VS Code often has another PATH than the terminal, and the client would not name the cause.
  try {
    await promisify(execFile)(compiler, ["--version"]);
  } catch (problem) {
    window.showErrorMessage(
      `Cannot run '${compiler}' (${problem.code}). ` +
        "Put the full path of phasec in the setting phase.compiler, and reload the window.",
    );
    return;
  }
  client = new LanguageClient(
    "phase",
    "Phase",
    { command: compiler, args: target ? ["lsp", `--target=${target}`] : ["lsp"] },
    {
      documentSelector: [{ scheme: "file", language: "phase" }],
      synchronize: { fileEvents: workspace.createFileSystemWatcher("**/*.phase") },
    },
  );
  return client.start();
};

exports.deactivate = () => client?.stop();
