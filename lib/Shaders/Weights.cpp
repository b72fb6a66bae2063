// The layout of the weights file, and its contents.

#include "Weights.h"

#include "phasec/Dialect/Phase/Marks.h"

#include "mlir/IR/Matchers.h"
#include "llvm/Support/xxhash.h"

#include <cmath>

using namespace mlir;

namespace phasec::shaders {

using runtime::DataType;

namespace {

struct WeightsHeader {
  char mark[24];
  uint32_t version, layout;
};

} // namespace

/// Cooperative vectors need these of a matrix and of its rows.
static constexpr int64_t tensorAlignment = 64, rowAlignment = 16;

/// As on every GPU target: see docs/numerics.md.
static constexpr int64_t smallestHalfTable = 1 << 16;

/// Trained floats are halved if they `mayRound`. Others could be infinite, or
/// be replaced by the host.
static Placement placementOf(phase::TensorOp tensor, bool mayRound) {
  Type element = tensor.getType().getElementType();
  bool rounds =
      mayRound && element.isF32() &&
      (tensor.getRole() == phase::Role::Param || tensor.getServed()) &&
      phase::narrowType(tensor).isF16() && !tensor->hasAttr(phase::exact);
  bool isSigned = element.isInteger(32) && !tensor.getIsUnsigned();
  return {tensor.getSymName().str(),
          phase::stringifyRole(tensor.getRole()).str(),
          rounds || element.isF16() ? DataType::F16
          : isa<FloatType>(element) ? DataType::F32
          : isSigned                ? DataType::I32
                                    : DataType::U32,
          tensor.getType().getShape().vec()};
}

/// Of all the matrices that a product picks from.
static int64_t rowsIn(const Placement &matrix) {
  return ShapedType::getNumElements(ArrayRef(matrix.shape).drop_back());
}

WeightLayout::WeightLayout() : end(sizeof(WeightsHeader)) {}

Placement WeightLayout::place(phase::GatherOp read) {
  phase::TensorOp tensor = phase::tensorOf(read.getTable());
  // One copy serves all reads of a large table.
  return add(placementOf(tensor,
                         phase::sizeOf(tensor.getType()) >= smallestHalfTable));
}

Placement WeightLayout::place(phase::LinearOp product) {
  Placement matrix = placementOf(phase::tensorOf(product.getMatrix()), true);
  matrix.shape = phase::contentsOf(product.getMatrix()).getShape().vec();
  if (product.getTransposed())
    std::swap(matrix.shape.end()[-2], matrix.shape.back());
  matrix.rowBytes = llvm::alignTo(
      matrix.shape.back() * runtime::sizeOf(matrix.type), rowAlignment);
  matrix.isTransposed = product.getTransposed();
  return add(std::move(matrix));
}

Placement WeightLayout::add(Placement wanted) {
  auto form = [](const Placement &each) {
    return std::tie(each.tensor, each.shape, each.rowBytes, each.isTransposed);
  };
  for (const Placement &placed : placements)
    if (form(placed) == form(wanted))
      return placed;
  int64_t unitBytes = wanted.type == DataType::F16 ? sizeof(float) : 0;
  wanted.offset = llvm::alignTo(end + unitBytes, tensorAlignment);
  end = wanted.offset + (wanted.rowBytes
                             ? rowsIn(wanted) * wanted.rowBytes
                             : *runtime::byteSize(wanted.type, wanted.shape));
  return placements.emplace_back(std::move(wanted));
}

void WeightLayout::describe(Shader &shader) const {
  shader.placements = placements;
  shader.bytes = llvm::alignTo(end, tensorAlignment);
  std::string text;
  llvm::raw_string_ostream out(text);
  for (const Placement &each : placements)
    out << each.tensor << ' ' << runtime::describe(each.type, each.shape)
        << each.offset << ' ' << each.rowBytes << ' ' << each.isTransposed;
  shader.layout = static_cast<uint32_t>(llvm::xxh3_64bits(text));
}

/// Divides by the power of two that takes the largest element to just below
/// 2^15, and gives that. Small elements then keep their digits.
static float divideByUnit(std::span<float> values) {
  float largest = 0;
  for (float value : values)
    if (std::isfinite(value))
      largest = std::max(largest, std::abs(value));
  // A GPU would flush a smaller unit to zero.
  int exponent = largest > 0 ? std::max(std::ilogb(largest) - 14, -126) : 0;
  for (float &value : values)
    value = std::ldexp(value, -exponent);
  return std::ldexp(1.0f, exponent);
}

static void copyMatrix(const Placement &matrix, const std::byte *from,
                       char *to) {
  int64_t rows = matrix.shape.end()[-2], columns = matrix.shape.back();
  int64_t size = runtime::sizeOf(matrix.type);
  for (int64_t row = 0, all = rowsIn(matrix); row < all; ++row) {
    int64_t within = row % rows, first = (row - within) * columns;
    for (int64_t column = 0; column < columns; ++column) {
      int64_t index = first + (matrix.isTransposed ? column * rows + within
                                                   : within * columns + column);
      std::memcpy(to + row * matrix.rowBytes + column * size,
                  from + size * index, size);
    }
  }
}

runtime::Result<std::string> packWeights(const Shader &shader,
                                         runtime::Instance &instance) {
  std::string file(shader.bytes, 0);
  WeightsHeader header = {{}, formatVersion, shader.layout};
  llvm::copy(exportMark, header.mark);
  std::memcpy(file.data(), &header, sizeof(header));

  for (const Placement &placement : shader.placements) {
    runtime::Result<runtime::Array> values = instance.read(placement.tensor);
    PHASEC_TRY(values.status());
    char *start = file.data() + placement.offset;
    if (placement.type == DataType::F16) {
      float unit =
          values->type == DataType::F32 ? divideByUnit(values->as<float>()) : 1;
      std::memcpy(start - sizeof(unit), &unit, sizeof(unit));
    }
    values = runtime::convert(*values, placement.type);
    PHASEC_TRY(values.status());
    if (placement.rowBytes)
      copyMatrix(placement, values->bytes.data(), start);
    else
      std::memcpy(start, values->bytes.data(), values->bytes.size());
  }
  return file;
}

} // namespace phasec::shaders
