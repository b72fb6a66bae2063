// Reading the messages that pages send, and the path files made of them.

#include "Wishes.h"

#include "ColorMaps.h"

#include <nlohmann/json.hpp>

using nlohmann::json;

namespace phasec::viewer {
namespace {

/// The value of a path file's `phasec_path`.
constexpr int pathVersion = 1;
constexpr size_t maxKeyframes = 256, maxPathFrames = 9000;
constexpr size_t maxTextBytes = 1024;
constexpr double farthest = 1e12;

/// An object's members, each within its limits. It keeps the first problem.
class Members {
public:
  Members(const json &object, Status &status)
      : object(object), status(status) {}

  bool has(const char *key) const { return !at(key).is_null(); }
  Members nested(const char *key) const { return {at(key), status}; }

  double number(const char *key, double least, double most) {
    return checked(key, at(key), least, most);
  }
  int64_t whole(const char *key, int64_t least, int64_t most) {
    return std::llround(number(key, least, most));
  }
  bool flag(const char *key) const { return at(key) == true; }

  std::string text(const char *key) {
    const auto *value = at(key).get_ptr<const std::string *>();
    if (value && value->size() <= maxTextBytes)
      return *value;
    refuse(key, "text of at most ", maxTextBytes, " bytes");
    return "";
  }

  /// The place of the value among the names; the first if it is absent.
  size_t choice(const char *key, std::span<const std::string_view> names) {
    auto found = has(key) ? std::ranges::find(names, text(key)) : names.begin();
    if (found != names.end())
      return found - names.begin();
    refuse(key, "one of its choices");
    return 0;
  }

  template <size_t Count>
  std::array<double, Count> numbers(const char *key, double most = farthest) {
    return row<Count>(key, at(key), most);
  }

  /// A 3 x 4 matrix, by rows, that turns and moves.
  scene::Pose pose(const char *key) {
    scene::Pose pose = {};
    const json &rows = at(key);
    for (size_t i = 0; i < 3 && rows.is_array() && rows.size() == 3; ++i)
      pose[i] = row<4>(key, rows[i], farthest);
    for (int i = 0; i < 3; ++i)
      for (int j = 0; j < 3; ++j)
        if (std::abs(
                scene::dot(scene::column(pose, i), scene::column(pose, j)) -
                (i == j)) > 0.01)
          refuse(key, "a rotation and a position");
    return pose;
  }

  std::vector<Members> list(const char *key, size_t most) {
    std::vector<Members> members;
    if (const json &items = at(key); items.is_array() && items.size() <= most)
      for (const json &item : items)
        members.emplace_back(item, status);
    else
      refuse(key, "a list of at most ", most);
    return members;
  }

  template <typename... Parts>
  void refuse(const char *key, const Parts &...wanted) {
    if (status.ok())
      status = error("'", key, "' must be ", wanted...);
  }

private:
  const json &at(const char *key) const {
    static const json absent;
    auto found = object.find(key);
    return found == object.end() ? absent : *found;
  }

  double checked(const char *key, const json &value, double least,
                 double most) {
    if (value.is_number() && value >= least && value <= most)
      return value;
    refuse(key, "from ", least, " to ", most);
    return least;
  }

  template <size_t Count>
  std::array<double, Count> row(const char *key, const json &list,
                                double most) {
    std::array<double, Count> values = {};
    if (!list.is_array() || list.size() != Count)
      refuse(key, "made of lists of ", Count, " numbers");
    else
      for (size_t i = 0; i < Count; ++i)
        values[i] = checked(key, list[i], -most, most);
    return values;
  }

