// Gaussian splats: their files, and moving them about.

#ifndef PHASEC_SCENE_SPLATS_H
#define PHASEC_SCENE_SPLATS_H

#include "phasec/Runtime/Status.h"
#include "phasec/Scene/Camera.h"

namespace phasec::scene {

inline constexpr int maxSplatBands = 8;
inline constexpr uint64_t maxSplats = 1 << 24;
/// The constant harmonic. A colour is this times its factor, plus a half.
inline constexpr float firstHarmonic = 0.28209479f;

struct Splat {
  Point position;
  std::array<float, 3> logSize;
  /// A quaternion with its real part first.
  std::array<float, 4> turn;
  /// Before a sigmoid.
  float opacity;
  /// Red, green and blue for each spherical harmonic in turn.
  std::vector<float> harmonics;
};

struct Splats {
  /// The highest degree of the harmonics, plus one.
  int bands = 1;
  std::vector<Splat> members;
  /// What a file may say of how to show them: its up, the depth within which
  /// none is drawn, and whether they were trained in front of black.
  std::optional<Point> up;
  std::optional<double> nearest;
  bool isOnBlack = false;
  /// And of the training cameras: their shortest focal length in pixels, and a
  /// ball that holds them. Coarser views are antialiased.
  struct Cameras {
    double focal, radius;
    Point center;
  };
  std::optional<Cameras> cameras;
  std::vector<std::string> warnings;
};

/// Whether the name is one that `readSplats` takes.
bool isSplatFile(const std::string &path);

/// A .ply, plain or compressed, a .splat or an .spz, in the axes of a .ply.
/// There is at least one member, and all are finite.
runtime::Result<Splats> readSplats(const std::string &path);
/// Writes .spz if the name says so, and otherwise .ply.
runtime::Status writeSplats(const std::string &path, const Splats &splats);

/// Of the middle four fifths of the members on each axis. A few are often very
/// far out.
Box coreOf(const Splats &splats);
/// Whether floats would move them by more than a hundred thousandth of that.
/// Many viewers take only floats, so this asks less than a mesh does.
bool needsDoubles(const Splats &splats);
/// Away from the surface that most flat members lie in, on the side that has
/// the others. It is absent if there is no such surface.
std::optional<Point> guessUp(const Splats &splats);

void moveSplats(Splats &splats, const Transform &transform);
/// About the origin, with their harmonics.
void turnSplats(Splats &splats, Quaternion turn);

} // namespace phasec::scene

#endif // PHASEC_SCENE_SPLATS_H
