// The layout of the weights file.

#ifndef PHASEC_LIB_SHADERS_WEIGHTS_H
#define PHASEC_LIB_SHADERS_WEIGHTS_H

#include "phasec/Dialect/Phase/Ops.h"
#include "phasec/Shaders/Shader.h"

namespace phasec::shaders {

/// Every exported file has this near its start, which lets a later export
/// replace it.
inline constexpr llvm::StringLiteral exportMark = "Exported by phasec";

/// Of the weights file and of its description.
inline constexpr uint32_t formatVersion = 1;

/// Shaders address its bytes with signed 32-bit integers.
inline constexpr int64_t mostWeightBytes = INT32_MAX;

/// Places tensors in the order of their first use.
class WeightLayout {
public:
  WeightLayout();

  /// Of the tensor that a gather or a product reads.
  Placement place(phase::GatherOp read);
  Placement place(phase::LinearOp product);

  /// Sets the shader's placements, size and hash.
  void describe(Shader &shader) const;

private:
  Placement add(Placement wanted);

  std::vector<Placement> placements;
  int64_t end;
};

} // namespace phasec::shaders

#endif // PHASEC_LIB_SHADERS_WEIGHTS_H
