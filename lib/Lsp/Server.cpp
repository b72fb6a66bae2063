// Takes the client's messages, and hands each to what answers it.

#include "phasec/Lsp/Server.h"

#include "Features.h"
#include "Publisher.h"
#include "phasec/Syntax/Format.h"

using namespace phasec;
using namespace phasec::lsp;

namespace {

using Reply = protocol::Callback<json::Value>;
using AtPosition = protocol::TextDocumentPositionParams;
using OfDocument = protocol::DocumentSymbolParams;

struct RenameParams : AtPosition {
  std::string newName;
};

bool fromJSON(const json::Value &value, RenameParams &params, json::Path path) {
  json::ObjectMapper object(value, path);
  return object && protocol::fromJSON(value, params, path) &&
         object.map("newName", params.newName);
}

/// Standard input, which does the server's own work while it has nothing.
class IdleInput : public protocol::JSONTransportInput {
public:
  explicit IdleInput(std::function<void()> work) : work(std::move(work)) {
    // What lay in a buffer would not show as input.
    std::setvbuf(stdin, nullptr, _IONBF, 0);
  }

  bool hasError() const override { return file.hasError(); }
  bool isEndOfInput() const override { return file.isEndOfInput(); }
  llvm::LogicalResult readDelimitedMessage(std::string &) override {
    return llvm::failure();
  }
  llvm::LogicalResult readStandardMessage(std::string &message) override {
    work();
    return file.readStandardMessage(message);
  }

private:
  std::function<void()> work;
  protocol::JSONTransportInputOverFile file{stdin};
};

class Server {
public:
  explicit Server(const Settings &settings) : settings(settings) {}

  llvm::Error run();

private:
  void initialize(const protocol::NoParams &, Reply reply);
  void shutDown(const protocol::NoParams &, Reply reply);
  void ignore(const protocol::NoParams &) {}
  void open(const protocol::DidOpenTextDocumentParams &params);
  void change(const protocol::DidChangeTextDocumentParams &params);
  void close(const protocol::DidCloseTextDocumentParams &params);
  void reread(const protocol::NoParams &) {
    publisher.markStale(workspace.forgetAll());
  }

  /// Answers a request about an open document. `Params` may have a position.
  template <typename Params, auto answer>
  void ask(const Params &params, Reply reply) {
    Cursor cursor{params.textDocument.uri.file().str()};
    if (hasShutDown || !workspace.findDocument(cursor.path))
      return reply(llvm::make_error<protocol::LSPError>(
          hasShutDown ? "the server has shut down" : "the document is not open",
          protocol::ErrorCode::InvalidRequest));
    publisher.publishStale();
    if constexpr (requires { params.position; })
      cursor.offset =
          Positions(workspace.textOf(cursor.path)).offsetOf(params.position);
    if constexpr (requires { answer(workspace, cursor); })
      reply(answer(workspace, cursor));
    else
      reply(answer(workspace, cursor, params));
  }

  const Settings &settings;
  Workspace workspace{settings.gpuDefaults};
  protocol::JSONTransport transport{
      std::make_unique<IdleInput>([this] { publisher.workUntilInput(); }),
      llvm::outs()};
  Publisher publisher{workspace, settings, transport};
  bool hasShutDown = false;
};

} // namespace

void Server::initialize(const protocol::NoParams &, Reply reply) {
  json::Object capabilities{
      {"textDocumentSync",
       json::Object{
           {"openClose", true},
           {"change", int(protocol::TextDocumentSyncKind::Incremental)},
           {"save", true}}},
      {"hoverProvider", true},
      {"definitionProvider", true},
      {"referencesProvider", true},
      {"documentSymbolProvider", true},
      {"documentFormattingProvider", true},
      {"renameProvider", json::Object{{"prepareProvider", true}}},
      {"completionProvider",
       json::Object{{"triggerCharacters", json::Array{"."}}}},
      {"signatureHelpProvider",
       json::Object{{"triggerCharacters", json::Array{"(", ","}}}}};
  reply(json::Object{
      {"capabilities", std::move(capabilities)},
      {"serverInfo",
       json::Object{{"name", "phasec"}, {"version", settings.version}}}});
}

