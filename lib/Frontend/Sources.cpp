// Finds a program's files, and lists its entry points.

#include "Sources.h"

#include "Syntax/Parser.h"
#include "phasec/Stdlib/Modules.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

using namespace phasec;
using namespace phasec::frontend;

static constexpr llvm::StringLiteral libraryFolder = "<library>/";
static constexpr uint64_t maxFileBytes = 16 << 20;

const std::map<std::string, SourceFile> &frontend::libraryFiles() {
  static const auto files = [] {
    std::map<std::string, SourceFile> files;
    for (auto [name, text] : stdlib::modules())
      files[std::string(name)] = {(libraryFolder + name + ".phase").str(),
                                  std::string(text)};
    return files;
  }();
  return files;
}

bool frontend::isLibraryFile(const SourceFile &file) {
  return StringRef(file.path).starts_with(libraryFolder);
}

bool frontend::isReservedModule(StringRef name) {
  return name == "prelude" || name == "training";
}

StringRef frontend::withoutByteOrderMark(StringRef text) {
  text.consume_front("\xef\xbb\xbf");
  return text;
}

static llvm::Expected<SourceFile> readFile(const std::string &path) {
  auto fail = [&](const Twine &cause) {
    return llvm::createStringError(path +
                                   ": error: cannot read the file: " + cause);
  };
  uint64_t bytes = 0;
  if (!llvm::sys::fs::file_size(path, bytes) && bytes > maxFileBytes)
    return fail("it is too large to be Phase source");
  auto buffer = llvm::MemoryBuffer::getFile(path);
  if (!buffer)
    return fail(buffer.getError().message());
  return SourceFile{path, (*buffer)->getBuffer().str()};
}

llvm::Expected<Sources> frontend::loadSources(const std::string &path) {
  Sources sources;
  if (llvm::Error error = readFile(path).moveInto(sources.main))
    return error;

  SmallVector<const SourceFile *> pending{&sources.main};
  while (!pending.empty()) {
    // Syntax errors are reported when the program is compiled.
    Diagnostics ignored;
    ast::Block file = parseFile(*pending.pop_back_val(), ignored);
    for (const ast::Name &name : ast::importsOf(file)) {
      llvm::SmallString<128> beside(llvm::sys::path::parent_path(path));
      llvm::sys::path::append(beside, name.text + ".phase");
      if (isReservedModule(name.text) ||
          sources.modules.contains(name.text.str()) ||
          !llvm::sys::fs::exists(beside) ||
          llvm::sys::fs::equivalent(beside, path))
        continue;
      SourceFile &module = sources.modules[name.text.str()];
      if (llvm::Error error = readFile(beside.str().str()).moveInto(module))
        return error;
      pending.push_back(&module);
    }
  }
  return sources;
}

llvm::Expected<std::vector<Signature>>
frontend::listSignatures(const Sources &sources) {
  Diagnostics diagnostics;
  ast::Block file = parseFile(sources.main, diagnostics);
  if (!diagnostics.empty())
    return toError(diagnostics);

  std::vector<Signature> signatures;
  for (const ast::Stmt &stmt : file.statements) {
    const auto *function = std::get_if<ast::Function>(&stmt.node);
    if (!function || function->kind == ast::Function::Kind::Plain)
      continue;
    Signature &signature = signatures.emplace_back();
    signature.name = function->name.text;
    signature.trains = function->kind == ast::Function::Kind::Train;
    for (const ast::Parameter &parameter : function->parameters)
      signature.arguments.push_back(parameter.name.text.str());
  }
  return signatures;
}
