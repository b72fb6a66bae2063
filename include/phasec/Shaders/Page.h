// A static web page that draws a kernel with WebGPU.

#ifndef PHASEC_SHADERS_PAGE_H
#define PHASEC_SHADERS_PAGE_H

#include "phasec/Model/Facts.h"
#include "phasec/Shaders/Shader.h"

namespace phasec::shaders {

/// The file beside the page from which it loads its weights.
inline constexpr const char *pageWeightsFile = "weights.bin";

/// What `print` needs for a page. Its entry must draw from `view_feed`.
Settings pageSettings();

/// The HTML, which holds the shader. A `flat` kernel draws an image, and any
/// other a scene.
std::string writePage(const Shader &shader, const std::string &title,
                      const model::SceneFacts &scene, bool isFlat);

} // namespace phasec::shaders

#endif // PHASEC_SHADERS_PAGE_H
