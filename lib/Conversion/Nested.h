// What the emitter does on entering a branch or a loop, and on leaving it.

#ifndef PHASEC_CONVERSION_NESTED_H
#define PHASEC_CONVERSION_NESTED_H

#include "Emitter.h"

namespace phasec::conversion {

/// The scope of an op whose regions become basic blocks of their own.
class Emitter::Nested {
public:
  Nested(Emitter &emitter, Operation *op, Lockstep needed);

  /// Starts one of the op's regions afresh.
  void enter();

  ~Nested();

private:
  struct Capture {
    Value source;
    LazyValue outside, inside;
  };

  Emitter &emitter;
  Value mask, entryMask;
  bool converged;
  Lockstep lockstep;
  Block *after = nullptr;
  SmallVector<Capture> captures;
};

} // namespace phasec::conversion

#endif // PHASEC_CONVERSION_NESTED_H
