// Makes phase.map ops, whose rows or terms a function gives.

#ifndef PHASEC_FRONTEND_ELABORATE_BUILD_MAPS_H
#define PHASEC_FRONTEND_ELABORATE_BUILD_MAPS_H

#include "Elaborate/Context/Context.h"

namespace phasec::frontend {

struct MapsPeers {
  class ArrayOps &arrayOps;
  class Converter &converter;
  class IntegerChecks &integerChecks;
  class TensorOps &tensorOps;
};

class Maps : Part<MapsPeers> {
public:
  using Part::Part;

  /// What a loop can yield of `element`: its tensors read, and its numbers
  /// typed.
  Value asRow(const Value &element);
  /// Makes the map around `body`, in which `asRow` has given `row`.
  Value finishMap(OpenBlock &body, const Value &row, const Numeric &count,
                  int64_t bound, bool sums);
  /// The array of `count` rows. With `folds`, each is computed now.
  Value stackRows(int64_t count, bool folds, Term row);
  Value sumRows(int64_t count, Term row);
  /// `stackRows`, for a function of each of an array's rows.
  Value mapRows(const Value &array, function_ref<Value(const Value &)> apply);
  /// A row whose index is certain to be in range.
  Value rowAt(const Value &array, const Value &index);
};

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_ELABORATE_BUILD_MAPS_H
