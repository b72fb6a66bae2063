// Large matrices that are the same for all items, and so are computed once.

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

  /// Whether it is a large matrix that a sweep could compute. With `mayUnroll`,
  /// a loop whose index alone prevents that is asked to unroll.
  bool isSharedMatrix(const Value &value, bool mayUnroll = false);
  /// The sum of an array that is the same for all items, if a sweep suits it.
  std::optional<Value> sumOnce(const Value &array);
  void computeOnlyOwnRows(phase::KernelOp sweep, int64_t items);

  /// The loop indices that `isSharedMatrix` has asked to unroll.
  llvm::DenseSet<mlir::Value> indicesOfMatrices;
};

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_ELABORATE_BUILD_SHAREDMATRICES_H
