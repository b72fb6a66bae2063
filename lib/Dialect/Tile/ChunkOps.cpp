// Verifies the ops of a block-tiled kernel.

#include "phasec/Dialect/Tile/ChunkOps.h"

#include "phasec/Dialect/Tile/Columns.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::tile;
using phase::contentsOf;
using phase::sizeOf;

#define GET_OP_CLASSES
#include "Tile/ChunkOps.cpp.inc"

void TileDialect::addChunkOperations() {
  addOperations<
#define GET_OP_LIST
#include "Tile/ChunkOps.cpp.inc"
      >();
}

bool tile::isChunk(Type type) {
  auto array = dyn_cast<RankedTensorType>(type);
  return array && isa_and_present<FragmentsAttr>(array.getEncoding()) &&
         array.getRank() == 1 && array.getDimSize(0) % narrowestChunk == 0;
}

RankedTensorType tile::chunkType(int64_t width, Type element) {
  return RankedTensorType::get(width, element,
                               FragmentsAttr::get(element.getContext()));
}

bool tile::isHalf(Type type) {
  return isa<Float16Type, BFloat16Type>(getElementTypeOrSelf(type));
}

bool tile::holdsBits(Value handle) {
  return phase::tensorOf(handle).getColumnar() &&
         wordsOfBits(contentsOf(handle));
}

int64_t AllocOp::getCapacity() {
  int64_t width = narrowestChunk;
  for (Operation *user : getResult().getUsers())
    if (isa<StoreOp, PackOp>(user))
      width = std::max(width, sizeOf(user->getOperand(0).getType()));
  return llvm::alignTo(getType().getSize(), width);
}

int64_t AllocOp::getBytes() {
  return getCapacity() * (isHalf(getType().getElementType()) ? 2 : 4);
}

static LogicalResult expectElements(Operation *op, Type array, Type element) {
  if (getElementTypeOrSelf(array) != element)
    return op->emitOpError() << "expects elements of " << element;
  return success();
}

LogicalResult ViewOp::verify() {
  Type row = phase::rowType(contentsOf(getHandle()));
  if (!isHalf(row) || sizeOf(row) % 8)
    return emitOpError() << "expects rows of halves, in multiples of 8";
  auto expected = BufferType::get(getContext(), sizeOf(row),
                                  getElementTypeOrSelf(row), Memory::Tensor);
  if (getType() != expected)
    return emitOpError() << "expects to give " << expected;
  return success();
}

LogicalResult LoadOp::verify() {
  return expectElements(*this, getType(),
                        getBuffer().getType().getElementType());
}

LogicalResult StoreOp::verify() {
  return expectElements(*this, getValue().getType(),
                        getBuffer().getType().getElementType());
}

LogicalResult PackOp::verify() {
  if (!getBuffer().getType().getElementType().isF16())
    return emitOpError() << "expects a buffer of f16";
  if (getTop() < tightTop || getTop() > highestTop)
    return emitOpError() << "expects a top from " << tightTop << " to "
                         << highestTop;
  return success();
}

static LogicalResult verifyAccess(Operation *op, Value handle, size_t indices,
                                  Type chunk) {
  RankedTensorType contents = contentsOf(handle);
  if (std::cmp_greater_equal(indices, contents.getRank()))
    return op->emitOpError() << "expects fewer indices than the tensor's axes";
  return expectElements(op, chunk, contents.getElementType());
}

LogicalResult ReadOp::verify() {
  return verifyAccess(*this, getTable(), getIndices().size(), getType());
}

LogicalResult WriteOp::verify() {
  if (getCombine() != phase::Combine::Set &&
      (getCombine() != phase::Combine::Add ||
       !getValue().getType().getElementType().isF32()))
    return emitOpError() << "can only set, or add f32";
  return verifyAccess(*this, getSink(), getIndices().size(),
                      getValue().getType());
}

LogicalResult LookupOp::verify() {
  return expectElements(*this, getType(), getValues().getElementType());
}

LogicalResult BroadcastOp::verify() {
  return expectElements(*this, getType(), getInput().getType());
}

LogicalResult ConvertOp::verify() {
  RankedTensorType chunk = getType(), plain = getInput().getType();
  if (isChunk(plain))
    std::swap(chunk, plain);
  Type expected = chunkType(llvm::alignTo(sizeOf(plain), narrowestChunk),
                            plain.getElementType());
  if (plain.getEncoding() || chunk != expected)
    return emitOpError() << "expects a plain array and " << expected;
  return success();
}

LogicalResult MatmulOp::verify() {
  RankedTensorType matrix = contentsOf(getMatrix());
  BufferType input = getInput().getType();
  if (matrix.getRank() != 4 ||
      matrix.getElementType() != input.getElementType() ||
      matrix.getDimSize(1) != (input.getSize() + 15) / 16 * 2)
    return emitOpError() << "expects a packed matrix for " << input;
  if (getOffset() % 8)
    return emitOpError() << "expects an offset that is a multiple of 8";
  return success();
}

LogicalResult OuterSumOp::verify() {
  RankedTensorType matrix = contentsOf(getSink());
  if (matrix.getRank() != 2 || !llvm::is_contained({0u, 2u}, getUnits().size()))
    return emitOpError() << "expects a matrix, and two units or none";
  for (auto [table, size] : llvm::zip_equal(
           std::array<Value, 2>{getRows(), getColumns()}, matrix.getShape())) {
    int64_t stored = sizeOf(phase::rowType(contentsOf(table)));
    if (!isHalf(contentsOf(table)) || stored % 8 || stored < size)
      return emitOpError() << "expects rows of " << size
                           << " halves, padded to a multiple of 8";
  }
  return success();
}
