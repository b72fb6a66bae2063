// Chooses and draws the pictures that a mesh is fused from.

#include "DepthMesh.h"

#include "phasec/Scene/Fusion.h"

using namespace phasec::scene;

namespace phasec::train {

constexpr size_t mostFusedViews = 96;
constexpr double longestFusedSide = 1024;

/// A pinhole that shows as much of the box as `frame` does, with a pixel for
/// each cell.
static std::optional<Camera> aimAt(const Box &box, int cells, const Pose &taken,
                                   const Lens &frame) {
  Matrix axes = {unit(column(taken, 0)), -1 * unit(column(taken, 1)),
                 -1 * unit(column(taken, 2))};
  Point eye = column(taken, 3);
  Box window;
  for (int corner = 0; corner < 8; ++corner) {
    Point local = axes * (Point{(corner & 1 ? box.high : box.low)[0],
                                (corner & 2 ? box.high : box.low)[1],
                                (corner & 4 ? box.high : box.low)[2]} -
                          eye);
    if (local[2] > 0) {
      window.include(1 / local[2] * local);
    } else {
      window.include({-INFINITY, -INFINITY, 1});
      window.include({INFINITY, INFINITY, 1});
    }
  }
  std::array size = {frame.width, frame.height};
  for (int axis = 0; axis < 2; ++axis) {
    window.low[axis] = std::max(
        {window.low[axis], -frame.center[axis] / frame.focal[axis], -2.0});
    window.high[axis] =
        std::min({window.high[axis],
                  (size[axis] - frame.center[axis]) / frame.focal[axis], 2.0});
  }
  double side = box.longestSide();
  double focal =
      std::min(std::max(length(box.middle() - eye), side / 2) * cells / side,
               longestFusedSide / window.longestSide());
  Point extent = focal * (window.high - window.low);
  if (!(focal > 0 && extent[0] >= 1 && extent[1] >= 1))
    return std::nullopt;
  return Camera{{int(extent[0]) + 2,
                 int(extent[1]) + 2,
                 {focal, focal},
                 {1 - focal * window.low[0], 1 - focal * window.low[1]}},
                makePose(axes[0], -1 * axes[1], -1 * axes[2], eye)};
}

/// A kernel's depth is weighted by opacity, which two backgrounds reveal.
static Result<DepthView> drawDepth(Painter &painter, const Camera &camera) {
  Result<Picture> onBlack = painter.draw(camera, Background::Black);
  PHASEC_TRY(onBlack.status());
  Result<Raster<float>> depth = painter.depth();
  PHASEC_TRY(depth.status());
  Result<Picture> onWhite = painter.draw(camera, Background::White);
  PHASEC_TRY(onWhite.status());
  Image color = matte(*onBlack, *onWhite, Sample::Float);
  for (size_t i = 0; i < color.size(); ++i) {
    float opacity = color.get(i)[3], &own = depth->pixels[i];
    own = opacity < 0.1f || own <= 0 ? INFINITY
          : opacity < 0.5f           ? NAN
                                     : own / opacity;
  }
  return DepthView{camera, std::move(*depth),
                   convert(std::move(color), Sample::Byte)};
}

Result<Mesh> meshOfDepth(Painter &painter, const SceneFacts &facts,
                         const Box &box, int cells) {
  const Client &client = painter.session().client();
  bool isCapture = !facts.path.empty();
  std::vector<Pose> poses =
      isCapture ? facts.path
                : dome(facts.orbit, facts.transform, mostFusedViews, -0.98);
  // A capture is known only within its photographs.
  Lens frame = isCapture ? facts.lens : Lens::withAngle(2, 2, 3);
  std::vector<DepthView> views;
  size_t count = std::min(poses.size(), mostFusedViews);
  for (size_t i = 0; i < count; ++i)
    if (auto camera =
            aimAt(box, cells, poses[i * poses.size() / count], frame)) {
      if (client.isInterrupted())
        return error("interrupted");
      Result<DepthView> view = drawDepth(painter, *camera);
      PHASEC_TRY(view.status());
      views.push_back(std::move(*view));
    }
  Result<Mesh> mesh = fuse(views, box, cells);
  if (mesh.ok() && mesh->triangles.empty())
    return error("the model's depth shows no surface within the box; see ",
                 client.spell("crop"), " and ", client.spell("resolution"));
  return mesh;
}

} // namespace phasec::train
