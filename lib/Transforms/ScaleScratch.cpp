// scale-scratch: stores a unit with each row of f16 that goes from one launch
// to another.

#include "phasec/Transforms/Passes.h"

#include "phasec/Analysis/BlockSums.h"

#include "phasec/Dialect/Plan/Ops.h"
#include "phasec/Dialect/Tile/Ops.h"

#include "mlir/IR/Matchers.h"
#include "llvm/ADT/MapVector.h"

namespace phasec::transforms {
#define GEN_PASS_DEF_SCALESCRATCHPASS
#include "Tile/TransformsPasses.h.inc"
} // namespace phasec::transforms

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;

/// With its unit, a shorter row would be about as large as in `f32`.
static constexpr int64_t shortestScaledRow = 4;

namespace {

struct Stored {
  SmallVector<GatherOp> reads;
  SmallVector<ScatterOp> writes;
  bool isCleared = false;
};

} // namespace

static Type widenedType(Value value) {
  return valueType(shapeOf(value.getType()),
                   Float32Type::get(value.getContext()));
}

/// An `f16` between a conversion and memory is still `f32` in its registers.
static Value unrounded(ImplicitLocOpBuilder &builder, Value half) {
  if (auto rounding = half.getDefiningOp<arith::TruncFOp>())
    return rounding.getIn();
  return arith::ExtFOp::create(builder, widenedType(half), half);
}

/// Gives `value` to the users of a read, other than `own`.
static void replaceRead(ImplicitLocOpBuilder &builder, GatherOp read,
                        Value value, Operation *own) {
  Value half;
  for (OpOperand &use : llvm::make_early_inc_range(read->getUses())) {
    Operation *user = use.getOwner();
    if (user == own)
      continue;
    if (isa<arith::ExtFOp>(user)) {
      user->getResult(0).replaceAllUsesWith(value);
      continue;
    }
    if (!half)
      half = arith::TruncFOp::create(builder, read.getType(), value);
    use.set(half);
  }
}

/// Whether its rows only pass on what was `f16` in the first place.
static bool losesNothing(const Stored &stored) {
  return llvm::all_of(stored.writes, [](ScatterOp write) {
    auto read =
        analysis::withoutWidening(write.getValue()).getDefiningOp<GatherOp>();
    return write.getCombine() == Combine::Set && read &&
           tensorOf(read.getTable()).getRole() != Role::Scratch;
  });
}

/// Whether each write sets one whole row, and each read lies within one.
static bool hasRows(TensorOp tensor, const Stored &stored) {
  ScatterOp first = stored.writes[0];
  size_t axes = first.getIndices().size();
  return !stored.isCleared && axes &&
         sizeOf(first.getValue().getType()) >= shortestScaledRow &&
         llvm::all_of(stored.writes,
                      [&](ScatterOp write) {
                        return write.getCombine() == Combine::Set &&
                               write.getIndices().size() == axes &&
                               contentsOf(write.getSink()) == tensor.getType();
                      }) &&
         llvm::all_of(stored.reads, [&](GatherOp read) {
           return read.getIndices().size() >= axes &&
                  contentsOf(read.getTable()) == tensor.getType();
         });
}

static bool feedsProduct(Operation *op) {
  return isa<tile::MmaOp>(op) || (isa<GatherOp, arith::ExtFOp, ReshapeOp>(op) &&
                                  llvm::any_of(op->getUsers(), feedsProduct));
}

static void widen(TensorOp tensor, const Stored &stored) {
  MLIRContext *context = tensor.getContext();
  Type f32 = Float32Type::get(context);
  tensor.setType(tensor.getType().clone(f32));
  for (ScatterOp write : stored.writes) {
    ImplicitLocOpBuilder builder(write.getLoc(), write);
    write.getSink().setType(
        SinkType::get(context, contentsOf(write.getSink()).clone(f32)));
    write.getValueMutable().assign(unrounded(builder, write.getValue()));
  }
  for (GatherOp read : stored.reads) {
    ImplicitLocOpBuilder builder(read.getLoc(), read);
    read.getTable().setType(
        TableType::get(context, contentsOf(read.getTable()).clone(f32)));
    replaceRead(builder, read,
                GatherOp::create(builder, read.getTable(), read.getIndices()),
                nullptr);
    for (Operation *widening : llvm::to_vector(read->getUsers()))
      widening->erase();
    read.erase();
  }
}

