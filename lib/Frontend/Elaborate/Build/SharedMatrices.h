// Large arrays that are the same for all items, and so are computed once.

#ifndef PHASEC_FRONTEND_ELABORATE_BUILD_SHAREDMATRICES_H
#define PHASEC_FRONTEND_ELABORATE_BUILD_SHAREDMATRICES_H

#include "Elaborate/Context/Context.h"

namespace phasec::frontend {

struct SharedMatricesPeers {
  class ArrayOps &arrayOps;
  class Caller &caller;
  class Converter &converter;
};

class SharedMatrices : Part<SharedMatricesPeers> {
public:
  using Part::Part;

  /// Whether a sweep could compute it. With `mayUnroll`, a loop whose index
  /// alone prevents that is asked to unroll.
  bool isShared(const Value &value, bool mayUnroll = false);
  /// Whether it is also a matrix of floats that is worth a launch.
  bool isWorthSharing(const Value &value, bool mayUnroll = false);
  /// The same, but an update shares only what its item could not hold.
  bool isSharedMatrix(const Value &value, bool mayUnroll = false);
  /// A shared matrix as a whole tensor.
  Value store(const Value &matrix);
  /// The sum of an array that is the same for all items, if a sweep suits it.
  std::optional<Value> sumOnce(const Value &array);
  /// Likewise any reduction along one axis, which the result lacks, or along
  /// all. `op` leaves any number unchanged by `neutral`.
  std::optional<Value> reduceOnce(BinaryOp op, const Numeric &neutral,
                                  const Value &array,
                                  std::optional<size_t> axis);

  /// The loop indices that `isShared` has asked to unroll.
  llvm::DenseSet<mlir::Value> indicesOfMatrices;

private:
  bool holdsSharedFloats(const Value &value, bool mayUnroll = false);
};

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_ELABORATE_BUILD_SHAREDMATRICES_H
