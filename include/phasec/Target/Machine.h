// The machine that code is made for.

#ifndef PHASEC_TARGET_MACHINE_H
#define PHASEC_TARGET_MACHINE_H

namespace phasec::target {

struct Machine {
  /// The compute capability, such as 90; zero for the host's CPU.
  int sm = 0;

  bool isGpu() const { return sm != 0; }
};

} // namespace phasec::target

#endif // PHASEC_TARGET_MACHINE_H
