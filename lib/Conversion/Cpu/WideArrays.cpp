// Wide arrays on their way to a product, a tensor, a sum or the stack. The
// elementwise ops that make one become a single loop over what is already in
// memory, so the size of the code does not grow with a layer's width.

#include "CpuEmitter.h"

#include "llvm/Support/SaveAndRestore.h"

#include <numeric>

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;

/// A narrower array is better off in registers.
static constexpr int64_t leastWide = 16;
/// The elements of an iteration: as many as one run holds.
static constexpr int64_t mostInGroup = 4;

static bool keepsElements(Operation *op) {
  return isa<phase::ReshapeOp, arith::TruncFOp, arith::ExtFOp>(op);
}

static bool continuesExpression(Operation *op) {
  return op->hasTrait<OpTrait::Elementwise>() || keepsElements(op) ||
         isa<phase::SplatOp>(op);
}

/// Gives the elementwise ops of the current block that lead to `source`, in
/// order, and the values that they start from.
void CpuEmitter::findExpression(Value source, SetVector<Operation *> &ops,
                                llvm::MapVector<Value, LazyValue> &leaves) {
  Operation *op = source.getDefiningOp();
  if (leaves.contains(source) || ops.contains(op))
    return;
  LazyValue array = held(source);
  if (auto found = staged.find(array.get()); found != staged.end())
    array = view(found->second.local);
  if (array->window || array->size == 1 || !op || op->getBlock() != current ||
      !continuesExpression(op)) {
    leaves[source] = array;
    return;
  }
  for (Value operand : op->getOperands())
    findExpression(operand, ops, leaves);
  ops.insert(op);
}

void CpuEmitter::forEachGroup(Value source, int64_t start, Visitor visit) {
  LazyValue whole = held(source);
  if (auto concat = source.getDefiningOp<phase::ConcatOp>();
      concat && concat->getBlock() == current) {
    for (Value part : concat->getOperands()) {
      forEachGroup(part, start, visit);
      start += phase::sizeOf(part.getType());
    }
    return;
  }

  SetVector<Operation *> ops;
  llvm::MapVector<Value, LazyValue> leaves;
  if (whole->size >= leastWide)
    findExpression(source, ops, leaves);
  int64_t group = std::gcd(std::gcd(whole->size, start), mostInGroup);
  bool computes = !llvm::all_of(ops, keepsElements);
  if (!computes && (leaves.empty() || !leaves.front().second->window)) {
    for (int64_t first = 0; first < whole->size; first += group)
      visit(code.i32(start + first), part(whole, first, group)->elements());
    return;
  }

  // What is first made inside the loop could not be used after it.
  for (auto &[leaf, array] : leaves)
    if (array->size == 1)
      array = Array::of(array->at(0));
    else if (!array->window)
      array = spill(array);
  code.forRange(whole->size / group, [&](Value index) {
    Value first = code.mul(index, group);
    DenseMap<Value, SmallVector<Value>> groups;
    for (auto &[leaf, array] : leaves)
      groups[leaf] =
          array->size == 1
              ? SmallVector<Value>(group, array->at(0))
              : array->window(first, group, group, code.boolean(true))
                    ->elements();
    for (Operation *op : ops) {
      SmallVector<Value> results;
      for (int64_t at = 0; at < group; ++at) {
        auto operands = llvm::map_to_vector(
            op->getOperands(), [&](Value each) { return groups[each][at]; });
        bool copies = keepsElements(op) || isa<phase::SplatOp>(op);
        results.push_back(copies ? operands[0] : apply(op, operands));
      }
      groups[op->getResult(0)] = std::move(results);
    }
    visit(code.add(first, start), groups[source]);
  });
}

Local CpuEmitter::stage(Value source) {
  LazyValue array = held(source);
  if (auto found = staged.find(array.get());
      found != staged.end() && found->second.mask == mask)
    return found->second.local;
  Type f32 = code.builder.getF32Type();
  Local local{
      code.allocate(code.perItem(f32), llvm::alignTo(array->size, width)), f32,
      array->size};
  forEachGroup(source, 0, [&](Value first, ArrayRef<Value> elements) {
    for (auto [at, element] : llvm::enumerate(elements))
      code.store(
          code.broadcast(code.orZero(mask, element)),
          code.advance(local.pointer, code.perItem(f32), code.add(first, at)));
  });
  staged[array.get()] = {array, local, mask};
  return local;
}

static bool isLong(Value array) {
  return phase::isFloat(array.getType()) &&
         phase::sizeOf(array.getType()) >= Emitter::longArray;
}

bool CpuEmitter::emitLongSum(Operation *op) {
  if (!isa<phase::SumOp>(op) || !isLong(op->getOperand(0)))
    return false;
  // Several sums hide the latency of an add.
  Type vector = code.perItem(code.builder.getF32Type());
  SmallVector<Value> sums;
  for (int64_t at = 0; at < mostInGroup; ++at)
    sums.push_back(code.variable(code.zero(vector)));
  forEachGroup(op->getOperand(0), 0, [&](Value, ArrayRef<Value> elements) {
    for (auto [sum, element] : llvm::zip(sums, elements))
      code.store(code.add(code.load(vector, sum), element), sum);
  });
  Value total = code.load(vector, sums[0]);
  for (Value sum : llvm::drop_begin(sums))
    total = code.add(total, code.load(vector, sum));
  bind(op->getResult(0), Array::of(total));
  return true;
}

void CpuEmitter::stageIfNeededWhole(Operation *op) {
  bool joins = isa<phase::ConcatOp>(op);
  if (!(joins || continuesExpression(op)) || !isLong(op->getResult(0)) ||
      held(op->getResult(0))->window)
    return;
  if (llvm::all_of(op->getUsers(), [&](Operation *user) {
        return user->getBlock() == op->getBlock() &&
               (isa<phase::LinearOp, phase::OuterAddOp, phase::ScatterOp,
                    phase::SumOp, phase::ConcatOp>(user) ||
                (!joins && continuesExpression(user)));
      }))
    return;
  Local local = stage(op->getResult(0));
  LazyValue array = view(local);
  staged[array.get()] = {array, local, mask};
  bind(op->getResult(0), array);
}

void CpuEmitter::scatter(phase::ScatterOp op, const Address &place,
                         LazyValue value) {
  if (value->size < leastWide)
    return Emitter::scatter(op, place, value);
  llvm::SaveAndRestore own(adds, {});
  forEachGroup(op.getValue(), 0, [&](Value first, ArrayRef<Value> elements) {
    auto stored = llvm::map_to_vector(
        elements, [&](Value each) { return toStorage(each, place.storage); });
    int64_t length = runLength(place, stored.size());
    for (size_t at = 0; at < stored.size(); at += length)
      write(runAt(place, code.add(first, at), length),
            ArrayRef(stored).slice(at, length), op.getCombine());
    flushAdds();
  });
}
