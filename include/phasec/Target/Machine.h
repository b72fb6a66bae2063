// The machine that code is made for.

#ifndef PHASEC_TARGET_MACHINE_H
#define PHASEC_TARGET_MACHINE_H

namespace phasec::target {

struct Machine {
  /// The compute capability, such as 90; zero for a CPU.
  int sm = 0;
  /// Zero for the host's own CPU. Otherwise any CPU of the host's architecture
  /// (1), or of x86-64-v2 to v4 (2 to 4).
  int level = 0;

  bool isGpu() const { return sm != 0; }
  bool operator==(const Machine &) const = default;
};

} // namespace phasec::target

#endif // PHASEC_TARGET_MACHINE_H
