// The names by which compiled programs and their hosts find each other's
// programs and tensors.

#ifndef PHASEC_ABI_NAMES_H
#define PHASEC_ABI_NAMES_H

#include <string_view>

namespace phasec::abi {

// Programs that the compiler adds. Source cannot spell their names.

/// Gives every `param` and `state` its first value.
inline constexpr const char *initProgram = "@init";
/// Derives what kernels read in place of a tensor, such as its f16 copy.
inline constexpr const char *refreshProgram = "@refresh";
/// Runs the update blocks for a host that has optimisers of its own.
inline constexpr const char *updateProgram = "@update";

/// Where ranks share a step, these follow it: the optimisers that each runs on
/// its own shard, if there are any, and then all other updates.
inline constexpr const char *shardProgram = "@shard";
inline constexpr const char *finishProgram = "@finish";

/// A host's backward pass adds a param's gradient to the tensor of this name
/// and then the param's.
inline constexpr const char *gradientPrefix = "gradient:";

// The tensors of the library's module `training`, which describes them.

inline constexpr const char *seed = "training.seed";
inline constexpr const char *progress = "training.progress";
inline constexpr const char *background = "training.background";
inline constexpr const char *step = "training.step";
inline constexpr const char *applied = "training.applied";
inline constexpr const char *loss = "training.loss";
inline constexpr const char *smoothedError = "training.error";
inline constexpr const char *report = "training.report";
inline constexpr const char *items = "training.items";
inline constexpr const char *scale = "training.scale";
inline constexpr const char *overflow = "training.overflow";
inline constexpr const char *lossSum = "training.loss_sum";
inline constexpr const char *errorSum = "training.error_sum";

/// Of the module `growth`: a const, and a state with three numbers. Those are
/// the const's value, and the values that are needed now and later.
inline constexpr const char *growingRows = "growth.rows";
inline constexpr const char *growthRequest = "growth._request";

/// Whether a tensor belongs to `training`. Its states change with the
/// compiler, so one that a file lacks, or has in another shape, is zero.
inline bool isBookkeeping(std::string_view tensor) {
  return tensor.starts_with("training.");
}

} // namespace phasec::abi

#endif // PHASEC_ABI_NAMES_H
