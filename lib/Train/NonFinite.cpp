// NaN and infinity in training data. One such item spoils the gradient of each
// step that draws it, or passes for zero after a ReLU.

#include "NonFinite.h"

#include <algorithm>
#include <cmath>

namespace phasec::train {

Status refuseNonFinite(const std::string &array, double value,
                       const std::string &place, const Client &client) {
  return error("'", array, "' is ", std::isnan(value) ? "NaN" : "infinite", " ",
               place, "; set ", client.spell("non-finite"),
               " to 'drop' to leave such items out, or to 'keep' if the "
               "program tests for them");
}

Status screenExtras(scene::Dataset &data, NonFinite choice,
                    const Client &client) {
  if (choice == NonFinite::Keep)
    return {};
  // The array of each of a frame's numbers, and of a pixel's.
  std::array<std::vector<std::string>, 2> names;
  for (const scene::Extra &extra : data.extras)
    names[extra.isPerPixel].insert(names[extra.isPerPixel].end(), extra.size(),
                                   extra.name);
  auto findFault = [](std::span<const float> values) {
    return size_t(std::ranges::find_if_not(
                      values, [](float x) { return std::isfinite(x); }) -
                  values.begin());
  };
  int64_t dropped = 0;
  size_t stride = names[1].size();
  for (scene::View &view : data.views) {
    size_t ofFrame = findFault(view.frameValues), width = view.image.width;
    bool isFrameBad = ofFrame < view.frameValues.size();
    if (isFrameBad && choice == NonFinite::Refuse)
      return error(view.path, ": ",
                   refuseNonFinite(names[0][ofFrame], view.frameValues[ofFrame],
                                   "for this frame", client)
                       .message());
    for (size_t i = 0; i < view.image.size() && (stride || isFrameBad); ++i) {
      auto values = std::span(view.pixelValues).subspan(i * stride, stride);
      size_t at = findFault(values);
      if (at == stride && !isFrameBad)
        continue;
      bool counts = view.mask.pixels.empty() || view.mask.pixels[i];
      if (counts && choice == NonFinite::Refuse)
        return error(
            view.path, ": ",
            refuseNonFinite(
                names[1][at], values[at],
                error("at pixel ", i % width, ", ", i / width).message(),
                client)
                .message());
      if (view.mask.pixels.empty()) {
        view.mask = scene::Mask(view.image.width, view.image.height);
        std::ranges::fill(view.mask.pixels, 1);
      }
      view.mask.pixels[i] = 0;
      dropped += counts;
      // A step on a whole view computes its masked pixels too.
      std::ranges::fill(values, 0);
    }
  }
  if (dropped)
    client.note("data: leaving out ", counted(dropped, "pixel"),
                " with NaN or infinity");
  return {};
}

} // namespace phasec::train
