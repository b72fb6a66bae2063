// Registers the tile dialect, and verifies its attributes and ops.

#include "phasec/Dialect/Tile/Ops.h"

#include "phasec/Dialect/Phase/Marks.h"
#include "phasec/Dialect/Tile/PoolOps.h"
#include "phasec/Dialect/Tile/Segments.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::tile;

#include "Tile/Dialect.cpp.inc"
#include "Tile/Enums.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "Tile/Types.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "Tile/Attributes.cpp.inc"

#define GET_OP_CLASSES
#include "Tile/Ops.cpp.inc"

void TileDialect::initialize() {
  addAttributes<FragmentsAttr, PartitionAttr, ScheduleAttr>();
  addTypes<BufferType>();
  addOperations<GreatestOp, KernelOp, MmaOp, NarrowOp, ScaleOp, ShrinkOp>();
  addOperations<BacklogOp, DealOp, EnqueueOp, GetOp, PoolOp, PutOp>();
  addChunkOperations();
}

LogicalResult PartitionAttr::verify(function_ref<InFlightDiagnostic()> error,
                                    bool, bool, int64_t activations, bool,
                                    int64_t items, int64_t samples,
                                    int64_t weights, bool,
                                    DenseI64ArrayAttr rounds,
                                    int64_t microBatches, bool) {
  if (activations < 0 || weights < 0 || items < 1 || samples < 1 ||
      microBatches < 1)
    return error() << "a partition needs room for an item and a sample";
  int64_t previous = 0;
  for (int64_t end : rounds ? rounds.asArrayRef() : ArrayRef<int64_t>())
    if (end <= std::exchange(previous, end))
      return error() << "'rounds' must be positive and increasing";
  return success();
}

LogicalResult ScheduleAttr::verify(function_ref<InFlightDiagnostic()> error,
                                   int64_t width, int64_t warps, int64_t blocks,
                                   int64_t unroll, bool, int64_t resident,
                                   int64_t staged, bool warpgroups,
                                   int64_t passes, int64_t depth,
                                   int64_t columns, bool) {
  if (depth < 2 || depth > 8)
    return error() << "'depth' must be from 2 to 8";
  if (passes < 1 || passes > 64)
    return error() << "'passes' must be from 1 to 64";
  if (!llvm::isPowerOf2_64(width) || width > 32)
    return error() << "'width' must be a power of two up to 32";
  if (warps < 1 || warps > 32)
    return error() << "'warps' must be from 1 to 32";
  if (blocks < 1 || blocks > 32 || blocks * warps > 64)
    return error()
           << "'blocks' must be from 1 to 32, of at most 64 warps in all";
  if (unroll < 0 || resident < 0 || staged < 0 || staged % 128)
    return error() << "'unroll', 'resident' and 'staged' cannot be negative, "
                      "and 'staged' is a multiple of 128";
  if (warpgroups && warps % 4)
    return error() << "'warpgroups' needs a multiple of 4 warps";
  if (columns &&
      (!llvm::isPowerOf2_64(columns) || columns < 16 || columns > 256))
    return error() << "'columns' must be 0, or a power of two from 16 to 256";
  if (columns && warps % 4)
    return error() << "'columns' needs a multiple of 4 warps";
  return success();
}

SmallVector<StringAttr, 0> KernelOp::getTensors() {
  SetVector<StringAttr> tensors;
  walk([&](Operation *op) {
    if (auto table = dyn_cast<phase::TableOp>(op))
      tensors.insert(table.getTensorAttr().getAttr());
    else if (auto sink = dyn_cast<phase::SinkOp>(op))
      tensors.insert(sink.getTensorAttr().getAttr());
  });
  if (auto segments = (*this)->getAttrOfType<FlatSymbolRefAttr>(segmentsName))
    tensors.insert(segments.getAttr());
  return tensors.takeVector();
}

LogicalResult KernelOp::verify() {
  return phase::verifyKernelRegions(*this, getCount(), *getBody());
}

LogicalResult MmaOp::verify() {
  auto blocks = [](Value vector) {
    return (phase::sizeOf(vector.getType()) + 15) / 16 * 2;
  };
  auto expected =
      RankedTensorType::get({blocks(getResult()), blocks(getInput()), 8, 8},
                            phase::narrowType(*this));
  if (phase::contentsOf(getMatrix()) != expected)
    return emitOpError() << "expects a matrix of " << expected;
  return success();
}

int64_t tile::shrinkageOf(int64_t rows, int64_t columns) {
  return llvm::Log2_64_Ceil(std::max<int64_t>({rows, columns, 16})) - 4;
}

bool tile::isExact(Operation *access) {
  phase::TensorOp tensor = phase::tensorOf(access->getOperand(0));
  if (phase::narrowType(access).isF32() || tensor->hasAttr(phase::exact))
    return true;
  return isa<phase::SinkType>(access->getOperand(0).getType()) &&
         llvm::any_of(tensor->getBlock()->getOps<phase::TensorOp>(),
                      [&](phase::TensorOp other) {
                        return other->hasAttr(phase::exact) &&
                               other.getGradient() == tensor.getSymName();
                      });
}

Value tile::createInverse(OpBuilder &builder, Location loc, Value unit) {
  Value bits =
      builder.createOrFold<arith::BitcastOp>(loc, builder.getI32Type(), unit);
  bits = builder.createOrFold<arith::SubIOp>(
      loc, phase::createIndex(builder, loc, 254 << 23), bits);
  return builder.createOrFold<arith::BitcastOp>(loc, unit.getType(), bits);
}
