// Turning a frame's results into the colours that a page shows.

#include "Shader.h"

#include "ColorMaps.h"
#include "phasec/Scene/Metrics.h"
#include "phasec/Scene/Parallel.h"

#include <cstring>

using namespace phasec::scene;

namespace phasec::viewer {

/// Unlike a new raster, this keeps the memory.
static void reshape(Picture &picture, const Frame &frame) {
  picture.width = frame.width();
  picture.height = frame.height();
  picture.pixels.resize(frame.pixels());
}

/// On several cores if the frame is large.
static void forEachRow(const Frame &frame,
                       const std::function<void(int)> &work) {
  int rows = std::max(1, (1 << 17) / frame.width());
  (void)parallelFor((frame.height() + rows - 1) / rows, [&](size_t part) {
    int first = int(part) * rows;
    for (int y = first; y < std::min(first + rows, frame.height()); ++y)
      work(y);
    return Status();
  });
}

static std::span<const float> numbersOf(const Picture &picture) {
  return {picture.pixels.front().data(), 3 * picture.pixels.size()};
}

/// In the data's units.
static double depthAt(const Frame &frame, const Layer &depth, int x, int y) {
  return depth.value(frame.itemAt(x, y), 0) / frame.transform.scale;
}

void Shader::gather(const Frame &frame, const Layer &layer, size_t first,
                    size_t count) {
  reshape(values, frame);
  if (count == 3 && layer.result.type == runtime::ElementType::F32) {
    // The usual case, which must keep up with 60 frames a second on one core.
    const std::byte *next = layer.rows.data();
    for (int top = 0; top < values.height; top += 4)
      for (int done = 0, x = train::firstColumn(top, values.width);
           done < values.width; ++done, x = x + 1 < values.width ? x + 1 : 0)
        for (int y = top; y < std::min(top + 4, values.height); ++y) {
          std::memcpy(&values.at(x, y), next, sizeof(Color));
          next += layer.result.bytes;
        }
    return;
  }
  double factor = isDepth(layer.result) ? 1 / frame.transform.scale : 1;
  forEachRow(frame, [&](int y) {
    for (int x = 0; x < values.width; ++x)
      for (size_t c = 0; c < 3; ++c)
        values.at(x, y)[c] =
            c < count ? factor * layer.value(frame.itemAt(x, y), first + c) : 0;
  });
}

/// From the points that a pixel and its neighbours see. Of two neighbours it
/// takes the nearer, so that an edge does not bend the normals beside it.
void Shader::deriveNormals(const Frame &frame) {
  // Relative to the camera, so that floats suffice far from the origin.
  reshape(reference, frame);
  Point eye = column(frame.camera.pose, 3);
  forEachRow(frame, [&](int y) {
    for (int x = 0; x < values.width; ++x)
      std::ranges::copy(frame.pointAt(x, y, values.at(x, y)[0]) - eye,
                        reference.at(x, y).begin());
  });
  auto point = [&](int x, int y) {
    auto [a, b, c] = reference.at(x, y);
    return Point{a, b, c};
  };
  auto slope = [&](int x, int y, int dx, int dy) {
    Point none = {INFINITY, 0, 0};
    Point before =
        x >= dx && y >= dy ? point(x, y) - point(x - dx, y - dy) : none;
    Point after = x + dx < values.width && y + dy < values.height
                      ? point(x + dx, y + dy) - point(x, y)
                      : none;
    return dot(before, before) < dot(after, after) ? before : after;
  };
  forEachRow(frame, [&](int y) {
    for (int x = 0; x < values.width; ++x)
      if (values.at(x, y)[0] > 0)
        std::ranges::copy(unit(cross(slope(x, y, 0, 1), slope(x, y, 1, 0))),
                          values.at(x, y).begin());
  });
}

/// Some thousands of a picture's pixels, evenly spread.
static size_t samplingStride(const Picture &picture) {
  return picture.pixels.size() / 4096 | 1;
}

/// A volume's depth is weighted by its opacity, so the faintest haze seems to
/// be right at the camera. That counts as nothing.
void Shader::clearFaintDepths() {
  std::vector<float> hits;
  for (size_t i = 0; i < values.pixels.size(); i += samplingStride(values))
    if (values.pixels[i][0] > 0)
      hits.push_back(values.pixels[i][0]);
  if (hits.empty())
    return;
  auto far = hits.begin() + hits.size() * 3 / 4;
  std::ranges::nth_element(hits, far);
  for (Color &value : values.pixels)
    if (value[0] < 0.01f * *far)
      value[0] = 0;
}

/// All but the outermost fiftieths of a sample of the values. For the same
/// reason as above, a depth is left out where it leaps, as at a silhouette.
std::array<double, 2> Shader::fitRange(size_t count, bool isDistance) const {
  std::vector<float> sample, leaping;
  for (size_t i = 0; i < values.pixels.size(); i += samplingStride(values))
    for (float value : std::span(values.pixels[i]).first(count)) {
      if (!std::isfinite(value) || (isDistance && value <= 0))
        continue;
      float before = values.pixels[i - (i > 0)][0];
      bool leaps = isDistance && std::abs(before - value) > 0.03f * value;
      (leaps ? leaping : sample).push_back(value);
    }
  if (sample.empty())
    sample = leaping;
  if (sample.empty())
    return {0, 1};
  std::ranges::sort(sample);
  size_t outliers = sample.size() / 50;
  // A small thing on an even ground is no outlier.
  if (sample[outliers] == sample[sample.size() - 1 - outliers])
    outliers = 0;
  double low = sample[outliers], high = sample[sample.size() - 1 - outliers];
  if (count == 1)
    return {low, low < high ? high : low + 1};
  // Zero is black in what is never negative, and else grey, as normals have it.
  double reach = std::max(-low, high);
  reach = reach == 0 || (reach > 0.5 && reach < 1) ? 1 : reach;
  return {sample.front() < 0 ? -reach : 0, reach};
}

/// Gives the PSNR, and puts the photograph or the error among the values.
double Shader::compare(const Frame &frame, const Style &style,
                       const Photo &photo) {
  reshape(reference, frame);
  resamplePhoto(photo, frame.sight, reference);
  double squares = 0;
  int64_t counted = 0;
  for (int y = 0; y < values.height; ++y)
    for (int x = 0; x < values.width; ++x) {
      Color &drawn = values.at(x, y), taken = reference.at(x, y);
      bool counts = !std::isnan(taken[0]);
      float miss = 0;
      for (int c = 0; c < 3 && counts; ++c) {
        float gap = std::clamp(drawn[c], 0.f, 1.f) - taken[c];
        miss += std::abs(gap) / 3;
        squares += gap * gap;
        ++counted;
      }
      if (style.comparison == Comparison::Error)
        drawn = {miss};
      else if (style.comparison == Comparison::Photo &&
               x >= style.split * values.width)
        drawn = counts ? taken : Color{0.5, 0.5, 0.5};
    }
  return psnr(squares / counted);
}

/// Clamps, and NaN becomes 0.
static uint8_t toByte(float level) {
  level = level > 0 ? level : 0;
  // NOLINTNEXTLINE(bugprone-incorrect-roundings): lround is not vectorised.
  return uint8_t(int((level < 1 ? level : 1) * 255 + 0.5f));
}

void Shader::scaleColors(std::array<double, 2> range) {
  float low = range[0], factor = 1 / (range[1] - range[0]);
  const float *__restrict from = numbersOf(values).data();
  uint8_t *__restrict to = rgb.data();
  for (size_t i = 0, count = used; i < count; ++i)
    to[i] = toByte((from[i] - low) * factor);
}

void Shader::mapColors(size_t colorMap, std::array<double, 2> range) {
  const auto &stops = colorMaps()[colorMap].stops;
  std::array<std::array<uint8_t, 3>, 256> table;
  for (size_t i = 0; i < table.size(); ++i) {
    double place = i / 255.0 * (stops.size() - 1);
    size_t stop = std::min<size_t>(place, stops.size() - 2);
    for (int c = 0, shift = 16; c < 3; ++c, shift -= 8)
      table[i][c] =
          std::lround(std::lerp(stops[stop] >> shift & 255,
                                stops[stop + 1] >> shift & 255, place - stop));
  }
  float low = range[0], factor = 1 / (range[1] - range[0]);
  for (size_t i = 0; i < values.pixels.size(); ++i)
    std::memcpy(&rgb[3 * i],
                &table[toByte((values.pixels[i][0] - low) * factor)], 3);
}

/// Fades what lies outside the crop box into the background. In a picture of
/// depth, a ray that met nothing shows the background too.
void Shader::fade(const Frame &frame, const Layer &depth, const Style &style,
                  bool showsDepth) {
  float behind = 255 * model::colorOf(frame.sight.background)[0];
  forEachRow(frame, [&](int y) {
    for (int x = 0; x < values.width; ++x) {
      double distance = depthAt(frame, depth, x, y);
      bool isOutside = style.crop && distance > 0 &&
                       !style.crop->contains(frame.pointAt(x, y, distance));
      bool isEmpty = showsDepth && values.at(x, y) == Color();
      float kept = isEmpty ? 0 : isOutside ? 0.15 : 1;
      for (uint8_t &level :
           std::span(rgb).subspan(3 * (size_t(y) * values.width + x), 3))
        level = uint8_t(behind + kept * (level - behind));
    }
  });
}

int64_t Shader::markInvalid() {
  // This first pass has no branch, and so is vectorised.
  int any = 0;
  for (float value : numbersOf(values))
    any |= std::isnan(value);
  int64_t count = 0;
  for (size_t i = 0; any && i < values.pixels.size(); ++i)
    if (std::ranges::any_of(values.pixels[i],
                            [](float value) { return std::isnan(value); })) {
      std::ranges::copy(std::array{255, 0, 255}, &rgb[3 * i]);
      ++count;
    }
  return count;
}

Legend Shader::shade(const Frame &frame, const Style &style,
                     const Photo *photo) {
  const Layer &layer = frame.layers.front();
  size_t channels = layer.channels();
  bool compares = style.comparison != Comparison::None;
  bool isOne = channels == 1 || (style.channel && !compares);
  size_t count = isOne ? 1 : std::min<size_t>(channels, 3);
  gather(frame, layer,
         isOne ? std::min<size_t>(style.channel.value_or(0), channels - 1) : 0,
         count);

  Legend legend;
  bool isColor = count == 3 && (layer.result.name == "color" ||
                                layer.result.name == "result");
  bool showsDepth = isDepth(layer.result);
  if (showsDepth)
    clearFaintDepths();
  if (isColor && photo)
    legend.psnr = compare(frame, style, *photo);
  if (isColor && photo && style.comparison == Comparison::Error) {
    legend = {std::array{0.0, 0.2}, true, legend.psnr};
  } else if (showsDepth && style.result == derivedNormals) {
    deriveNormals(frame);
    legend.range = {-1, 1};
  } else if (!isColor) {
    legend = {fitRange(count, showsDepth), isOne};
  }
  if (style.range && legend.range)
    legend.range = style.range;

  used = 3 * frame.pixels();
  rgb.resize(std::max(rgb.size(), used));
  if (legend.isMapped)
    mapColors(style.colorMap, *legend.range);
  else
    scaleColors(legend.range.value_or(std::array{0.0, 1.0}));
  if (const Layer &depth = frame.layers.back();
      isDepth(depth.result) && (style.crop || showsDepth))
    fade(frame, depth, style, showsDepth);
  legend.invalid = markInvalid();
  return legend;
}

} // namespace phasec::viewer
