// What to compile: source text, constants, and the entry points that are
// wanted.

#ifndef PHASEC_FRONTEND_REQUEST_H
#define PHASEC_FRONTEND_REQUEST_H

#include "phasec/Syntax/SourceFile.h"

#include "llvm/Support/Error.h"

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace phasec::frontend {

using syntax::SourceFile;

/// A program's text.
struct Sources {
  SourceFile main;
  /// The files that it imports, directly or not, by module name.
  std::map<std::string, SourceFile> modules;
  /// Those of them that are copies of library modules, which the library then
  /// imports too.
  std::set<std::string> replacing;
  /// Library modules as they were when a model was made. They take the place of
  /// this compiler's.
  std::map<std::string, SourceFile> library;
};

/// Reads a file, and the modules beside it that it imports.
llvm::Expected<Sources> loadSources(const std::string &path);

/// The same, with an editor's texts in place of the files at their paths.
using UnsavedFiles = std::map<std::string, std::string>;
llvm::Expected<Sources> loadSources(const std::string &path,
                                    const UnsavedFiles &unsaved);

llvm::Expected<SourceFile> readSourceFile(const std::string &path);

/// `loadSources` for a program whose files have been read already.
llvm::Expected<Sources>
gatherSources(SourceFile main,
              const std::map<std::string, SourceFile> &modules);

/// Makes `library` hold just the library modules that the program imports, but
/// for those that must match the compiler.
void keepLibrary(Sources &sources);

SourceFile libraryFile(llvm::StringRef module, std::string text);
bool isLibraryFile(const SourceFile &file);

/// This compiler's library, by module name.
const std::map<std::string, SourceFile> &libraryFiles();

/// The `library` of every model file of version 1.
std::map<std::string, SourceFile> version1Library();

/// A `kernel` or a `train` block, as its source declares it.
struct Signature {
  std::string name;
  bool trains = false;
  std::vector<std::string> arguments;
};

/// The main file's kernels and train blocks. This only parses.
llvm::Expected<std::vector<Signature>> listSignatures(const Sources &sources);

/// Each entry becomes a program of the same name.
struct Entry {
  enum class Kind : uint8_t {
    /// Called with a number of items. A train block gives the result `loss`,
    /// adds its derivatives to the gradients, and updates nothing.
    Call,
    /// One whole training step of a train block.
    Step,
    /// Only the updates of such a step, on whatever the gradients hold.
    Updates
  };
  std::string name;
  Kind kind = Kind::Call;
  /// A library function, `module.function`, from the item's index to a named
  /// tuple, whose members are bound to the arguments by name. Without one, a
  /// call's arguments come from the caller.
  std::string feed;
  /// If positive, every step asks for exactly this many items. Without a feed,
  /// each argument is then the extern tensor `<name>.<label>`, of shape
  /// `[sets, items, ...]`, and steps take its sets in turn.
  int64_t items = 0, sets = 1;
};

/// The type of a GPU's product operands, and of its copies of large tables.
enum class Precision : uint8_t { F16, Bf16, F32 };

struct Numerics {
  Precision precision = Precision::F16;
  /// Whether sums must not depend on the order in which items run.
  bool deterministic = false;
  /// Whether kernels note where a NaN or an infinity arises.
  bool checked = false;
};

/// Says that the host keeps every tensor, and trains them with optimisers of
/// its own. A train block then only gives its loss. The program "@init" is made
/// only if nothing else is asked for.
struct HostTraining {
  /// Arguments by label, and tensors by path.
  struct Inputs {
    std::vector<std::string> arguments, tensors;
    bool empty() const { return arguments.empty() && tensors.empty(); }
  };
  /// Whether `is_inference()` is false.
  bool training = false;
  /// Asks for "@update", which runs the update blocks and counts a step.
  bool updates = false;
  /// Asks for the first entry's backward pass; see `autodiff::deriveBackward`.
  Inputs wanted;
  std::vector<Inputs> moving;
};

/// Stored models hold their source, so what source once meant stays available.
/// Edition 1 refuses less, and its random numbers follow lines and columns.
inline constexpr int latestEdition = 2;

struct Request {
  Sources sources;
  /// Replacements for consts, as source text: `name` for the main file's, and
  /// `module.name` for another's.
  std::map<std::string, std::string> constants;
  /// What `device.gpu` is in source. A model keeps the value it was trained
  /// with wherever it runs, since its shapes may depend on it.
  bool gpuDefaults = false;
  std::vector<Entry> entries;
  Numerics numerics;
  /// A schedule file, unless its path is empty. The front end ignores it.
  SourceFile schedule;
  std::optional<HostTraining> host;
  /// The tensors whose values the host loads, which "@init" leaves alone.
  std::set<std::string> loaded;
  /// The edition of the language that the sources are written in.
  int edition = latestEdition;
};

/// The program that gives every `param` and `state` its first value.
inline constexpr const char *initProgram = "@init";

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_REQUEST_H
