// Notes what is defined at run time but seldom meant, for `--check-numerics`.

#ifndef PHASEC_FRONTEND_ELABORATE_BUILD_LAPSES_H
#define PHASEC_FRONTEND_ELABORATE_BUILD_LAPSES_H

#include "Elaborate/Context/Context.h"

namespace phasec::frontend {

struct LapsesPeers {
  class Arithmetic &arithmetic;
  class Converter &converter;
  class Messages &messages;
  class Reductions &reductions;
};

class Lapses : Part<LapsesPeers> {
public:
  using Part::Part;

  bool notesLapses(bool evenInLibrary = false) const;
  void noteLapse(const Value &happens, const Twine &before,
                 const Numeric &shown, const Twine &after);
  void noteStrayIndex(const Numeric &index, int64_t length);
  void noteZeroDivisor(const Numeric &divisor);
  void noteClamp(const Numeric &count, int64_t limit);
  void reportLapses(phase::KernelOp kernel);
};

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_ELABORATE_BUILD_LAPSES_H
