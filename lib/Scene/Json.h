// What the JSON files of poses share: their syntax, numbers, lenses and
// matrices.

#ifndef PHASEC_LIB_SCENE_JSON_H
#define PHASEC_LIB_SCENE_JSON_H

#include "Formats.h"

#include <nlohmann/json.hpp>

namespace phasec::scene {

using nlohmann::json;

/// It may have comments, and Python's NaN and Infinity. Only this one's
/// messages name the file.
runtime::Result<json> readJson(const Path &file);

bool isNumber(const json &value);
bool isRow(const json &value, size_t size);
/// Whether the key is there, and not false, zero or null.
bool isSet(const json &object, const char *key);
/// Leaves `number` alone if the key is absent or null.
runtime::Status readNumber(const json &object, const char *key,
                           std::optional<double> &number, double above = -1e30,
                           double below = 1e30);

bool isNerfstudio(const json &root);
bool isMitsubas(const json &root);
/// From the frame's keys and those at the top of the file. `frame` may be the
/// top itself.
runtime::Status readLens(const json &frame, const json &root, StatedLens &lens);
/// A matrix of 3 or 4 rows, or its numbers in one list.
runtime::Result<Pose> readMatrix(const json &object, const char *key);
/// With the axes of a `Pose`, at the middle of the exposure.
runtime::Result<Pose> readPose(const json &frame, const json &root);
/// What `aabb`, or else `scale` and `offset`, say of the scene's box.
runtime::Result<Transform> readStatedBox(const json &root);

} // namespace phasec::scene

#endif // PHASEC_LIB_SCENE_JSON_H
