// A capture's further arrays: depth maps, and any numbers for each pixel or
// frame.

#ifndef PHASEC_LIB_SCENE_EXTRAS_H
#define PHASEC_LIB_SCENE_EXTRAS_H

#include "phasec/Scene/Dataset.h"

#include <functional>

namespace phasec::scene {

/// Attaches to each frame the array of this name, where the folder has one and
/// the JSON names none.
runtime::Status findExtra(Capture &capture, const std::string &name);

/// What the frames have of this name, if any has it. All must, unless it is
/// `depth`.
runtime::Result<std::optional<Extra>>
describeExtra(std::span<const Frame> frames, const std::string &name);

/// Fills a view's values. `source` gives the part of the photograph's width and
/// height at which a pixel of the view lies.
runtime::Status readExtras(const Frame &frame, std::span<const Extra> extras,
                           double depthUnit,
                           const std::function<Spot(int, int)> &source,
                           View &view);

} // namespace phasec::scene

#endif // PHASEC_LIB_SCENE_EXTRAS_H
