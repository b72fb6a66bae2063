// A function's body as statements: variables, loops and branches.

#ifndef PHASEC_LIB_SHADERS_STATEMENTS_H
#define PHASEC_LIB_SHADERS_STATEMENTS_H

#include "Expressions.h"
#include "Function.h"
#include "SourceNames.h"

namespace phasec::shaders {

class Statements {
public:
  Statements(const Spelling &spelling, Identifiers &identifiers,
             Preamble &preamble, const frontend::Sources &sources)
      : out(spelling), spelling(spelling), identifiers(identifiers),
        preamble(preamble), names(sources),
        expressions(spelling, preamble, names) {}

  /// Gives the whole definition.
  std::string print(const Function &function, StringRef name);
  /// An op that no language has, or null.
  mlir::Operation *unknown() const { return expressions.unknown; }

private:
  void print(mlir::Block &block);
  void print(mlir::Operation *op);
  void print(phase::ExtractOp op);
  void print(phase::InsertOp op);
  void print(phase::LinearOp op);
  void print(mlir::scf::IfOp op);
  void print(phase::MapOp op);
  void print(phase::ScanOp op);
  void printJoin(mlir::Operation *op);
  void printSum(phase::SumOp op);
  void printCarries(phase::ScanOp op);
  /// Says where in the source a loop is, and opens it.
  Expression openLoop(mlir::Operation *loop, bool isReversed);

  /// Whether the op is computed inside the expression that uses it.
  bool inlines(mlir::Operation *op);

  /// A new name for a value. It is neither declared nor bound.
  Variable name(mlir::Value value);
  /// These declare a variable, and bind a result to it.
  Variable declare(mlir::Value result);
  Variable declareZeros(mlir::Value result);
  Variable declareAs(mlir::Value result, mlir::Value value, bool isMutated);
  void fill(const Variable &variable, mlir::Value value, bool isMutated);

  /// Assigns a value to a variable's elements from `at` on. `op` is `=` or
  /// `+=`.
  void store(const Variable &target, const Offset &at, mlir::Value value,
             StringRef op = "=");
  /// Gives `statement` each index below `count`, in a loop if they are many.
  void forEach(int64_t count,
               llvm::function_ref<std::string(const Offset &)> statement);
  /// Whether an index lies in `0..end`.
  Expression isBelow(mlir::Value index, int64_t end);

  Writer out;
  const Spelling &spelling;
  Identifiers &identifiers;
  Preamble &preamble;
  SourceNames names;
  Expressions expressions;
  /// The number of ops in the expression of each value that is inlined.
  llvm::DenseMap<mlir::Value, int> lengths;
};

} // namespace phasec::shaders

#endif // PHASEC_LIB_SHADERS_STATEMENTS_H
