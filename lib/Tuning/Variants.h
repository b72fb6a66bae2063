// Single launches, compiled under other schedules than their program's.

#ifndef PHASEC_LIB_TUNING_VARIANTS_H
#define PHASEC_LIB_TUNING_VARIANTS_H

#include "phasec/CostModel/Space.h"
#include "phasec/Pipeline/Cache.h"

namespace phasec::tuning {

struct Variant {
  /// Its place among the kernels of the whole plan.
  uint32_t kernel = 0;
  costmodel::Schedule schedule;

  /// Of this kernel alone. It has no kernel until the variant is compiled.
  pipeline::CacheEntry compiled;
  /// Null until it is loaded, and once it is dropped.
  std::unique_ptr<runtime::Code> code;
  /// Why it was dropped.
  std::string fault;
  /// Each time that it was measured.
  std::vector<double> microseconds;
};

/// Compiles those that are not in the cache, in their order and on all cores,
/// for as long as `goesOn`. Then it loads them. If it `yields`, it takes only
/// idle cores, so that another process can time undisturbed.
void build(llvm::MutableArrayRef<Variant> variants,
           const frontend::Request &request, runtime::Device &device,
           const std::string &cacheDirectory, llvm::function_ref<bool()> goesOn,
           bool yields = false);

} // namespace phasec::tuning

#endif // PHASEC_LIB_TUNING_VARIANTS_H
