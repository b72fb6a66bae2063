// Makes a phase.scan whose carried values are the elaborator's variables.

#ifndef PHASEC_FRONTEND_ELABORATE_BUILD_SCANBUILDER_H
#define PHASEC_FRONTEND_ELABORATE_BUILD_SCANBUILDER_H

#include "Elaborate/Build/Scans.h"

namespace phasec::frontend {

/// From its construction to `finish`, new ops go to the scan's body.
class ScanBuilder {
public:
  explicit ScanBuilder(Scans &scans);

  const Numeric &index() const { return position; }
  /// Null until it has finished without an error.
  phase::ScanOp op() const { return scan; }

  /// Each iteration starts with the value that the one before left here. The
  /// body must not have assigned the variable yet.
  void carry(Variable &variable);

  /// Lets the last iteration's value out of a variable that each iteration
  /// starts with unset. Call it at the end of the body.
  void keep(Variable &variable);

  /// Returns the array of each iteration's `row`, whose numbers must have
  /// types.
  Value finish(const Numeric &count, int64_t bound,
               const Value &row = Value::nothing());

private:
  struct Carried {
    Variable *variable;
    /// Before the scan, and at the start of an iteration.
    Value before, inside;
  };

  /// The variable's value, in the types that the iteration began with.
  Value nextValue(const Carried &carried);
  /// The scan's `result`, for a number that an iteration takes from `before` to
  /// `after`.
  Numeric afterAll(int64_t trips, const Numeric &before, const Numeric &after,
                   mlir::Value result);

  Scans &scans;
  OpenBlock body;
  Numeric position;
  phase::ScanOp scan;
  std::vector<Carried> carried;
};

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_ELABORATE_BUILD_SCANBUILDER_H
