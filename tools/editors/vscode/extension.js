// Starts `phasec lsp` for Phase files.

const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

exports.activate = () => {
  const settings = workspace.getConfiguration("phase");
  const target = settings.get("target");
  client = new LanguageClient(
    "phase",
    "Phase",
    { command: settings.get("compiler"), args: target ? ["lsp", `--target=${target}`] : ["lsp"] },
    {
      documentSelector: [{ scheme: "file", language: "phase" }],
      synchronize: { fileEvents: workspace.createFileSystemWatcher("**/*.phase") },
    },
  );
  return client.start();
};

exports.deactivate = () => client?.stop();
