// Means over all the items of a training step, which each item can use.

#ifndef PHASEC_FRONTEND_ELABORATE_BUILD_BATCHMEANS_H
#define PHASEC_FRONTEND_ELABORATE_BUILD_BATCHMEANS_H

#include "Elaborate/Context/Context.h"

namespace phasec::frontend {

/// The items of the train block that is being emitted.
struct Batch {
  Numeric item;
  /// There are this many if `isFixed`, and else at most so many.
  int64_t limit = 0;
  bool isFixed = false;
};

struct BatchMeansPeers {
  class ArrayOps &arrayOps;
  class Caller &caller;
  class Converter &converter;
  class Sweeps &sweeps;
  class TensorOps &tensorOps;
};

class BatchMeans : Part<BatchMeansPeers> {
public:
  using Part::Part;

  /// `record` is a state that is to get the mean, or `none`.
  Value mean(const Value &value, const Value &record);

  /// Empty where the items are not known as a whole.
  std::optional<Batch> batch;
  /// For each such state: the table that has its mean, and itself.
  std::vector<std::pair<TensorView, TensorView>> records;
};

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_ELABORATE_BUILD_BATCHMEANS_H
