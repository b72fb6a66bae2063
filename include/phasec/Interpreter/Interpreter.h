// Runs the programs of a phase-level module in f64: what every target must
// match.

#ifndef PHASEC_INTERPRETER_INTERPRETER_H
#define PHASEC_INTERPRETER_INTERPRETER_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/SymbolTable.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/Error.h"

#include <vector>

namespace phasec::interpreter {

/// A tensor's elements in row-major order. An `i32` is its signed value, an
/// `i1` is 0 or 1, and `f16` is not rounded.
using Tensor = std::vector<double>;

/// The nearest number of the precision of `format`. Its range is not limited.
double roundTo(const llvm::fltSemantics &format, double value);

struct Options {
  /// Skip `phase.backward`, which is otherwise an error before autodiff.
  bool ignoreBackward = false;
  /// Round the vector of each `phase.linear` that is not transposed as a GPU
  /// does, so that a ReLU after it falls on the same side of its kink.
  const llvm::fltSemantics *productFormat = nullptr;
  /// A grouped product's is rounded only if its matrices are among these.
  llvm::StringSet<> narrowGroups = {};
};

class Interpreter {
public:
  /// `module` must be valid, and outlive this unchanged.
  explicit Interpreter(mlir::ModuleOp module, Options options = {});

  /// The tensor with this symbol, for reading or writing. It starts as zeros;
  /// an argument or a result starts empty.
  llvm::Expected<Tensor &> tensor(llvm::StringRef name);

  /// Runs a program. If its kernel has no count, each argument must have
  /// `items` rows, and each result is given as many. Items run in order, and a
  /// kernel with a dynamic batch runs all of them.
  llvm::Error run(llvm::StringRef program, int64_t items = 0);

  /// Like `run`, but of the call's items runs only the `chosen`.
  llvm::Error runSome(llvm::StringRef program, int64_t items,
                      llvm::ArrayRef<int64_t> chosen);

private:
  using Choice = std::optional<llvm::ArrayRef<int64_t>>;
  llvm::Error runProgram(llvm::StringRef name, int64_t items, Choice chosen);
  llvm::Error launch(mlir::Operation *kernel, int64_t items, Choice chosen);

  mlir::SymbolTable symbols;
  Options options;
  llvm::StringMap<Tensor> tensors;
};

} // namespace phasec::interpreter

#endif // PHASEC_INTERPRETER_INTERPRETER_H
