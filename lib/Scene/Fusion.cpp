// Fuses depth pictures into a field of distances, near their surfaces only.

#include "phasec/Scene/Fusion.h"

#include "phasec/Scene/Parallel.h"

using namespace phasec::runtime;

namespace phasec::scene {
namespace {

/// What one view says of a point.
struct Vote {
  enum Kind : uint8_t { Unseen, Empty, Near } kind = Unseen;
  /// To the surface, if it is near, and how far that is to be trusted.
  float distance = 0, weight = 0;
  size_t pixel = 0;
};

class DepthField {
public:
  DepthField(std::span<const DepthView> views, const Box &box, int cells)
      : views(views), box(box), grid(Transform::around(box, 0.999)),
        band(box.longestSide() * std::max(4.0 / cells, 0.015)),
        blocks(cells / 8 + 1), isActive(size_t(blocks) * blocks * blocks) {
    for (const DepthView &view : views) {
      const Pose &pose = view.camera.pose;
      frames.push_back(
          {{column(pose, 0), -1 * column(pose, 1), -1 * column(pose, 2)},
           column(pose, 3)});
      activate(view, frames.back(), 2.0 / cells);
    }
  }

  Point toWorld(Point cube) const { return grid.toWorld(cube); }

  /// NaN where too few views see the point.
  float distance(Point cube) const {
    Point point = toWorld(cube);
    if (!box.contains(point) || !isActive[indexOf(blockOf(cube, 0))])
      return NAN;
    float sum = 0, weight = 0;
    int near = 0, empty = 0;
    for (size_t i = 0; i < views.size(); ++i) {
      Vote seen = vote(i, point);
      empty += seen.kind == Vote::Empty;
      near += seen.kind == Vote::Near;
      sum += seen.weight * seen.distance;
      weight += seen.weight;
    }
    // Rays that graze a surface pass its points too, so they only outvote a
    // floater.
    float against = 0.25f * std::max(empty - near, 0);
    if (weight + against < std::clamp(views.size() / 100.f, 0.1f, 1.f))
      return NAN;
    return (sum + against * band / 2) / (weight + against);
  }

  Vector color(Point point) const {
    Vector sum = {};
    float weight = 0;
    for (size_t i = 0; i < views.size(); ++i)
      if (Vote seen = vote(i, point); seen.kind == Vote::Near) {
        float own = seen.weight * seen.weight;
        Rgba pixel = views[i].color.get(seen.pixel);
        weight += own;
        for (int c = 0; c < 3; ++c)
          sum[c] += own * pixel[c];
      }
    return weight > 0
               ? Vector{sum[0] / weight, sum[1] / weight, sum[2] / weight}
               : Vector{0.5f, 0.5f, 0.5f};
  }

private:
  /// From the world to a camera's right, down and ahead.
  struct Axes {
    Matrix rotation;
    Point eye;
  };
  using Block = std::array<int, 3>;

  Block blockOf(Point cube, double shift) const {
    auto along = [&](int axis) {
      return int(std::clamp((cube[axis] + shift) * blocks, 0.0, blocks - 1.0));
    };
    return {along(0), along(1), along(2)};
  }
  size_t indexOf(Block block) const {
    return (size_t(block[2]) * blocks + block[1]) * blocks + block[0];
  }

  /// Marks the blocks within `reach` of the view's surface.
  void activate(const DepthView &view, const Axes &axes, double reach) {
    Matrix back = transposed(axes.rotation);
    for (int y = 0; y < view.depth.height; ++y)
      for (int x = 0; x < view.depth.width; ++x) {
        Point hit = axes.eye +
                    view.depth.at(x, y) *
                        (back * view.camera.lens.direction({x + 0.5, y + 0.5}));
        if (!std::isfinite(view.depth.at(x, y)) || !box.contains(hit))
          continue;
        Block low = blockOf(grid.toCube(hit), -reach),
              high = blockOf(grid.toCube(hit), reach);
        for (int corner = 0; corner < 8; ++corner)
          isActive[indexOf({(corner & 1 ? high : low)[0],
                            (corner & 2 ? high : low)[1],
                            (corner & 4 ? high : low)[2]})] = true;
      }
  }

  Vote vote(size_t number, Point point) const {
    const Raster<float> &depth = views[number].depth;
    const Lens &lens = views[number].camera.lens;
    Point local = frames[number].rotation * (point - frames[number].eye);
    double u = local[0] / local[2] * lens.focal[0] + lens.center[0] - 0.5,
           v = local[1] / local[2] * lens.focal[1] + lens.center[1] - 0.5;
    if (!(local[2] > 0 && u >= 0 && v >= 0 && u < depth.width - 1 &&
          v < depth.height - 1))
      return {};
    int x = u, y = v;
    float a = depth.at(x, y), b = depth.at(x + 1, y), c = depth.at(x, y + 1),
          d = depth.at(x + 1, y + 1);
    float away = length(local), s = u - x, t = v - y;
    if (std::isnan(a + b + c + d))
      return {};
    if (std::min({a, b, c, d}) > away + band)
      return {Vote::Empty};
    float gap = (a + s * (b - a)) * (1 - t) + (c + s * (d - c)) * t - away;
    float across = b + d - a - c, down = c + d - a - b,
          pixels = lens.focal[0] / (2 * away);
    float cosine =
        1 / std::sqrt(1 + (across * across + down * down) * pixels * pixels);
    // A leap in depth is an outline, and no surface.
    if (!(std::abs(gap) < band && cosine > 0.15f))
      return {};
    // The weight fades out, so that the field does not jump where a view drops
    // out.
    return {Vote::Near, gap * cosine, cosine * (1 - gap * gap / (band * band)),
            size_t(y + (t > 0.5f)) * depth.width + x + (s > 0.5f)};
  }

  std::span<const DepthView> views;
  std::vector<Axes> frames;
  Box box;
  Transform grid;
  /// How far from a view's surface its distances count.
  float band;
  int blocks;
  std::vector<bool> isActive;
};

} // namespace

/// Calls `work` for each index, on all cores.
template <typename Work>
static Status inChunks(size_t count, const Work &work) {
  constexpr size_t chunk = 1024;
  return parallelFor((count + chunk - 1) / chunk, [&](size_t number) {
    for (size_t i = number * chunk; i < std::min(count, (number + 1) * chunk);
         ++i)
      work(i);
    return Status();
  });
}

Result<Mesh> fuse(std::span<const DepthView> views, const Box &box, int cells) {
  DepthField field(views, box, cells);
  Result<Mesh> mesh = extractSurface(
      [&](std::span<const Vector> points) -> Result<std::vector<float>> {
        std::vector<float> values(points.size());
        PHASEC_TRY(inChunks(points.size(), [&](size_t i) {
          values[i] =
              field.distance({points[i][0], points[i][1], points[i][2]});
        }));
        return values;
      },
      cells);
  PHASEC_TRY(mesh.status());
  mesh->colors.resize(mesh->vertices.size());
  PHASEC_TRY(inChunks(mesh->vertices.size(), [&](size_t i) {
    mesh->vertices[i] = field.toWorld(mesh->vertices[i]);
    mesh->colors[i] = field.color(mesh->vertices[i]);
  }));
  return mesh;
}

} // namespace phasec::scene
