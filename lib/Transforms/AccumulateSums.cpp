// accumulate-sums: adds the terms of a large sum to memory, one by one.

#include "phasec/Transforms/Passes.h"

#include "phasec/Dialect/Plan/Ops.h"
#include "phasec/Dialect/Tile/Ops.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/Matchers.h"

namespace phasec::transforms {
#define GEN_PASS_DEF_ACCUMULATESUMSPASS
#include "Tile/TransformsPasses.h.inc"
} // namespace phasec::transforms

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;

/// A thread can sum so many elements in its registers.
static constexpr int64_t largestInRegisters = 128;

static bool isLargeTable(Type type) {
  return shapeOf(type).size() > 1 && sizeOf(type) > largestInRegisters &&
         cast<ShapedType>(type).getElementType().isF32();
}

namespace {

/// A write, without the loop over its rows that a large array's has.
struct WholeWrite {
  static std::optional<WholeWrite> of(Operation *op) {
    if (auto write = dyn_cast<ScatterOp>(op))
      return WholeWrite{op, write, write.getValue(), write.getIndices()};
    auto map = dyn_cast<MapOp>(op);
    if (!map || map.getNumResults() || !map.runsInFull() ||
        !llvm::hasNItems(*map.getBody(), 3))
      return std::nullopt;
    auto write = dyn_cast<ScatterOp>(map.getYield()->getPrevNode());
    auto row = write ? write.getValue().getDefiningOp<ExtractOp>() : nullptr;
    if (!row || row.getIndex() != map.getIndex() ||
        write.getIndices().empty() ||
        write.getIndices().back() != map.getIndex() ||
        std::cmp_not_equal(shapeOf(row.getArray().getType())[0],
                           map.getBound()))
      return std::nullopt;
    return WholeWrite{op, write, row.getArray(),
                      write.getIndices().drop_back()};
  }

  bool setsOwnRow() {
    return write.getCombine() == Combine::Set &&
           tensorOf(write.getSink()).getRole() == Role::Scratch &&
           llvm::equal(indices, op->getBlock()->getArguments()) &&
           isa<tile::KernelOp>(op->getParentOp());
  }

  Operation *op;
  ScatterOp write;
  Value value;
  ValueRange indices;
};

/// Takes one add apart.
class TermWriter {
public:
  explicit TermWriter(Value sink) : sink(sink) {}

  /// Adds `value` from row `first` on, at the latest before `end`.
  void add(Value value, SmallVector<Value> indices, Operation *end,
           int64_t first = 0) {
    Operation *op = value.getDefiningOp();
    if (matchPattern(value, m_AnyZeroFloat()))
      return;
    if (op && op->getBlock() == end->getBlock() &&
        isa<ShapedType>(value.getType()) &&
        takeApart(op, value, indices, first))
      return;
    ImplicitLocOpBuilder builder(value.getLoc(), end);
    auto write = [&](Value term, ValueRange at) {
      Operation *own = builder.clone(*sink.getDefiningOp());
      ScatterOp::create(builder, Combine::Add, own->getResult(0), at, term);
    };
    if (value.getType() == rowType(contentsOf(sink), indices.size()))
      return write(value, indices);
    for (int64_t row = 0; row < shapeOf(value.getType())[0]; ++row)
      write(ExtractOp::create(builder, value,
                              createIndex(builder, value.getLoc(), row)),
            extended(indices, first + row, end));
  }

private:
  static SmallVector<Value> extended(SmallVector<Value> indices, int64_t row,
                                     Operation *user) {
    auto builder = OpBuilder::atBlockBegin(
        user->getParentOfType<tile::KernelOp>().getBody());
    indices.push_back(createIndex(builder, user->getLoc(), row));
    return indices;
  }

  /// Whether the op's operands have been added in place of its result.
  bool takeApart(Operation *op, Value value, SmallVector<Value> indices,
                 int64_t first) {
    DominanceInfo dominance;
    if (llvm::any_of(indices, [&](Value index) {
          return !dominance.properlyDominates(index, op);
        }))
      return false;
    if (isa<arith::AddFOp, ConcatOp>(op) &&
        shapeOf(value.getType()).size() > 1) {
      for (Value part : op->getOperands()) {
        add(part, indices, op, first);
        first += isa<ConcatOp>(op) ? shapeOf(part.getType())[0] : 0;
      }
      return true;
    }
    if (isa<StackOp>(op) && shapeOf(value.getType()).size() > 1) {
      for (Value row : op->getOperands())
        add(row, extended(indices, first++, op), op);
      return true;
    }
    if (value.getType() != rowType(contentsOf(sink), indices.size()))
      return false;
    if (auto insert = dyn_cast<InsertOp>(op);
        insert && matchPattern(insert.getArray(), m_AnyZeroFloat())) {
      indices.push_back(insert.getIndex());
      add(insert.getValue(), indices, op);
      return true;
    }
    if (auto row = dyn_cast<ExtractOp>(op))
      return takeRowsApart(row, indices);
    auto map = dyn_cast<MapOp>(op);
    if (!map)
      return false;
    size_t number = cast<OpResult>(value).getResultNumber();
    if (number < map.getNumStacked())
      indices.push_back(map.getIndex());
    add(map.getYield()->getOperand(number), indices, map.getYield());
    return true;
  }

