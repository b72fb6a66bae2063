// Values as expressions. A value that has a variable is read from it, and any
// other is computed where it is used.

#ifndef PHASEC_LIB_SHADERS_EXPRESSIONS_H
#define PHASEC_LIB_SHADERS_EXPRESSIONS_H

#include "Preamble.h"
#include "SourceNames.h"

namespace phasec::shaders {

class Expressions {
public:
  Expressions(const Spelling &spelling, Preamble &preamble, SourceNames &names)
      : spelling(spelling), preamble(preamble), names(names) {}

  /// Whether an op only shows existing numbers, so that it needs no variable
  /// however often it is used. Its operands need theirs.
  static bool isView(mlir::Operation *op);
  /// Whether `whole` and `element` can compute an op's result.
  static bool isExpression(mlir::Operation *op);

  void bind(mlir::Value value, Variable variable) {
    variables[value] = std::move(variable);
  }
  /// Null if it has none. A value in another shape has that of its source.
  const Variable *variableOf(mlir::Value value) const;

  /// Of a scalar or a vector.
  Expression whole(mlir::Value value);
  /// Counts in row-major order. A vector that is put together from parts has
  /// only constant indices.
  Expression element(mlir::Value value, const Offset &at);
  /// Where an extract or an insert of `rowSize` elements begins.
  Offset rowAt(mlir::Value index, int64_t rowSize) {
    return scaled(whole(index), rowSize);
  }

  /// Whether computing a value reads a variable.
  bool reads(mlir::Value value, const Variable &variable) const;

  /// The first op that could not be spelt, or null.
  mlir::Operation *unknown = nullptr;

private:
  Expression literal(mlir::Attribute number);
  Expression constantElement(mlir::arith::ConstantOp op, const Offset &at);
  Expression apply(mlir::Operation *op, ArrayRef<Expression> operands,
                   int64_t size);
  Expression applyToVectors(mlir::Operation *op);
  Expression sumOf(mlir::Value vector);
  Expression read(phase::GatherOp op, std::optional<Offset> at);

  const Spelling &spelling;
  Preamble &preamble;
  SourceNames &names;
  llvm::DenseMap<mlir::Value, Variable> variables;
};

} // namespace phasec::shaders

#endif // PHASEC_LIB_SHADERS_EXPRESSIONS_H
