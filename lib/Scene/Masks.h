// Finding a capture's masks, and which pixels each one keeps.

#ifndef PHASEC_LIB_SCENE_MASKS_H
#define PHASEC_LIB_SCENE_MASKS_H

#include "Formats.h"

namespace phasec::scene {

/// Such as `a.mask.png`, `a_mask.png` and `mask_a.png`.
bool isNamedAsMask(const Path &file);

/// Gives a mask to each frame that has one but does not name it. `choice` is
/// that of `CaptureOptions`.
runtime::Status findMasks(Capture &capture, const std::string &choice);

/// At the size of its file.
runtime::Result<Mask> readMask(const Frame &frame);

} // namespace phasec::scene

#endif // PHASEC_LIB_SCENE_MASKS_H
