// Computes values of an emitted loop again elsewhere, from a few stored ones.

#ifndef PHASEC_CONVERSION_GPU_RECOMPUTATION_H
#define PHASEC_CONVERSION_GPU_RECOMPUTATION_H

#include "../IrBuilder.h"

#include "llvm/ADT/SetVector.h"

namespace phasec::conversion {

class Recomputation {
public:
  /// Where a value can be had without computing it.
  enum class Source : uint8_t {
    /// For nothing.
    Given,
    /// By storing it before the loop.
    Invariant,
    /// By storing it in each iteration.
    Varying
  };

  /// Chooses what to store, as a minimum cut of the data flow to `wanted`.
  /// Those must have no uses yet, and the loop must be finished.
  Recomputation(ArrayRef<Value> wanted, function_ref<Source(Value)> sourceOf);

  /// What to store. Each is an `f32`, an `i32` or an `i1`.
  SmallVector<Value> invariant, varying;

  /// The wanted values, from others in place of the given and the stored.
  ///
  /// Autodiff guards its products, so that zero times infinity is zero. Unless
  /// `isGuarded`, a value may be NaN where such a guard would have mattered.
  SmallVector<Value> emit(IrBuilder &code,
                          const llvm::DenseMap<Value, Value> &known,
                          bool isGuarded) const;

private:
  SmallVector<Value> wanted;
};

} // namespace phasec::conversion

#endif // PHASEC_CONVERSION_GPU_RECOMPUTATION_H
