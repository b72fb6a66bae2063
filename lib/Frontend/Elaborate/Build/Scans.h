// Guards, which end a phase.scan early, and the parts that a `ScanBuilder`
// uses.

#ifndef PHASEC_FRONTEND_ELABORATE_BUILD_SCANS_H
#define PHASEC_FRONTEND_ELABORATE_BUILD_SCANS_H

#include "Elaborate/Context/Context.h"

namespace phasec::frontend {

struct ScansPeers {
  class ArrayOps &arrayOps;
  class Branches &branches;
  class Converter &converter;
  class IntegerChecks &integerChecks;
  class TensorOps &tensorOps;
};

class Scans : Part<ScansPeers> {
public:
  using Part::Part;

  void guard(const Value &condition);
  bool hasWritten();

private:
  friend class ScanBuilder;
};

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_ELABORATE_BUILD_SCANS_H
