// The library's files, which file an import means, and what follows from
// parsing one file.

#include "Sources.h"

#include "Diagnostics.h"
#include "phasec/Frontend/Format.h"
#include "phasec/Frontend/Names.h"
#include "phasec/Stdlib/Modules.h"
#include "phasec/Syntax/Format.h"
#include "phasec/Syntax/Parse.h"

using namespace phasec;
using namespace phasec::frontend;

static constexpr llvm::StringLiteral libraryFolder = "<library>/";

SourceFile frontend::libraryFile(StringRef module, std::string text) {
  return {(libraryFolder + module + ".phase").str(), std::move(text)};
}

static std::map<std::string, SourceFile>
filesOf(std::span<const stdlib::Module> modules) {
  std::map<std::string, SourceFile> files;
  for (auto [name, text] : modules)
    files[std::string(name)] = libraryFile(name, std::string(text));
  return files;
}

const std::map<std::string, SourceFile> &frontend::libraryFiles() {
  static const auto files = filesOf(stdlib::modules());
  return files;
}

std::map<std::string, SourceFile> frontend::version1Library() {
  return filesOf(stdlib::version1Modules());
}

bool frontend::isLibraryFile(const SourceFile &file) {
  return StringRef(file.path).starts_with(libraryFolder);
}

bool frontend::isReservedModule(StringRef name) {
  return name == "prelude" || name == "training";
}

bool frontend::isFeedModule(StringRef name) {
  return name.ends_with("_feed") && libraryFiles().contains(name.str());
}

bool frontend::isCompilersModule(StringRef name) {
  return name == "training" || name == "sweeps" || name == "bins" ||
         isFeedModule(name);
}

const SourceFile *frontend::findModule(const Sources &sources, StringRef name,
                                       bool fromLibrary) {
  auto in = [&](const std::map<std::string, SourceFile> &files) {
    auto found = files.find(name.str());
    return found == files.end() ? nullptr : &found->second;
  };
  bool seesOwn = !isReservedModule(name) &&
                 (!fromLibrary || sources.replacing.contains(name.str()));
  if (const SourceFile *own = seesOwn ? in(sources.modules) : nullptr)
    return own;
  const SourceFile *kept =
      isCompilersModule(name) ? nullptr : in(sources.library);
  return kept ? kept : in(libraryFiles());
}

const SourceFile *frontend::findFile(const Sources &sources, StringRef path) {
  if (path == sources.main.path)
    return &sources.main;
  for (const auto *files :
       {&sources.modules, &sources.library, &libraryFiles()})
    for (const auto &[name, file] : *files)
      if (file.path == path)
        return &file;
  return nullptr;
}

llvm::Expected<std::vector<Signature>>
frontend::listSignatures(const Sources &sources) {
  Diagnostics diagnostics;
  ast::File file = parseFile(sources.main, diagnostics);
  if (!diagnostics.empty())
    return toError(toFindings(diagnostics));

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

llvm::Expected<std::string> frontend::formatSource(const SourceFile &file) {
  Diagnostics diagnostics;
  if (std::optional<std::string> text = syntax::format(file, diagnostics))
    return std::move(*text);
  return toError(toFindings(diagnostics));
}

std::vector<Constant> frontend::listConstants(const Sources &sources) {
  Diagnostics ignored;
  ast::File file = parseFile(sources.main, ignored);
  std::vector<Constant> constants;
  for (const ast::Stmt &stmt : file.statements) {
    const auto *binding = std::get_if<ast::Binding>(&stmt.node);
    if (binding && !stmt.isBroken &&
        binding->kind == ast::Binding::Kind::Const &&
        binding->pattern.parts.empty())
      constants.push_back(
          {binding->pattern.name.text.str(), binding->value->text.str()});
  }
  return constants;
}
