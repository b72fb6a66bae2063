// The formats of splat files. Their messages give the cause, and callers add
// the path.

#ifndef PHASEC_LIB_SCENE_SPLATFORMATS_H
#define PHASEC_LIB_SCENE_SPLATFORMATS_H

#include "phasec/Scene/Splats.h"

namespace phasec::scene {

// The members that these give may hold NaN or infinity.
runtime::Result<Splats> decodeSplatPly(std::string_view bytes);
runtime::Result<Splats> decodeSpz(std::string_view bytes);

std::string encodeSplatPly(const Splats &splats);
runtime::Result<std::string> encodeSpz(Splats splats);

runtime::Status checkSplatCount(uint64_t count);

inline Splat blankSplat(int bands) {
  return {.harmonics = std::vector<float>(3 * bands * bands)};
}
inline float logit(float opacity) { return std::log(opacity / (1 - opacity)); }
inline float toHarmonic(float color) { return (color - 0.5f) / firstHarmonic; }

} // namespace phasec::scene

#endif // PHASEC_LIB_SCENE_SPLATFORMATS_H