  /// A loop that adds each row of an array in its place adds the array.
  bool takeRowsApart(ExtractOp row, ArrayRef<Value> indices) {
    auto map = dyn_cast<MapOp>(row->getParentOp());
    if (!map || !map.runsInFull() || row.getIndex() != map.getIndex() ||
        indices.empty() || indices.back() != map.getIndex() ||
        row.getArray().getType() !=
            stackedType(row.getType(), map.getBound()) ||
        row.getArray().getParentBlock() != map->getBlock() ||
        llvm::any_of(indices.drop_back(), [&](Value index) {
          return index.getParentBlock() == map.getBody();
        }))
      return false;
    add(row.getArray(), SmallVector<Value>(indices.drop_back()), map);
    return true;
  }

  Value sink;
};

class SumAccumulator {
public:
  explicit SumAccumulator(ModuleOp module) : module(module) {}

  void run() {
    for (auto kernel : llvm::to_vector(module.getOps<tile::KernelOp>()))
      moveSumToSamples(kernel);
  }

private:
  /// The scratch whose rows a launch sums, and how many for each item, if that
  /// is all that it does.
  static std::pair<TensorOp, int64_t> findSummedRows(tile::KernelOp kernel,
                                                     WholeWrite &total) {
    auto map = total.value.getDefiningOp<MapOp>();
    if (!total.setsOwnRow() || !isLargeTable(total.value.getType()) || !map ||
        map.getNumStacked() || map.getNumResults() > 1 || !map.runsInFull())
      return {};
    auto read = map.getYield()->getOperand(0).getDefiningOp<GatherOp>();
    APInt count;
    auto rowOfSample = m_Op<arith::AddIOp>(
        m_Op<arith::MulIOp>(matchers::m_Val(kernel.getIndex()),
                            m_ConstantInt(&count)),
        matchers::m_Val(map.getIndex()));
    if (!read || read.getIndices().size() != 1 ||
        !matchPattern(read.getIndices()[0], rowOfSample) ||
        count != map.getBound())
      return {};
    return {tensorOf(read.getTable()), map.getBound()};
  }

  /// The one write of a tensor, if it has one reader besides.
  std::optional<WholeWrite> findOnlyWrite(TensorOp tensor) {
    auto uses = SymbolTable::getSymbolUses(tensor, module);
    if (llvm::size(*uses) != 2)
      return std::nullopt;
    for (SymbolTable::SymbolUse use : *uses)
      if (auto sink = dyn_cast<SinkOp>(use.getUser());
          sink && sink->hasOneUse())
        return WholeWrite::of(
            sink->getParentOfType<tile::KernelOp>()
                .getBody()
                ->findAncestorOpInBlock(**sink->user_begin()));
    return std::nullopt;
  }

  plan::LaunchOp findOnlyLaunch(tile::KernelOp kernel) {
    auto uses = SymbolTable::getSymbolUses(kernel, module);
    return llvm::hasSingleElement(*uses)
               ? cast<plan::LaunchOp>(uses->begin()->getUser())
               : nullptr;
  }

  void moveSumToSamples(tile::KernelOp kernel) {
    auto writes = llvm::make_filter_range(*kernel.getBody(), [](Operation &op) {
      return !isMemoryEffectFree(&op);
    });
    std::optional<WholeWrite> total;
    if (llvm::hasSingleElement(writes))
      total = WholeWrite::of(&*writes.begin());
    if (!total)
      return;
    auto [rows, count] = findSummedRows(kernel, *total);
    std::optional<WholeWrite> term = rows ? findOnlyWrite(rows) : std::nullopt;
    if (!term || !term->setsOwnRow())
      return;
    auto samples = cast<tile::KernelOp>(term->op->getParentOp());
    plan::LaunchOp first = findOnlyLaunch(samples),
                   second = findOnlyLaunch(kernel);
    if (!first || !second || first->getNextNode() != second)
      return;

    TensorOp sums = tensorOf(total->write.getSink());
    auto builder =
        ImplicitLocOpBuilder::atBlockBegin(kernel.getLoc(), samples.getBody());
    Value item =
        arith::DivUIOp::create(builder, samples.getIndex(),
                               createIndex(builder, kernel.getLoc(), count));
    TermWriter(SinkOp::create(builder, sums))
        .add(term->value, {item}, term->op);
    term->op->erase();

    // The plan keeps its number of steps.
    builder.setInsertionPoint(first);
    plan::ClearOp::create(builder, sums.getSymName());
    second.erase();
    kernel.erase();
  }

  ModuleOp module;
};

struct AccumulateSums
    : transforms::impl::AccumulateSumsPassBase<AccumulateSums> {
  void runOnOperation() override {
    // The order of such adds depends on timing.
    if (!getOperation()->hasAttr(deterministicName))
      SumAccumulator(getOperation()).run();
  }
};

} // namespace
