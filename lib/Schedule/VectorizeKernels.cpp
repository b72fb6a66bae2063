// vectorize-kernels: gives each item of a large elementwise kernel four
// neighbouring elements. With one, a GPU has too few bytes in flight to keep
// its memory busy.

#include "phasec/Schedule/Passes.h"

#include "Flatten/SlotBuilder.h"
#include "RayLoops.h"
#include "phasec/Dialect/Phase/Simplify.h"
#include "phasec/Dialect/Tile/Ops.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetOperations.h"

namespace phasec::schedule {
#define GEN_PASS_DEF_VECTORIZEKERNELS
#include "Plan/SchedulePasses.h.inc"
} // namespace phasec::schedule

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;
using namespace phasec::schedule;

static constexpr int64_t elementsInVector = 4;
/// Fewer items would no longer fill a GPU.
static constexpr int64_t fewestVectorized = 1 << 20;
/// A longer kernel does not wait for memory.
static constexpr int64_t mostVectorizedOps = 300;

/// Whether a count is known to end where a vector does.
static bool endsVector(Value count) {
  if (auto larger = count.getDefiningOp<arith::MaxSIOp>())
    return llvm::all_of(larger->getOperands(), endsVector);
  if (auto choice = count.getDefiningOp<arith::SelectOp>())
    return endsVector(choice.getTrueValue()) &&
           endsVector(choice.getFalseValue());
  std::optional<int64_t> known = getConstantIntValue(count);
  return known && *known % elementsInVector == 0;
}

/// The condition of an index that is the item's number, or else out of range.
static Value conditionOfItem(Value index, KernelOp kernel) {
  auto choice = index.getDefiningOp<arith::SelectOp>();
  return choice && choice.getTrueValue() == kernel.getItem() &&
                 getConstantIntValue(choice.getFalseValue()) == -1
             ? choice.getCondition()
             : Value();
}

/// Whether it reads or sets the element of the item's number. A read may do so
/// under a condition.
static bool touchesOwnElement(Operation *op, KernelOp kernel) {
  ValueRange indices;
  if (auto read = dyn_cast<GatherOp>(op))
    indices = read.getIndices();
  else if (auto write = dyn_cast<ScatterOp>(op);
           write && write.getCombine() == Combine::Set)
    indices = write.getIndices();
  if (indices.size() != 1 ||
      (indices[0] != kernel.getItem() &&
       !(isa<GatherOp>(op) && conditionOfItem(indices[0], kernel))))
    return false;
  RankedTensorType contents = contentsOf(op->getOperand(0));
  return contents.getRank() == 1 && contents.hasStaticShape() &&
         contents.getDimSize(0) % elementsInVector == 0 &&
         sizeOf(contents) == sizeOf(tensorOf(op->getOperand(0)).getType()) &&
         !contents.getElementType().isInteger(1);
}

/// Whether it tests the item against a count, or finds the item's row, and so
/// gives the same for a whole vector.
static bool roundsItem(Operation *op, KernelOp kernel) {
  auto test = dyn_cast<arith::CmpIOp>(op);
  return (test ? test.getPredicate() == arith::CmpIPredicate::ult
               : isa<arith::DivUIOp>(op)) &&
         op->getOperand(0) == kernel.getItem() && endsVector(op->getOperand(1));
}

/// Whether it is the index of reads under a condition, and nothing else.
static bool picksOwnElement(Operation *op, KernelOp kernel) {
  return op->getNumResults() == 1 &&
         conditionOfItem(op->getResult(0), kernel) &&
         llvm::all_of(op->getUsers(), [&](Operation *user) {
           return isa<GatherOp>(user) && touchesOwnElement(user, kernel);
         });
}