void Server::shutDown(const protocol::NoParams &, Reply reply) {
  publisher.publishStale();
  hasShutDown = true;
  reply(nullptr);
}

void Server::open(const protocol::DidOpenTextDocumentParams &params) {
  const protocol::TextDocumentItem &item = params.textDocument;
  publisher.markStale(workspace.write({item.uri, item.version}, item.text));
  publisher.publishStale();
}

void Server::change(const protocol::DidChangeTextDocumentParams &params) {
  const auto &[uri, version] = params.textDocument;
  if (!workspace.findDocument(uri.file().str()))
    return;
  std::string text = workspace.textOf(uri.file().str());
  for (const protocol::TextDocumentContentChangeEvent &event :
       params.contentChanges) {
    Positions positions(text);
    size_t begin = event.range ? positions.offsetOf(event.range->start) : 0;
    size_t end =
        event.range ? positions.offsetOf(event.range->end) : text.size();
    text.replace(begin, std::max(begin, end) - begin, event.text);
  }
  publisher.markStale(workspace.write({uri, version}, std::move(text)));
}

void Server::close(const protocol::DidCloseTextDocumentParams &params) {
  publisher.withdraw(params.textDocument.uri);
  publisher.markStale(workspace.close(params.textDocument.uri.file().str()));
}

static json::Value formatDocument(Workspace &workspace, const Cursor &cursor) {
  SourceFile file{cursor.path, workspace.textOf(cursor.path)};
  syntax::Diagnostics alreadyShown;
  std::optional<std::string> text = syntax::format(file, alreadyShown);
  if (!text || *text == file.text)
    return json::Array();
  return json::Array{
      protocol::TextEdit{Positions(file.text).of(file.text), *text}};
}

static json::Value listReferences(Workspace &workspace, const Cursor &cursor,
                                  const protocol::ReferenceParams &params) {
  return findReferences(workspace, cursor, params.context.includeDeclaration);
}

static llvm::Expected<json::Value> renameTo(Workspace &workspace,
                                            const Cursor &cursor,
                                            const RenameParams &params) {
  return lsp::rename(workspace, cursor, params.newName);
}

llvm::Error Server::run() {
  protocol::MessageHandler on(transport);
  on.method("initialize", this, &Server::initialize);
  on.method("shutdown", this, &Server::shutDown);
  on.notification("initialized", this, &Server::ignore);
  on.notification("textDocument/didOpen", this, &Server::open);
  on.notification("textDocument/didChange", this, &Server::change);
  on.notification("textDocument/didClose", this, &Server::close);
  on.notification("textDocument/didSave", this, &Server::reread);
  on.notification("workspace/didChangeWatchedFiles", this, &Server::reread);
  on.method("textDocument/hover", this, &Server::ask<AtPosition, hover>);
  on.method("textDocument/completion", this,
            &Server::ask<AtPosition, complete>);
  on.method("textDocument/signatureHelp", this,
            &Server::ask<AtPosition, helpWithSignature>);
  on.method("textDocument/definition", this,
            &Server::ask<AtPosition, findDefinitions>);
  on.method("textDocument/references", this,
            &Server::ask<protocol::ReferenceParams, listReferences>);
  on.method("textDocument/prepareRename", this,
            &Server::ask<AtPosition, prepareRename>);
  on.method("textDocument/rename", this, &Server::ask<RenameParams, renameTo>);
  on.method("textDocument/documentSymbol", this,
            &Server::ask<OfDocument, outline>);
  on.method("textDocument/formatting", this,
            &Server::ask<OfDocument, formatDocument>);

  llvm::consumeError(transport.run(on));
  return hasShutDown ? llvm::Error::success()
                     : llvm::createStringError(
                           "the client left without a 'shutdown' request");
}

llvm::Error lsp::serve(const Settings &settings) {
  return Server(settings).run();
}
