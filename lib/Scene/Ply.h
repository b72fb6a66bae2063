// The elements of a PLY file.

#ifndef PHASEC_LIB_SCENE_PLY_H
#define PHASEC_LIB_SCENE_PLY_H

#include "phasec/Runtime/Status.h"

#include <functional>
#include <span>
#include <string_view>
#include <vector>

namespace phasec::scene {

struct PlyType {
  std::string_view name, alias;
  size_t size;
  double (*read)(const char *bytes, bool swapped);
};

struct PlyProperty {
  std::string name;
  const PlyType *type;
  /// That of its length, if it is a list.
  const PlyType *lengthType = nullptr;
};

struct PlyElement {
  std::string name;
  uint64_t count = 0;
  std::vector<PlyProperty> properties = {};

  /// The number of a property.
  std::optional<size_t> find(std::string_view property) const;
  /// Of each in turn; an error names the first that is missing.
  runtime::Result<std::vector<size_t>>
  findAll(const std::vector<std::string> &names) const;
};

struct PlyRow {
  /// One for each property. That of a list is where it starts in `items`.
  std::vector<double> values;
  /// Each list's length, and then its items.
  std::vector<double> items;

  std::span<const double> list(size_t property) const {
    auto start = size_t(values[property]);
    return std::span(items).subspan(start + 1, size_t(items[start]));
  }
};

/// Text, or binary in either byte order. It refers to the bytes that it was
/// parsed from.
class PlyFile {
public:
  static runtime::Result<PlyFile> parse(std::string_view bytes);

  const PlyElement *find(std::string_view element) const;
  /// The rest of the first comment that starts so.
  std::optional<std::string_view> comment(std::string_view start) const;
  /// Visits the rows of an element. A failure gains the row's place.
  runtime::Status
  read(const PlyElement &element,
       const std::function<runtime::Status(const PlyRow &)> &visit) const;

private:
  runtime::Status parseHeaderLine(std::string_view line);
  runtime::Status parseRow(const PlyElement &element, std::string_view &bytes,
                           PlyRow &row) const;

  std::string_view format, body;
  std::vector<std::string_view> comments;
  std::vector<PlyElement> elements;
};

/// Reads the colour of a vertex, under any of its usual names and in any type.
class PlyColors {
public:
  explicit PlyColors(const PlyElement &vertices);

  bool exist() const { return !columns.empty(); }
  /// From 0 to 1, and grey if there are none.
  std::array<float, 3> of(const PlyRow &row) const;

private:
  std::vector<size_t> columns;
  double scale = 1, offset = 0;
};

} // namespace phasec::scene

#endif // PHASEC_LIB_SCENE_PLY_H
