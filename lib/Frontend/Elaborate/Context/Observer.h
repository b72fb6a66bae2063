// Notes what the names in a program stand for, so that an editor can show it.

#ifndef PHASEC_FRONTEND_ELABORATE_CONTEXT_OBSERVER_H
#define PHASEC_FRONTEND_ELABORATE_CONTEXT_OBSERVER_H

#include "Elaborate/Entities.h"
#include "phasec/Frontend/Observations.h"

namespace phasec::frontend {

/// It passes over the names that lie in the library.
class Observer {
public:
  Observer(const Sources &sources, Observations &observations);

  void sawValue(StringRef name, const Value &value);
  /// In `owner.name`.
  void sawOwner(StringRef name, const Value &owner);
  void sawCall(StringRef name, ArrayRef<Argument> arguments,
               const Value &result);
  /// The function's parameters are the scope from `bound` out to `outer`.
  void sawSpecialization(StringRef name, const Variable *bound,
                         const Variable *outer, const Value &result);

private:
  Observation *at(StringRef name);

  std::vector<StringRef> texts;
  Observations &observations;
};

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_ELABORATE_CONTEXT_OBSERVER_H
