// Makes the ops of tensors, reads them and writes them.

#ifndef PHASEC_FRONTEND_ELABORATE_BUILD_TENSOROPS_H
#define PHASEC_FRONTEND_ELABORATE_BUILD_TENSOROPS_H

#include "Elaborate/Context/Context.h"

namespace phasec::frontend {

struct TensorOpsPeers {
  class Arithmetic &arithmetic;
  class ArrayOps &arrayOps;
  class Caller &caller;
  class Converter &converter;
  class SharedMatrices &sharedMatrices;
  class TypeOps &typeOps;
};

class TensorOps : Part<TensorOpsPeers> {
public:
  using Part::Part;

  void createTensorOp(Tensor &tensor, const std::string &name);
  void createTensorOps();
  MaybeNumeric read(const TensorView &view);
  /// Reads a scalar or a short row, and leaves other views as they are.
  Value readIfSmall(const Value &value);
  Value readAll(const Value &value);
  /// The value with its tensors read, and a type for each of its numbers.
  Value materialize(const Value &value);
  void write(const TensorView &view, std::optional<BinaryOp> op,
             const Value &value);
  /// A matrix times a vector.
  Value matrixProduct(const Value &left, const Value &right);
  /// The same on the matrix units, or `none` if the matrix is in no table that
  /// suits them.
  Value linear(const Value &matrix, const Value &vector, bool transposed);

  std::deque<Tensor> tensors, gradients;

private:
  mlir::Value tableOf(const TensorView &view);
  Value multiply(mlir::Value table, mlir::ValueRange indices,
                 const Value &vector, bool transposed);
  /// `none` unless the matrix is one of a table's, and suits the matrix units.
  Value groupedProduct(const Value &left, const Value &right, bool transposed);
};

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_ELABORATE_BUILD_TENSOROPS_H
