// Registers the simt dialect, and verifies its ops.

#include "phasec/Dialect/Simt/Ops.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::simt;

/// The type that all of some operands have.
static ParseResult parseOneType(OpAsmParser &parser,
                                ArrayRef<OpAsmParser::UnresolvedOperand> values,
                                SmallVectorImpl<Type> &types) {
  Type type;
  if (parser.parseType(type))
    return failure();
  types.assign(values.size(), type);
  return success();
}

static void printOneType(OpAsmPrinter &printer, Operation *, ValueRange,
                         TypeRange types) {
  printer << types.front();
}

/// Such as `8 x f32`.
static ParseResult parseRepeated(OpAsmParser &parser,
                                 SmallVectorImpl<Type> &types) {
  uint16_t count = 0;
  Type type;
  if (parser.parseInteger(count) || parser.parseKeyword("x") ||
      parser.parseType(type))
    return failure();
  types.assign(count, type);
  return success();
}

static void printRepeated(OpAsmPrinter &printer, Operation *, TypeRange types) {
  printer << types.size() << " x " << types.front();
}

#include "Simt/Dialect.cpp.inc"
#include "Simt/Kinds.cpp.inc"

#define GET_OP_CLASSES
#include "Simt/Ops.cpp.inc"

void SimtDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "Simt/Ops.cpp.inc"
      >();
}

bool simt::isBf16(Value pair) { return !getElementTypeOrSelf(pair).isF16(); }

SmallVector<Operation *> simt::collectOps(Operation *root) {
  Dialect *dialect = root->getContext()->getLoadedDialect<SimtDialect>();
  SmallVector<Operation *> ops;
  root->walk([&](Operation *op) {
    if (dialect && op->getDialect() == dialect)
      ops.push_back(op);
  });
  return ops;
}

static LogicalResult verifyOneType(Operation *op, ValueRange pairs) {
  if (!llvm::all_equal(pairs.getTypes()))
    return op->emitOpError("mixes pairs of f16 and of bf16");
  return success();
}

LogicalResult ReduceOp::verify() {
  if (getKind() == ReduceKind::UMax && getType().isF32())
    return emitOpError("has no unsigned maximum of floats");
  return success();
}

LogicalResult AtomicAddOp::verify() {
  if (!llvm::is_contained({1U, 2U, 4U}, getValues().size()))
    return emitOpError("needs 1, 2 or 4 floats");
  return success();
}

LogicalResult StoreMatrixOp::verify() {
  if (getBlocks().size() != 4)
    return emitOpError("needs four blocks");
  return verifyOneType(*this, getBlocks());
}

LogicalResult MmaOp::verify() {
  if (getDepth() != 8 && getDepth() != 16)
    return emitOpError("needs one or two blocks on the right");
  if (getA().size() != 2 * getB().size())
    return emitOpError(
        "needs twice as many blocks on the left as on the right");
  if (getSums().size() != 4)
    return emitOpError("needs four sums");
  return verifyOneType(*this, getOperands().drop_back(4));
}

LogicalResult GroupMmaOp::verify() {
  if (getA().empty() || getA().size() % 4)
    return emitOpError("needs four blocks for each sixteen inputs");
  if (getNumResults() % 4 || getTiles() < 1 || getTiles() > 32)
    return emitOpError("needs four results for each of 1 to 32 tiles");
  if (!getSums().empty() && getSums().size() != getNumResults())
    return emitOpError("needs a sum for each result, or none");
  for (uint32_t bytes : {getAlongInputs(), getAlongOutputs()})
    if (bytes % 16 || bytes >= 1 << 18)
      return emitOpError(
          "needs distances that are multiples of 16 bytes, below 256 KiB");
  if (getAsync() &&
      !llvm::all_of((*this)->getUsers(), llvm::IsaPred<AwaitMmaOp>))
    return emitOpError("must be awaited before its results are used");
  return verifyOneType(*this, getA());
}

LogicalResult AwaitMmaOp::verify() {
  auto product =
      getSums().empty() ? nullptr : getSums()[0].getDefiningOp<GroupMmaOp>();
  if (!product || !product.getAsync() ||
      !llvm::equal(getSums(), product.getResults()) ||
      getNumResults() != getSums().size())
    return emitOpError("needs all the results of one async product");
  return success();
}