/// The values that differ between the elements of a vector. Nothing unless the
/// kernel is short scalar code that touches only its own elements, and those
/// that a whole vector shares.
static std::optional<DenseSet<Value>> findVarying(KernelOp kernel) {
  DenseSet<Value> varying;
  auto varies = [&](Value value) { return varying.contains(value); };
  DenseSet<TensorOp> set, shared;
  auto admit = [&](Operation *op) {
    if (touchesOwnElement(op, kernel)) {
      varying.insert_range(op->getResults());
      if (isa<ScatterOp>(op))
        set.insert(tensorOf(op->getOperand(0)));
      return true;
    }
    if (roundsItem(op, kernel) || picksOwnElement(op, kernel))
      return llvm::none_of(op->getOperands(), varies);
    if (llvm::is_contained(op->getOperands(), kernel.getItem()) ||
        llvm::any_of(op->getOperandTypes(), llvm::IsaPred<ShapedType>))
      return false;
    if (auto read = dyn_cast<GatherOp>(op)) {
      shared.insert(tensorOf(read.getTable()));
      return llvm::none_of(read.getIndices(), varies);
    }
    if (auto write = dyn_cast<ScatterOp>(op)) {
      shared.insert(tensorOf(write.getSink()));
      return llvm::none_of(write.getIndices(), varies);
    }
    if (!isa<scf::IfOp>(op) && (op->getNumRegions() || !isMemoryEffectFree(op)))
      return false;
    if (isa<scf::IfOp>(op) || llvm::any_of(op->getOperands(), varies))
      varying.insert_range(op->getResults());
    return isa<scf::IfOp, scf::YieldOp>(op) ||
           llvm::none_of(op->getOperands(), varies) ||
           op->hasTrait<OpTrait::Elementwise>() ||
           (isa<tile::ScaleOp>(op) && !varies(op->getOperand(1)));
  };
  int64_t ops = 0;
  bool admitted = true;
  kernel.getBody()->walk([&](Operation *op) {
    admitted = admitted && ++ops <= mostVectorizedOps && admit(op);
  });
  if (!admitted || set.empty() || llvm::set_intersects(set, shared))
    return std::nullopt;
  return varying;
}

namespace {

/// Writes a kernel's body anew, on arrays, and with masks for its branches.
class Vectorizer {
public:
  Vectorizer(KernelOp kernel, DenseSet<Value> varying)
      : kernel(kernel), builder(kernel.getLoc(), kernel.getContext()),
        varying(std::move(varying)) {}

  void run() {
    Block &old = *kernel.getBody();
    item = builder
               .createBlock(&kernel.getBodyRegion(), {}, builder.getI32Type(),
                            kernel.getLoc())
               ->getArgument(0);
    builder.setInsertionPoint(YieldOp::create(builder));
    mapping.map(old.getArgument(0), builder.multiply(item, elementsInVector));
    copy(old, arith::ConstantIntOp::create(builder, 1, 1));
    writeAll();
    old.erase();
  }

private:
  /// A mask is one condition if it is the same for all elements.
  struct Write {
    Value mask, value;
  };

  static bool isVector(Value value) { return isa<ShapedType>(value.getType()); }

  Value widen(Value value) {
    if (isVector(value))
      return value;
    return SplatOp::create(
        builder, stackedType(value.getType(), elementsInVector), value);
  }

  template <typename Op>
  Value combine(Value a, Value b) {
    if (isVector(a) || isVector(b))
      return Op::create(builder, widen(a), widen(b));
    return Op::create(builder, a, b);
  }

  Value choose(Value mask, Value a, Value b) {
    return arith::SelectOp::create(builder, widen(mask), widen(a), widen(b));
  }

  Value elementOf(Value value, int64_t at) {
    return isVector(value)
               ? ExtractOp::create(builder, value, builder.index(at))
               : value;
  }

  Value anyOf(Value mask) {
    Value any = elementOf(mask, 0);
    for (int64_t at = 1; at < elementsInVector && isVector(mask); ++at)
      any = combine<arith::OrIOp>(any, elementOf(mask, at));
    return any;
  }

  static RankedTensorType viewOf(TensorOp tensor, Value like) {
    return RankedTensorType::get(
        {sizeOf(tensor.getType()) / elementsInVector, elementsInVector},
        getElementTypeOrSelf(like));
  }

  Value read(TensorOp tensor, Value like, Value condition = {}) {
    auto type = TableType::get(builder.getContext(), viewOf(tensor, like));
    Value index = item;
    if (condition)
      index = arith::SelectOp::create(builder, mapping.lookup(condition), item,
                                      builder.index(-1));
    return GatherOp::create(
        builder, TableOp::create(builder, type, tensor.getSymName()), index);
  }

  void copyBranch(scf::IfOp branch, Value mask) {
    Value test = mapping.lookup(branch.getCondition());
    copy(*branch.thenBlock(), combine<arith::AndIOp>(mask, test));
    if (!branch.elseBlock())
      return;
    Value failed = combine<arith::XOrIOp>(
        test, arith::ConstantIntOp::create(builder, 1, 1));
    copy(*branch.elseBlock(), combine<arith::AndIOp>(mask, failed));
    for (auto [result, taken, other] :
         llvm::zip_equal(branch.getResults(), branch.thenYield().getResults(),
                         branch.elseYield().getResults()))
      mapping.map(result,
                  choose(test, mapping.lookup(taken), mapping.lookup(other)));
  }

  void copyWrite(ScatterOp op, Value mask) {
    Write write{mask, mapping.lookup(op.getValue())};
    if (!touchesOwnElement(op, kernel))
      return fixedWrites.push_back({op, write});
    auto [earlier, isFirst] = ownWrites.insert({tensorOf(op.getSink()), write});
    if (!isFirst)
      earlier->second = {combine<arith::OrIOp>(earlier->second.mask, mask),
                         choose(mask, write.value, earlier->second.value)};
  }

