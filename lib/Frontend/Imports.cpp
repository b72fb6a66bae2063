// Gathers the files that a program imports, among them its copies of library
// modules.

#include "Sources.h"

#include "Diagnostics.h"
#include "phasec/Frontend/Names.h"
#include "phasec/Syntax/Parse.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

using namespace phasec;
using namespace phasec::frontend;

static constexpr uint64_t maxFileBytes = 16 << 20;

static llvm::Error refuseFile(const std::string &path, const Twine &message) {
  return toError({Finding{.message = message.str(), .place = {path}}});
}

llvm::Expected<SourceFile> frontend::readSourceFile(const std::string &path) {
  auto fail = [&](const Twine &cause) {
    return refuseFile(path, "cannot read the file: " + cause);
  };
  uint64_t bytes = 0;
  if (!llvm::sys::fs::file_size(path, bytes) && bytes > maxFileBytes)
    return fail("it is too large to be Phase source");
  auto buffer = llvm::MemoryBuffer::getFile(path);
  if (!buffer)
    return fail(buffer.getError().message());
  return SourceFile{path, (*buffer)->getBuffer().str()};
}

namespace {

/// A file's top level. Syntax errors are reported when it is compiled.
struct Contents {
  explicit Contents(const SourceFile &file) {
    Diagnostics ignored;
    ast::File syntax = parseFile(file, ignored);
    imports = ast::importsOf(syntax);
    for (const ast::Stmt &stmt : syntax.statements) {
      for (const ast::Name &name : ast::namesDeclaredBy(stmt))
        declared.insert(name.text);
      const auto *function = std::get_if<ast::Function>(&stmt.node);
      hasEntries |= function && function->kind != ast::Function::Kind::Plain;
    }
  }

  std::vector<ast::Name> imports;
  llvm::StringSet<> declared;
  bool hasEntries = false;
};

class Gatherer {
public:
  /// Gives the program's own file for a module, if it has one.
  using Finder =
      llvm::function_ref<llvm::Expected<std::optional<SourceFile>>(StringRef)>;

  Gatherer(Sources &sources, Finder find) : sources(sources), find(find) {}

  llvm::Error run() {
    ownFiles.push_back(&sources.main);
    // The compiler and the commands import these unasked.
    for (const auto &[name, file] : libraryFiles())
      if (isReservedModule(name) || isFeedModule(name))
        reach(name);

    while (!ownFiles.empty() || !libraryModules.empty())
      if (llvm::Error error = ownFiles.empty()
                                  ? visitLibrary(libraryModules.pop_back_val())
                                  : visitOwn(*ownFiles.pop_back_val()))
        return error;
    return llvm::Error::success();
  }

private:
  void reach(StringRef name) {
    if (libraryFiles().contains(name.str()) && reached.insert(name).second)
      libraryModules.push_back(name);
  }

  void adopt(StringRef name, SourceFile file) {
    auto [entry, isNew] = sources.modules.emplace(name, std::move(file));
    if (isNew)
      ownFiles.push_back(&entry->second);
  }

  /// `find`, but it refuses a copy of a module that cannot be replaced.
  llvm::Expected<std::optional<SourceFile>> findOwn(StringRef name) {
    llvm::Expected<std::optional<SourceFile>> own = find(name);
    if (!own || !*own || !isFixed(name))
      return own;
    Contents original(libraryFiles().at(name.str())), copy(**own);
    size_t shared =
        llvm::count_if(original.declared.keys(), [&](StringRef declared) {
          return copy.declared.contains(declared);
        });
    if (2 * shared > original.declared.size())
      return refuseFile(
          (*own)->path,
          "this is a copy of the library's '" + name +
              "', which is part of the compiler and cannot be replaced; remove "
              "the file, or give it another name");
    return isReservedModule(name) ? std::nullopt : std::move(*own);
  }

  static bool isFixed(StringRef name) {
    return isReservedModule(name) || isCompilersModule(name);
  }

  llvm::Error visitOwn(const SourceFile &file) {
    for (const ast::Name &name : Contents(file).imports) {
      auto own = findOwn(name.text);
      if (!own)
        return own.takeError();
      if (*own)
        adopt(name.text, std::move(**own));
      else
        reach(name.text);
    }
    return llvm::Error::success();
  }

