// What the cost model sees of a candidate: numbers about the kernel, the choice
// and the machine. No name is among them.

#ifndef PHASEC_COSTMODEL_FEATURES_H
#define PHASEC_COSTMODEL_FEATURES_H

#include "phasec/CostModel/Space.h"

namespace phasec::costmodel {

struct Features {
  void add(llvm::StringRef name, double value) {
    names.push_back(name);
    values.push_back(value);
  }

  std::vector<llvm::StringRef> names;
  std::vector<float> values;
};

/// Those that no choice changes. A candidate's features begin with them.
Features featuresOf(const LaunchFacts &facts, const TargetInfo &target);

Features featuresOf(const LaunchFacts &facts, const Schedule &schedule,
                    const TargetInfo &target);
Features featuresOf(const KernelFacts &facts, const Partition &partition,
                    const TargetInfo &target);

/// The likely items of a launch. A call's are taken to be as many as a step's.
int64_t likelyItems(const LaunchFacts &facts, const TargetInfo &target);

/// A factor on a schedule's speed for the multiprocessors that it leaves idle;
/// one for the heuristic's. Few kernels are so small, so it is not learned.
double balanceOf(const LaunchFacts &facts, const Schedule &schedule,
                 const TargetInfo &target);

/// A launch's time if its bytes, requests and operations took turns.
double roughMicroseconds(const LaunchFacts &facts, int64_t items,
                         const TargetInfo &target);

} // namespace phasec::costmodel

#endif // PHASEC_COSTMODEL_FEATURES_H
