// Builders and verifiers of loops, custom rules and derivatives.

#include "phasec/Dialect/Phase/Ops.h"
#include "phasec/Dialect/Phase/Transforms.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;

void YieldOp::build(OpBuilder &, OperationState &) {}

static SmallVector<Type> mapResults(Block &body, int64_t bound,
                                    size_t numStacked) {
  SmallVector<Type> types(body.back().getOperandTypes());
  for (Type &type : MutableArrayRef(types).take_front(numStacked))
    type = stackedType(type, bound);
  return types;
}

static SmallVector<Type> scanResults(Block &body, int64_t bound) {
  SmallVector<Type> types(body.back().getOperandTypes());
  for (Type &type : llvm::drop_begin(types, body.getNumArguments() - 1))
    type = stackedType(type, bound);
  types.push_back(body.getArgument(0).getType());
  return types;
}

MapOp phase::createMap(OpBuilder &builder, Location loc, Value count,
                       int64_t bound, size_t numStacked,
                       std::unique_ptr<Block> body) {
  auto map = MapOp::create(builder, loc, mapResults(*body, bound, numStacked),
                           count, bound, numStacked);
  map.getRegion().push_back(body.release());
  return map;
}

ScanOp phase::createScan(OpBuilder &builder, Location loc, Value count,
                         int64_t bound, ValueRange inits, bool reverse,
                         std::unique_ptr<Block> body) {
  auto scan = ScanOp::create(builder, loc, scanResults(*body, bound), count,
                             inits, bound, reverse);
  scan.getRegion().push_back(body.release());
  return scan;
}

static LogicalResult expectTypes(Operation *op, StringRef what,
                                 TypeRange actual, TypeRange expected) {
  if (actual == expected)
    return success();
  return op->emitOpError() << "expects " << what << " of (" << expected
                           << "), not (" << actual << ")";
}

bool MapOp::runsInFull() {
  return getConstantIntValue(getCount()) == int64_t(getBound());
}

LogicalResult MapOp::verifyRegions() {
  if (failed(expectTypes(*this, "arguments", getBody()->getArgumentTypes(),
                         getCount().getType())))
    return failure();
  if (getNumStacked() > getYield()->getNumOperands())
    return emitOpError("stacks more values than it yields");
  return expectTypes(*this, "results", getResultTypes(),
                     mapResults(*getBody(), getBound(), getNumStacked()));
}

/// Whether an op writes anything other than messages.
static bool writesValues(Operation &op) {
  return op
      .walk([](Operation *inner) {
        auto write = dyn_cast<ScatterOp>(inner);
        bool writes = write ? write.getCombine() != Combine::Append
                            : isa<OuterAddOp>(inner);
        return writes ? WalkResult::interrupt() : WalkResult::advance();
      })
      .wasInterrupted();
}

LogicalResult ScanOp::verifyRegions() {
  if (failed(expectTypes(*this, "arguments", getBody()->getArgumentTypes(),
                         getOperandTypes())) ||
      failed(expectTypes(
          *this, "carried values",
          TypeRange(getYield()->getOperands()).take_front(getInits().size()),
          getInits().getTypes())))
    return failure();
  bool isUnscheduled = (*this)->getParentOfType<KernelOp>(), wrote = false;
  for (Operation &op : *getBody()) {
    if (!isa<GuardOp>(op))
      wrote |= isUnscheduled && writesValues(op);
    else if (wrote || getReverse())
      return op.emitOpError("cannot follow a write or be in a reverse scan");
  }
  return expectTypes(*this, "results", getResultTypes(),
                     scanResults(*getBody(), getBound()));
}

/// A guard keeps its place in the body, but is no effect of the scan.
void ScanOp::getEffects(
    SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  for (Operation &op : *getBody())
    if (!isa<GuardOp>(op) && !isMemoryEffectFree(&op)) {
      effects.emplace_back(MemoryEffects::Write::get());
      return;
    }
}

LogicalResult CustomOp::verifyRegions() {
  SmallVector<Type> arguments(getOperandTypes());
  llvm::append_range(arguments,
                     llvm::make_filter_range(getOperandTypes(), isFloat));
  auto tangents = llvm::filter_to_vector(getResultTypes(), isFloat);
  Block &primal = getPrimal().front(), &tangent = getTangent().front();
  return success(
      succeeded(expectTypes(*this, "primal arguments",
                            primal.getArgumentTypes(), getOperandTypes())) &&
      succeeded(expectTypes(*this, "primal results",
                            primal.back().getOperandTypes(),
                            getResultTypes())) &&
      succeeded(expectTypes(*this, "tangent arguments",
                            tangent.getArgumentTypes(), arguments)) &&
      succeeded(expectTypes(*this, "tangent results",
                            tangent.back().getOperandTypes(), tangents)));
}

/// The results are what the region yields, and then `derivatives`.
static LogicalResult verifyTransform(Operation *op, TypeRange inputs,
                                     TypeRange derivatives) {
  if (!llvm::all_of(inputs, isFloat) || !llvm::all_of(derivatives, isFloat))
    return op->emitOpError("differentiates only floats");
  Block &body = op->getRegion(0).front();
  SmallVector<Type> results(body.back().getOperandTypes());
  llvm::append_range(results, derivatives);
  return success(
      succeeded(
          expectTypes(op, "arguments", body.getArgumentTypes(), inputs)) &&
      succeeded(expectTypes(op, "results", op->getResultTypes(), results)));
}

LogicalResult JvpOp::verifyRegions() {
  if (failed(
          expectTypes(*this, "directions",
                      getOperands().drop_front(getInputs().size()).getTypes(),
                      getInputs().getTypes())))
    return failure();
  return verifyTransform(*this, getInputs().getTypes(),
                         getBody()->back().getOperandTypes());
}

LogicalResult GradOp::verifyRegions() {
  Operation &yield = getBody()->back();
  if (!yield.getNumOperands() || !yield.getOperand(0).getType().isF32())
    return emitOpError("must yield an f32 first");
  return verifyTransform(*this, getOperandTypes(), getOperandTypes());
}
