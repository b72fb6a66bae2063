// What to say of a name that means nothing.

#include "UnknownNames.h"

#include "Sources.h"
#include "phasec/Syntax/Hints.h"
#include "phasec/Syntax/Parse.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SmallVectorExtras.h"

using namespace phasec;
using namespace phasec::frontend;

/// The module of each name that an import can bring from the library.
static const llvm::MapVector<StringRef, StringRef> &libraryExports() {
  static const auto exports = [] {
    llvm::MapVector<StringRef, StringRef> found;
    for (const auto &[module, file] : libraryFiles()) {
      Diagnostics ignored;
      ast::File tree = parseFile(file, ignored);
      for (const ast::Stmt &stmt : tree.statements)
        for (const ast::Name &name : namesDeclaredBy(stmt))
          if (!isReservedModule(module) && isExported(name.text) &&
              !isFeedModule(module))
            found[name.text] = module;
    }
    return found;
  }();
  return exports;
}

std::string frontend::describeUnknownName(
    StringRef name, ArrayRef<StringRef> visible,
    llvm::function_ref<const SourceFile *(StringRef)> imported) {
  std::string message = ("unknown name '" + name + "'").str();
  std::string module = libraryExports().lookup(name).str();
  if (module.empty() && libraryFiles().contains(name.str()) &&
      name != "prelude")
    module = name;
  if (module.empty()) {
    // NumPy's `clip` is not a misspelling of the library's `Clip`.
    bool isHabit = !hintForName(name, {}).empty();
    std::string hint =
        hintForName(name, llvm::filter_to_vector(visible, [&](StringRef each) {
                      return !isHabit || !libraryExports().contains(each);
                    }));
    for (auto [other, home] : libraryExports())
      if (hint.empty() && other.equals_insensitive(name))
        hint =
            ("; did you mean '" + other + "', of module '" + home + "'?").str();
    return message + hint;
  }
  const SourceFile *file = imported(module);
  if (!file)
    return message + "; it needs 'import " + module + "'";
  if (isLibraryFile(*file))
    return message + "; the model keeps an older '" + module +
           "', which lacks it";
  return message + "; " + file->path +
         " takes the place of the library's module, and lacks it";
}

std::string frontend::hintForModule(StringRef name) {
  return hintForName(
      name, SmallVector<StringRef>(llvm::make_first_range(libraryFiles())));
}