/// `row` without the zeros that fill its last 16 bytes, and those zeros. The
/// rest may also be a product's input, and is then narrowed only once.
static std::pair<Value, Value> splitPadding(Value row) {
  auto padded = row.getDefiningOp<ConcatOp>();
  if (!padded || padded.getInputs().size() < 2)
    return {row, nullptr};
  Value zeros = padded.getInputs().back();
  ValueRange parts = padded.getInputs().drop_back();
  if (sizeOf(zeros.getType()) >= 8 || !matchPattern(zeros, m_PosZeroFloat()))
    return {row, nullptr};
  if (parts.size() == 1 && isa<RankedTensorType>(parts[0].getType()))
    return {parts[0], zeros};
  for (Operation *user : parts[0].getUsers())
    if (isa<ConcatOp>(user) && llvm::equal(user->getOperands(), parts) &&
        user->getBlock() == padded->getBlock()) {
      if (padded->isBeforeInBlock(user))
        user->moveBefore(padded);
      return {user->getResult(0), zeros};
    }
  return {row, nullptr};
}

static void addUnits(TensorOp tensor, const Stored &stored,
                     SymbolTable &symbols) {
  size_t axes = ScatterOp(stored.writes[0]).getIndices().size();
  OpBuilder outer(tensor.getContext());
  auto units = TensorOp::create(
      outer, tensor.getLoc(), Role::Scratch,
      (tensor.getSymName() + ".units").str(),
      RankedTensorType::get(tensor.getType().getShape().take_front(axes),
                            outer.getF32Type()));
  units.setColumnar(tensor.getColumnar());
  symbols.insert(units, std::next(tensor->getIterator()));

  int64_t top = llvm::any_of(stored.reads, feedsProduct) ? tile::tightTop
                                                         : tile::highestTop;
  for (ScatterOp write : stored.writes) {
    ImplicitLocOpBuilder builder(write.getLoc(), write);
    auto [row, zeros] = splitPadding(unrounded(builder, write.getValue()));
    ImplicitLocOpBuilder atRow(row.getLoc(), write);
    auto narrow = tile::NarrowOp::create(atRow, row.getType(),
                                         outer.getF32Type(), row, Value(), top);
    row = narrow.getResult();
    if (zeros)
      row = ConcatOp::create(builder, ValueRange{row, zeros});
    write.getValueMutable().assign(
        arith::TruncFOp::create(builder, write.getValue().getType(), row));
    builder.setInsertionPointAfter(write);
    ScatterOp::create(builder, Combine::Set, SinkOp::create(builder, units),
                      write.getIndices(), narrow.getUnit());
  }
  for (GatherOp read : stored.reads) {
    ImplicitLocOpBuilder builder(read.getLoc(), read->getNextNode());
    Value unit = GatherOp::create(builder, TableOp::create(builder, units),
                                  read.getIndices().take_front(axes));
    auto wide =
        arith::ExtFOp::create(builder, widenedType(read), read.getResult());
    replaceRead(builder, read,
                tile::ScaleOp::create(builder, wide.getType(), wide, unit,
                                      outer.getI64IntegerAttr(top)),
                wide);
  }
}

namespace {

struct ScaleScratch : transforms::impl::ScaleScratchPassBase<ScaleScratch> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    SymbolTable symbols(module);
    llvm::MapVector<TensorOp, Stored> all;
    auto storedIn = [&](TensorOp tensor) {
      return tensor.getRole() == Role::Scratch &&
                     tensor.getType().getElementType().isF16()
                 ? &all[tensor]
                 : nullptr;
    };
    module.walk([&](Operation *op) {
      if (auto read = dyn_cast<GatherOp>(op)) {
        if (Stored *stored = storedIn(tensorOf(read.getTable())))
          stored->reads.push_back(read);
      } else if (auto write = dyn_cast<ScatterOp>(op)) {
        if (Stored *stored = storedIn(tensorOf(write.getSink())))
          stored->writes.push_back(write);
      } else if (auto clear = dyn_cast<plan::ClearOp>(op)) {
        if (Stored *stored =
                storedIn(symbols.lookup<TensorOp>(clear.getTensor())))
          stored->isCleared = true;
      }
    });
    for (auto &[tensor, stored] : all) {
      if (losesNothing(stored))
        continue;
      if (narrowType(module).isF16() && hasRows(tensor, stored))
        addUnits(tensor, stored, symbols);
      else
        widen(tensor, stored);
    }
  }
};

} // namespace