  llvm::Error visitLibrary(StringRef module) {
    if (llvm::Error error = findOwn(module).takeError())
      return error;
    const SourceFile &file = libraryFiles().at(module.str());
    for (const ast::Name &name : Contents(file).imports) {
      auto own = findOwn(name.text);
      if (!own)
        return own.takeError();
      if (*own && replaces(**own, name.text, file)) {
        sources.replacing.insert(name.text.str());
        adopt(name.text, std::move(**own));
      } else {
        reach(name.text);
      }
    }
    return llvm::Error::success();
  }

  /// Whether a file has something that `importer` takes from the library's
  /// module of its name. If not, they only happen to share that name.
  bool replaces(const SourceFile &own, StringRef name,
                const SourceFile &importer) {
    if (isFixed(name))
      return false;
    Contents original(libraryFiles().at(name.str())), copy(own);
    // Another program may lie in the same folder.
    if (copy.hasEntries && !sources.modules.contains(name.str()))
      return false;
    Diagnostics ignored;
    return llvm::any_of(tokenize(importer, ignored), [&](const Token &token) {
      return original.declared.contains(token.text) &&
             copy.declared.contains(token.text);
    });
  }

  Sources &sources;
  Finder find;
  /// Those whose imports are yet to be followed.
  SmallVector<const SourceFile *> ownFiles;
  SmallVector<StringRef> libraryModules;
  llvm::StringSet<> reached;
};

} // namespace

llvm::Expected<Sources> frontend::loadSources(const std::string &path) {
  return loadSources(path, {});
}

llvm::Expected<Sources> frontend::loadSources(const std::string &path,
                                              const UnsavedFiles &unsaved) {
  auto read = [&](const std::string &file) -> llvm::Expected<SourceFile> {
    auto found = unsaved.find(file);
    if (found == unsaved.end())
      return readSourceFile(file);
    if (found->second.size() > maxFileBytes)
      return refuseFile(file, "the text is too large to be Phase source");
    return SourceFile{file, found->second};
  };
  Sources sources;
  if (llvm::Error error = read(path).moveInto(sources.main))
    return error;
  auto find = [&](StringRef name) -> llvm::Expected<std::optional<SourceFile>> {
    llvm::SmallString<128> beside(llvm::sys::path::parent_path(path));
    llvm::sys::path::append(beside, name + ".phase");
    std::string file(beside);
    if ((!unsaved.contains(file) && !llvm::sys::fs::exists(file)) ||
        file == path || llvm::sys::fs::equivalent(file, path))
      return std::nullopt;
    return read(file);
  };
  if (llvm::Error error = Gatherer(sources, find).run())
    return error;
  return sources;
}

llvm::Expected<Sources>
frontend::gatherSources(SourceFile main,
                        const std::map<std::string, SourceFile> &modules) {
  Sources sources{std::move(main)};
  auto find = [&](StringRef name) -> llvm::Expected<std::optional<SourceFile>> {
    auto found = modules.find(name.str());
    return found == modules.end() ? std::nullopt : std::optional(found->second);
  };
  if (llvm::Error error = Gatherer(sources, find).run())
    return error;
  return sources;
}

void frontend::keepLibrary(Sources &sources) {
  std::map<std::string, SourceFile> kept;
  llvm::SetVector<const SourceFile *> files;
  auto reach = [&](StringRef name, bool fromLibrary) {
    const SourceFile *file = findModule(sources, name, fromLibrary);
    if (file && files.insert(file) && isLibraryFile(*file) &&
        !isCompilersModule(name))
      kept.emplace(name, *file);
  };
  files.insert(&sources.main);
  for (const auto &[name, file] : sources.modules)
    files.insert(&file);
  reach("prelude", /*fromLibrary=*/true);
  for (size_t next = 0; next < files.size();) {
    const SourceFile &file = *files[next++];
    for (const ast::Name &name : Contents(file).imports)
      reach(name.text, isLibraryFile(file));
  }
  sources.library = std::move(kept);
}

bool frontend::declares(const Sources &sources, StringRef name) {
  auto [module, member] = name.split('.');
  if (member.empty())
    return Contents(sources.main).declared.contains(name);
  return llvm::any_of(std::array{false, true}, [&](bool fromLibrary) {
    const SourceFile *file = findModule(sources, module, fromLibrary);
    return file && Contents(*file).declared.contains(member);
  });
}
