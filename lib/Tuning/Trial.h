// Running one program again and again from the same tensors.

#ifndef PHASEC_LIB_TUNING_TRIAL_H
#define PHASEC_LIB_TUNING_TRIAL_H

#include "Snapshot.h"
#include "Variants.h"
#include "phasec/Runtime/Instance.h"

namespace phasec::tuning {

/// A time that interference, which only adds, is unlikely to have touched.
double lowerQuartile(std::vector<double> times);

class Trial {
public:
  /// Every run starts from the tensors as they are now. `call` is null for a
  /// step.
  static runtime::Result<Trial> create(runtime::Instance &instance,
                                       const std::string &program,
                                       const runtime::Call *call);

  runtime::Status rewind() const { return start.restore(instance->device()); }
  /// Runs the program once as its users do, from the start.
  runtime::Status run();
  /// The microseconds of that. Here and below, all is timed 3 times, and up to
  /// 11 while the `seconds` last.
  runtime::Result<double> timeWhole(double seconds);

  /// Runs each variant in its launch's place, and drops those that fail or that
  /// write something else than the launch does.
  runtime::Status check(llvm::MutableArrayRef<Variant> variants);

  /// Times the variants that are left, each between launches like those that
  /// will surround it. Gives the times of the program's own, by kernel.
  runtime::Result<std::vector<std::vector<double>>>
  time(llvm::MutableArrayRef<Variant> variants, double seconds);

private:
  /// A program's ends are its results and its states, such as an optimiser's.
  std::vector<TypedRegion> writtenBy(const runtime::Command &command,
                                     bool onlyEnds = false) const;
  /// Gives a fault to each variant that writes something else. One that writes
  /// scratch keeps its code.
  runtime::Status checkLaunches(llvm::MutableArrayRef<Variant> variants);
  /// Judges those again, by the program's ends.
  runtime::Status checkEnds(llvm::MutableArrayRef<Variant> variants);
  runtime::Status prepareToTime();
  runtime::Status launch(const runtime::Command &command, Variant *variant);

  runtime::Instance *instance = nullptr;
  const runtime::Program *program = nullptr;
  const runtime::Call *call = nullptr;
  std::vector<runtime::Command> commands;
  Snapshot start;
  runtime::Memory ballast;
};

} // namespace phasec::tuning

#endif // PHASEC_LIB_TUNING_TRIAL_H