  void copyArithmetic(Operation &op) {
    IRMapping wide;
    for (OpOperand &operand : op.getOpOperands()) {
      Value value = mapping.lookup(operand.get());
      bool isUnit = isa<tile::ScaleOp>(op) && operand.getOperandNumber() == 1;
      wide.map(operand.get(), isUnit ? value : widen(value));
    }
    for (auto [old, result] : llvm::zip_equal(
             op.getResults(), builder.clone(op, wide)->getResults())) {
      result.setType(stackedType(result.getType(), elementsInVector));
      mapping.map(old, result);
    }
  }

  void copy(Block &block, Value mask) {
    for (Operation &op : block.without_terminator()) {
      builder.setLoc(op.getLoc());
      if (auto branch = dyn_cast<scf::IfOp>(op))
        copyBranch(branch, mask);
      else if (auto write = dyn_cast<ScatterOp>(op))
        copyWrite(write, mask);
      else if (touchesOwnElement(&op, kernel))
        mapping.map(op.getResult(0),
                    read(tensorOf(op.getOperand(0)), op.getResult(0),
                         conditionOfItem(op.getOperand(1), kernel)));
      else if (varying.contains(op.getResult(0)))
        copyArithmetic(op);
      else
        builder.clone(op, mapping);
    }
  }

  /// Leaves outside a branch only what its condition needs, and what is the
  /// same for all items. A sparse update then reads little but its gradient.
  void moveIntoBranch(Value condition) {
    Block *body = builder.getInsertionBlock();
    builder.enterIf(condition);
    Block *taken = builder.getInsertionBlock();
    auto staysOutside = [&](Operation *op) { return op->getBlock() == body; };
    for (Operation &op : llvm::make_early_inc_range(llvm::reverse(*body)))
      if (llvm::any_of(op.getResults(), isVector) &&
          llvm::none_of(op.getUsers(), staysOutside))
        op.moveBefore(taken, taken->begin());
  }

  void writeAll() {
    Value any = arith::ConstantIntOp::create(builder, 0, 1);
    for (const Write &write : llvm::make_second_range(fixedWrites))
      any = combine<arith::OrIOp>(any, write.mask);
    for (auto &[tensor, write] : ownWrites) {
      any = combine<arith::OrIOp>(any, write.mask);
      // An element that is not set is written back as it was.
      write.value = isVector(write.mask) ? choose(write.mask, write.value,
                                                  read(tensor, write.value))
                                         : widen(write.value);
    }
    moveIntoBranch(anyOf(any));
    for (auto &[tensor, write] : ownWrites) {
      OpBuilder::InsertionGuard guard(builder);
      auto type =
          SinkType::get(builder.getContext(), viewOf(tensor, write.value));
      builder.enterIf(anyOf(write.mask));
      ScatterOp::create(builder, Combine::Set,
                        SinkOp::create(builder, type, tensor.getSymName()),
                        item, write.value);
    }
    for (auto &[op, write] : fixedWrites)
      for (int64_t at = 0; at < elementsInVector; ++at) {
        OpBuilder::InsertionGuard guard(builder);
        builder.enterIf(elementOf(write.mask, at));
        Value value = elementOf(write.value, at);
        cast<ScatterOp>(builder.clone(*op, mapping))
            .getValueMutable()
            .assign(value);
      }
  }

  KernelOp kernel;
  SlotBuilder builder;
  DenseSet<Value> varying;
  Value item;
  IRMapping mapping;
  llvm::MapVector<TensorOp, Write> ownWrites;
  SmallVector<std::pair<ScatterOp, Write>> fixedWrites;
};

struct VectorizeKernelsPass
    : schedule::impl::VectorizeKernelsBase<VectorizeKernelsPass> {
  void runOnOperation() override {
    // A check names the item that it fails in.
    if (getOperation()->hasAttr(checkedName))
      return;
    for (KernelOp kernel : getOperation().getOps<KernelOp>()) {
      int64_t items = kernel.getMaxItems().value_or(0);
      if (items < fewestVectorized || items % elementsInVector ||
          kernel.getReport() || partitionOf(kernel))
        continue;
      Operation *yield = kernel.getCount().front().getTerminator();
      std::optional<DenseSet<Value>> varying = findVarying(kernel);
      if (!varying || !endsVector(yield->getOperand(0)))
        continue;
      SlotBuilder counter(kernel.getLoc(), yield);
      yield->setOperand(0,
                        counter.divide(yield->getOperand(0), elementsInVector));
      kernel.setMaxItems(items / elementsInVector);
      Vectorizer(kernel, std::move(*varying)).run();
      simplify(kernel);
    }
  }
};

} // namespace