  const json &object;
  Status &status;
};

double readAngle(Members &members, const char *key) {
  return members.number(key, 1e-3, 3.1);
}

Sight readSight(Members &members) {
  Sight sight = {int(members.whole("width", 1, maxFrameSide)),
                 int(members.whole("height", 1, maxFrameSide))};
  if (int64_t(sight.width) * sight.height > maxFramePixels)
    members.refuse("height", "such that a frame has at most ", maxFramePixels,
                   " pixels");
  sight.pose = members.pose("pose");
  sight.angle = readAngle(members, "angle");
  if (members.has("time"))
    sight.time = members.number("time", -farthest, farthest);
  if (members.has("window"))
    sight.window = members.numbers<4>("window", 1);
  if (members.has("photo"))
    sight.photo = members.whole("photo", 0, INT32_MAX);
  constexpr std::string_view backgrounds[] = {"white", "black"};
  if (members.choice("background", backgrounds))
    sight.background = model::Background::Black;
  return sight;
}

Style readStyle(Members &members) {
  Style style;
  if (members.has("result"))
    style.result = members.text("result");
  if (members.has("channel"))
    style.channel = members.whole("channel", 0, INT32_MAX);
  if (members.has("colorMap"))
    style.colorMap = members.whole("colorMap", 0, colorMaps().size() - 1);
  if (members.has("range"))
    style.range = members.numbers<2>("range", 1e38);
  constexpr std::string_view comparisons[] = {"none", "photo", "error"};
  style.comparison = Comparison(members.choice("comparison", comparisons));
  if (members.has("split"))
    style.split = members.number("split", 0, 1);
  if (Members crop = members.nested("crop"); members.has("crop"))
    style.crop = {crop.numbers<3>("low"), crop.numbers<3>("high")};
  style.isExact = members.flag("exact");
  return style;
}

/// In the form that `readCameraPath` takes.
json readCameras(Members &members, const char *key, size_t most) {
  json cameras = json::array();
  for (Members &camera : members.list(key, most))
    cameras.push_back({{"transform_matrix", camera.pose("transform_matrix")},
                       {"camera_angle_x", readAngle(camera, "camera_angle_x")},
                       {"time", camera.number("time", -farthest, farthest)}});
  return cameras;
}

/// Only what has been checked is copied.
json readKeyframes(Members &members) {
  return {{"phasec_path", pathVersion},
          {"w", members.whole("w", 1, 1 << 15)},
          {"h", members.whole("h", 1, 1 << 15)},
          {"seconds", members.number("seconds", 0.1, 300)},
          {"loop", members.flag("loop")},
          {"keyframes", readCameras(members, "keyframes", maxKeyframes)}};
}

Wish readWish(Members &members) {
  std::string type = members.text("type");
  if (type == "look")
    return Look{uint32_t(members.whole("serial", 0, UINT32_MAX)),
                readSight(members), readStyle(members)};
  if (type == "seen")
    return wish::Seen();
  if (type == "probe")
    return wish::Probe{{members.number("x", 0, 1), members.number("y", 0, 1)}};
  if (type == "pause")
    return wish::Pause{members.flag("paused")};
  if (type == "save")
    return wish::Save();
  if (type == "const")
    return wish::SetConstant{members.text("name"),
                             members.has("value")
                                 ? std::optional(members.text("value"))
                                 : std::nullopt};
  if (type == "answer")
    return wish::Answer{uint32_t(members.whole("edit", 0, UINT32_MAX)),
                        members.flag("accept")};
  if (type == "path") {
    json path = readKeyframes(members);
    path["frames"] = readCameras(members, "frames", maxPathFrames);
    return wish::SavePath{path.dump() + "\n"};
  }
  if (type != "hide")
    members.refuse("type", "that of a message");
  return wish::Hide();
}

} // namespace

Result<Wish> parseWish(std::string_view text) {
  json object = json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (!object.is_object())
    return error("a message must be a JSON object");
  Status status;
  Members members(object, status);
  Wish wish = readWish(members);
  PHASEC_TRY(status);
  return wish;
}

Result<std::string> parsePathFile(std::string_view text) {
  json object = json::parse(text, nullptr, /*allow_exceptions=*/false);
  Status status;
  Members members(object, status);
  if (!members.has("phasec_path"))
    return error("it is not a path that the viewer saved");
  if (members.whole("phasec_path", 1, INT32_MAX) > pathVersion)
    return error("it was saved by a newer phasec");
  json path = readKeyframes(members);
  PHASEC_TRY(status);
  return path.dump();
}

} // namespace phasec::viewer
