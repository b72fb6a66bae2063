// Writes meshes as OBJ, PLY and glTF.

#include "phasec/Scene/Mesh.h"

#include "Codecs.h"
#include "Json.h"
#include "phasec/Runtime/File.h"

using namespace phasec::runtime;

namespace phasec::scene {

static Vector toFloats(Point point) {
  return {float(point[0]), float(point[1]), float(point[2])};
}

static std::string toObj(const Mesh &mesh) {
  std::ostringstream text;
  text.precision(needsDoubles(boundsOf(mesh)) ? 15 : 9);
  text << "# Written by phasec\n";
  for (size_t i = 0; i < mesh.vertices.size(); ++i) {
    text << 'v';
    for (double coordinate : mesh.vertices[i])
      text << ' ' << coordinate;
    if (!mesh.colors.empty())
      for (float channel : mesh.colors[i])
        text << ' ' << std::round(channel * 1e4) / 1e4;
    text << '\n';
  }
  for (auto [a, b, c] : mesh.triangles)
    text << "f " << a + 1 << ' ' << b + 1 << ' ' << c + 1 << '\n';
  return std::move(text).str();
}

static std::string toPly(const Mesh &mesh) {
  std::ostringstream bytes;
  bool doubles = needsDoubles(boundsOf(mesh));
  bytes << "ply\nformat binary_little_endian 1.0\ncomment Written by "
           "phasec\nelement vertex "
        << mesh.vertices.size() << "\n";
  for (char axis : {'x', 'y', 'z'})
    bytes << "property " << (doubles ? "double " : "float ") << axis << "\n";
  if (!mesh.colors.empty())
    bytes << "property uchar red\nproperty uchar green\nproperty uchar blue\n";
  bytes << "element face " << mesh.triangles.size()
        << "\nproperty list uchar uint vertex_indices\nend_header\n";
  auto put = [&](const auto &value) {
    bytes.write(reinterpret_cast<const char *>(&value), sizeof(value));
  };
  for (size_t i = 0; i < mesh.vertices.size(); ++i) {
    if (doubles)
      put(mesh.vertices[i]);
    else
      put(toFloats(mesh.vertices[i]));
    if (!mesh.colors.empty())
      for (float channel : mesh.colors[i])
        put(uint8_t(std::lround(channel * 255)));
  }
  for (const auto &triangle : mesh.triangles) {
    put(uint8_t(3));
    put(triangle);
  }
  return std::move(bytes).str();
}

/// glTF has only floats, so the node holds the offset of a mesh that is far
/// out. Its colours are linear.
static json describeGltf(const Mesh &mesh, std::string &buffer) {
  constexpr int floats = 5126, integers = 5125;
  json file = {{"scene", 0}};
  auto add = [&](const auto &values, size_t count, int component,
                 const char *type) {
    size_t number = file["accessors"].size(),
           size = values.size() * sizeof values[0];
    file["accessors"].push_back({{"bufferView", number},
                                 {"componentType", component},
                                 {"count", count},
                                 {"type", type}});
    file["bufferViews"].push_back(
        {{"buffer", 0}, {"byteOffset", buffer.size()}, {"byteLength", size}});
    buffer.append(reinterpret_cast<const char *>(values.data()), size);
    return number;
  };
  Box box = boundsOf(mesh), stored;
  Point origin = needsDoubles(box) ? box.middle() : Point();
  std::vector<Vector> positions, colors;
  for (Point vertex : mesh.vertices) {
    auto [x, y, z] = positions.emplace_back(toFloats(vertex - origin));
    stored.include({x, y, z});
  }
  for (auto [red, green, blue] : mesh.colors)
    colors.push_back({toLinear(red), toLinear(green), toLinear(blue)});

  json primitive = {{"material", 0}}, material;
  primitive["attributes"]["POSITION"] =
      add(positions, positions.size(), floats, "VEC3");
  file["accessors"][0].update({{"min", stored.low}, {"max", stored.high}});
  primitive["indices"] =
      add(mesh.triangles, 3 * mesh.triangles.size(), integers, "SCALAR");
  material["pbrMetallicRoughness"]["metallicFactor"] = 0;
  if (!colors.empty()) {
    primitive["attributes"]["COLOR_0"] =
        add(colors, colors.size(), floats, "VEC3");
    // The scene's light is in the colours already.
    material["extensions"]["KHR_materials_unlit"] = json::object();
    file["extensionsUsed"][0] = "KHR_materials_unlit";
  }
  file["materials"][0] = material;
  file["meshes"][0]["primitives"][0] = primitive;
  file["nodes"][0] = {{"mesh", 0}, {"translation", origin}};
  file["scenes"][0]["nodes"][0] = 0;
  file["buffers"][0]["byteLength"] = buffer.size();
  return file;
}

/// The writer's name comes first, where it shows that the file may be replaced.
static std::string dumpGltf(const json &file) {
  return R"({"asset":{"generator":"Written by phasec","version":"2.0"},)" +
         file.dump().substr(1);
}

static std::string toGlb(const Mesh &mesh) {
  std::string buffer, text = dumpGltf(describeGltf(mesh, buffer));
  text.append(-text.size() % 4, ' ');
  auto word = [](uint32_t value) {
    return std::string(reinterpret_cast<const char *>(&value), 4);
  };
  return "glTF" + word(2) + word(28 + text.size() + buffer.size()) +
         word(text.size()) + "JSON" + text + word(buffer.size()) + "BIN" +
         '\0' + buffer;
}

static std::string toGltf(const Mesh &mesh) {
  constexpr std::string_view digits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string buffer, address = "data:application/octet-stream;base64,";
  json file = describeGltf(mesh, buffer);
  // Every array has three numbers a row, so there is nothing to pad.
  for (size_t i = 0; i < buffer.size(); i += 3)
    for (int shift = 18; shift >= 0; shift -= 6)
      address +=
          digits[(uint8_t(buffer[i]) << 16 | uint8_t(buffer[i + 1]) << 8 |
                  uint8_t(buffer[i + 2])) >>
                     shift &
                 63];
  file["buffers"][0]["uri"] = std::move(address);
  return dumpGltf(file) + "\n";
}

Status writeMesh(const std::string &path, const Mesh &mesh) {
  return writeFile(path, (hasExtension(path, ".obj")    ? toObj
                          : hasExtension(path, ".glb")  ? toGlb
                          : hasExtension(path, ".gltf") ? toGltf
                                                        : toPly)(mesh));
}

} // namespace phasec::scene
