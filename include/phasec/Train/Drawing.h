// Diagrams of lines and labels, as SVG.

#ifndef PHASEC_TRAIN_DRAWING_H
#define PHASEC_TRAIN_DRAWING_H

#include "phasec/Runtime/File.h"

#include <array>

namespace phasec::train {

/// Coordinates are pixels from the top left corner.
class Drawing {
public:
  using Spot = std::array<double, 2>;
  static constexpr const char *blue = "#2166ac", *red = "#d6604d",
                              *grey = "#aaa";

  Drawing(int width, int height) {
    svg << R"(<svg xmlns="http://www.w3.org/2000/svg" width=")" << width
        << R"(" height=")" << height
        << R"(" font-family="sans-serif" font-size="13">)" << "\n"
        << R"(<rect width="100%" height="100%" fill="white"/>)" << "\n";
  }

  void line(std::span<const Spot> spots, const char *color) {
    svg << R"(<polyline fill="none" stroke=")" << color << R"(" points=")";
    for (auto [x, y] : spots)
      svg << x << "," << y << " ";
    svg << "\"/>\n";
  }
  void line(Spot from, Spot to, const char *color) {
    line(std::array{from, to}, color);
  }

  /// The anchor is "start", "middle" or "end". The text has no markup in it.
  void label(Spot at, std::string_view text, const char *anchor = "middle",
             const char *color = "black") {
    svg << R"(<text x=")" << at[0] << R"(" y=")" << at[1]
        << R"(" text-anchor=")" << anchor << R"(" fill=")" << color << "\">"
        << text << "</text>\n";
  }

  runtime::Status write(const std::string &path) const {
    return runtime::writeFile(path, svg.str() + "</svg>\n");
  }

private:
  std::ostringstream svg;
};

} // namespace phasec::train

#endif // PHASEC_TRAIN_DRAWING_H
