// Verifies the ops on arrays in fragments, and those of a block-tiled kernel.

#include "phasec/Dialect/Tile/ChunkOps.h"

#include "phasec/Dialect/Tile/Columns.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"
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

bool tile::isInFragments(Type type) {
  auto array = dyn_cast<RankedTensorType>(type);
  return array && isa_and_present<FragmentsAttr>(array.getEncoding()) &&
         array.getRank() == 1;
}

bool tile::isChunk(Type type) {
  return isInFragments(type) && sizeOf(type) % narrowestChunk == 0;
}

RankedTensorType tile::fragmentsType(int64_t size, Type element) {
  return RankedTensorType::get(size, element,
                               FragmentsAttr::get(element.getContext()));
}

bool tile::isHalf(Type type) {
  return isa<Float16Type, BFloat16Type>(getElementTypeOrSelf(type));
}

bool tile::holdsBits(Value handle) {
  return phase::tensorOf(handle).getColumnar() &&
         wordsOfBits(contentsOf(handle));
}

bool tile::takesWholeChunk(Operation *op) {
  return isa_and_present<StoreOp, PackOp, WriteOp, RowSumOp, RowMaxOp>(op);
}

Value tile::chunkTakenBy(Operation *op) {
  auto write = dyn_cast<WriteOp>(op);
  return write ? write.getValue() : op->getOperand(0);
}

bool tile::writesBits(Operation *op) {
  auto write = dyn_cast<WriteOp>(op);
  return write && holdsBits(write.getSink());
}

int64_t tile::tripsOf(scf::ForOp loop) {
  return llvm::divideCeilSigned(*getConstantIntValue(loop.getUpperBound()),
                                *getConstantIntValue(loop.getStep()));
}

Value tile::testEnd(OpBuilder builder, scf::ForOp loop, bool isLast) {
  int64_t left = *getConstantIntValue(loop.getUpperBound()) -
                 *getConstantIntValue(loop.getStep());
  return arith::CmpIOp::create(
      builder, loop.getLoc(),
      isLast ? arith::CmpIPredicate::sge : arith::CmpIPredicate::slt,
      loop.getInductionVar(), phase::createIndex(builder, loop.getLoc(), left));
}

OpBuilder MatmulOp::atEndOfAhead() {
  Region &ahead = getAhead();
  return OpBuilder::atBlockEnd(ahead.empty() ? &ahead.emplaceBlock()
                                             : &ahead.front());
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

bool tile::hasRowsFor(Value handle, BufferType buffer) {
  Type row = phase::rowType(contentsOf(handle));
  return isHalf(row) && getElementTypeOrSelf(row) == buffer.getElementType() &&
         std::cmp_equal(sizeOf(row), llvm::alignTo(buffer.getSize(), 8));
}

static LogicalResult verifyRows(Operation *op, Value handle, BufferType buffer,
                                Memory memory) {
  if (!hasRowsFor(handle, buffer))
    return op->emitOpError()
           << "expects rows of the buffer's halves, padded to a multiple of 8";
  if (buffer.getMemory() != memory)
    return op->emitOpError()
           << "expects a buffer in " << stringifyMemory(memory) << " memory";
  return success();
}

LogicalResult ViewOp::verify() {
  return verifyRows(*this, getHandle(), getType(), Memory::Tensor);
}

LogicalResult CopyInOp::verify() {
  return verifyRows(*this, getHandle(), getBuffer().getType(), Memory::Shared);
}

LogicalResult CopyOutOp::verify() {
  return verifyRows(*this, getSink(), getBuffer().getType(), Memory::Shared);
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
  RankedTensorType laid = getType(), plain = getInput().getType();
  if (isInFragments(plain))
    std::swap(laid, plain);
  Type exact = fragmentsType(sizeOf(plain), plain.getElementType());
  Type padded = fragmentsType(llvm::alignTo(sizeOf(plain), narrowestChunk),
                              plain.getElementType());
  if (plain.getEncoding() || (laid != exact && laid != padded))
    return emitOpError() << "expects a plain array and " << padded;
  return success();
}

LogicalResult SpliceOp::verify() {
  if (getInputs().empty() || getOffsets().size() != getInputs().size() ||
      getLengths().size() != getInputs().size())
    return emitOpError() << "expects an offset and a length for each input";
  int64_t taken = 0;
  for (auto [input, offset, length] :
       llvm::zip_equal(getInputs(), getOffsets(), getLengths())) {
    if (offset % 8 || taken % 8)
      return emitOpError() << "expects runs that begin at multiples of 8";
    taken += length;
    if (offset < 0 || length < 1 || offset + length > sizeOf(input.getType()) ||
        taken > sizeOf(getType()))
      return emitOpError() << "reaches outside an array";
    if (failed(
            expectElements(*this, input.getType(), getType().getElementType())))
      return failure();
  }
  return success();
}

LogicalResult BlockSumOp::verify() {
  int64_t rows = sizeOf(getRows().getType());
  RankedTensorType contents = contentsOf(getSink());
  if (!getColumns()) {
    if (!getBiases().empty() ||
        std::cmp_greater(getOffset() + rows, sizeOf(contents)))
      return emitOpError() << "expects no biases, and room for " << rows
                           << " elements";
    return success();
  }
  int64_t columns = sizeOf(getColumns().getType());
  if (getOffset() || contents.getShape() != ArrayRef<int64_t>{rows, columns})
    return emitOpError() << "expects a whole matrix of " << rows << " by "
                         << columns;
  for (Value bias : getBiases())
    if (sizeOf(contentsOf(bias)) != rows)
      return emitOpError() << "expects biases of " << rows << " elements";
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
  if (getSources() && !phase::rowType(contentsOf(getSources())).isInteger(32))
    return emitOpError() << "expects the number of a row for each item";
  for (auto [table, size] : llvm::zip_equal(
           std::array<Value, 2>{getRows(), getColumns()}, matrix.getShape())) {
    int64_t stored = sizeOf(phase::rowType(contentsOf(table)));
    if (!isHalf(contentsOf(table)) || stored % 8 || stored < size)
      return emitOpError() << "expects rows of " << size
                           << " halves, padded to a multiple of 8";
  }
  return success();
}

static int64_t tilesInRowOf(Value table) {
  return sizeOf(phase::rowType(contentsOf(table))) / 8;
}

std::pair<int64_t, int64_t> OuterSumOp::getRectangle() {
  ScheduleAttr schedule =
      (*this)->getParentOfType<KernelOp>().getScheduleAttr();
  int64_t tiles = tilesInRowOf(getColumns());
  int64_t across = llvm::divideCeilSigned(8 * tiles, schedule.getColumns());
  return {2 * schedule.getWarps(),
          2 * llvm::divideCeilSigned(tiles, 2 * across)};
}

int64_t OuterSumOp::countRectangles() {
  auto [rows, columns] = getRectangle();
  return llvm::divideCeilSigned(tilesInRowOf(getRows()), rows) *
         llvm::divideCeilSigned(tilesInRowOf(getColumns()), columns);
}
