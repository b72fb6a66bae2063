// COLMAP's camera models, and the nearest `Optics` to those that it cannot
// express.

#ifndef PHASEC_LIB_SCENE_LENSES_H
#define PHASEC_LIB_SCENE_LENSES_H

#include "phasec/Scene/Capture.h"
#include "phasec/Scene/Image.h"

namespace phasec::scene {

struct CameraModel {
  std::string_view name;
  /// How many focal lengths its parameters start with. The centre follows.
  size_t focal;
  /// The rest of them, by their keys in JSON.
  std::vector<const char *> terms = {};
  Projection projection = Projection::Perspective;
  /// From the point that the projection gives to the one that is seen, if
  /// `Optics` does not have all of the terms.
  Spot (*distort)(const LensTerms &, Spot) = nullptr;

  size_t parameters() const { return focal + 2 + terms.size(); }
};

/// In the order of their numbers in COLMAP's binary files.
std::span<const CameraModel> cameraModels();
runtime::Result<const CameraModel *> findCameraModel(std::string_view name);

/// instant-ngp's two others. The first one's terms are the factors of r^2, r^3
/// and r^4 in the angle that is seen at a radius r, at a focal length of 1. The
/// second is a panorama whose rows are evenly spaced in the latitude's sine.
const CameraModel &fThetaModel();
const CameraModel &equalAreaModel();

/// Gives a lens the values of a model's `terms`.
void setDistortion(StatedLens &lens, const CameraModel &model,
                   std::span<const double> values);

/// Replaces the optics and focal lengths of a lens by the best fit to
/// `stated.model`.
runtime::Result<Lens> fitOptics(const StatedLens &stated, Lens lens);

/// For each pixel of an image through the fitted lens, the spot of the
/// photograph that shows the same. It is empty if no pixel moves by a twentieth
/// of its width.
Raster<std::array<float, 2>> findWarp(const StatedLens &stated,
                                      const Lens &fitted);

} // namespace phasec::scene

#endif // PHASEC_LIB_SCENE_LENSES_H
