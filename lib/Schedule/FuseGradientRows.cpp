// fuse-gradient-rows: where a long row of a gradient follows from a few
// numbers, the backward pass stores those, and the optimizer computes the row.
// The optimizer stays a launch of its own, since an overflow anywhere in the
// backward pass must still skip the whole step.

#include "phasec/Schedule/Passes.h"

#include "Flatten/SlotBuilder.h"
#include "RayLoops.h"
#include "phasec/Analysis/ValueCut.h"
#include "phasec/Dialect/Phase/Simplify.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"

namespace phasec::schedule {
#define GEN_PASS_DEF_FUSEGRADIENTROWS
#include "Plan/SchedulePasses.h.inc"
} // namespace phasec::schedule

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;
using namespace phasec::schedule;

/// Each read computes the whole row, so more work than this would take longer
/// than the memory that it saves.
static constexpr int64_t mostPiecesOfRow = 16, mostWorkForElement = 8;
/// Storing a number costs as much as this many operations.
static constexpr int64_t workOfStore = 64;

namespace {

/// A gradient that is stored a row at a time, and read in pieces.
struct StoredGradient {
  ScatterOp store;
  SmallVector<GatherOp> reads;
  /// What is written from the store's kernel to the last read's.
  DenseSet<TensorOp> changed;
};

} // namespace

static std::optional<StoredGradient> matchStoredGradient(TensorOp gradient,
                                                         ModuleOp module) {
  StoredGradient found;
  int64_t length = sizeOf(rowType(gradient.getType()));
  WalkResult others = module.walk([&](Operation *op) {
    if (!isa<TableOp, SinkOp>(op) || tensorOf(op->getResult(0)) != gradient)
      return WalkResult::advance();
    for (Operation *user : op->getUsers()) {
      auto read = dyn_cast<GatherOp>(user);
      auto write = dyn_cast<ScatterOp>(user);
      if (read && read.getIndices().size() == 1 &&
          length % sizeOf(read.getType()) == 0 &&
          length <= mostPiecesOfRow * sizeOf(read.getType()))
        found.reads.push_back(read);
      else if (write && !found.store && write.getCombine() == Combine::Set &&
               write.getIndices().size() == 1 &&
               contentsOf(write.getSink()) == gradient.getType())
        found.store = write;
      else
        return WalkResult::interrupt();
    }
    return WalkResult::advance();
  });
  if (others.wasInterrupted() || !found.store || found.reads.empty())
    return std::nullopt;

  for (ProgramOp program : module.getOps<ProgramOp>()) {
    SmallVector<TensorOp> written;
    bool isStored = false;
    for (auto name : program.getKernels().getAsRange<FlatSymbolRefAttr>()) {
      Operation *kernel = module.lookupSymbol(name);
      isStored |= kernel->isAncestor(found.store);
      if (!isStored)
        continue;
      kernel->walk([&](SinkOp sink) { written.push_back(tensorOf(sink)); });
      if (FlatSymbolRefAttr report = cast<KernelOp>(kernel).getReportAttr())
        written.push_back(module.lookupSymbol<TensorOp>(report));
      if (llvm::any_of(found.reads,
                       [&](GatherOp read) { return kernel->isAncestor(read); }))
        found.changed.insert_range(written);
    }
  }
  return found;
}

/// The work of computing a value again in a read's kernel, if that can be done.
static std::optional<int64_t> workOfValue(Value value,
                                          const StoredGradient &gradient) {
  Operation *op = value.getDefiningOp();
  if (!op || op->getNumRegions() || !isMemoryEffectFree(op) ||
      isa<LinearOp>(op) || op->getNumResults() != 1)
    return std::nullopt;
  // A setting such as the step is in the cache, and an item's own row is not.
  if (auto read = dyn_cast<GatherOp>(op))
    return gradient.changed.contains(tensorOf(read.getTable())) ||
                   !llvm::all_of(read.getIndices(),
                                 [](Value index) {
                                   return constantOf(index).has_value();
                                 })
               ? std::nullopt
               : std::optional(sizeOf(value.getType()));
  if (isa<SumOp>(op))
    return sizeOf(op->getOperand(0).getType());
  return op->hasTrait<OpTrait::Elementwise>() ? sizeOf(value.getType()) : 0;
}

/// The numbers to store in place of a row. None if that would gain little.
static SmallVector<Value> chooseNumbers(StoredGradient &gradient) {
  Value row = gradient.store.getValue();
  SetVector<Value> values;
  values.insert(row);
  for (size_t next = 0; next < values.size(); ++next)
    if (workOfValue(values[next], gradient))
      values.insert_range(values[next].getDefiningOp()->getOperands());

  analysis::ValueCut cut =
      analysis::cutValues(values.getArrayRef(), row, [&](Value value) {
        analysis::ValueCosts costs{.compute = workOfValue(value, gradient)};
        if (getElementTypeOrSelf(value).isF32())
          costs.store = workOfStore * sizeOf(value.getType());
        if (costs.compute)
          costs.inputs = value.getDefiningOp()->getOperands();
        return costs;
      });
  int64_t numbers = 0, work = 0, length = sizeOf(row.getType());
  for (Value value : cut.stored)
    numbers += sizeOf(value.getType());
  for (Value value : cut.computed)
    work += *workOfValue(value, gradient);
  if (4 * numbers > length || work > mostWorkForElement * length)
    return {};
  return cut.stored;
}

static Value reshaped(SlotBuilder &builder, Value value, Type type) {
  if (value.getType() == type)
    return value;
  if (!isa<ShapedType>(value.getType()))
    return SplatOp::create(builder, type, value);
  if (!isa<ShapedType>(type))
    return SumOp::create(builder, type, value);
  return ReshapeOp::create(builder, type, value);
}

/// Makes a read compute its piece of the row. Out of range it still gives
/// zeros.
static void computePiece(GatherOp read, Value row, ArrayRef<Value> numbers,
                         TensorOp gradient) {
  SlotBuilder builder(read.getLoc(), read);
  Type piece = read.getType(), f32 = builder.getF32Type();
  int64_t pieces = sizeOf(row.getType()) / sizeOf(piece);
  Value index = read.getIndices()[0];
  auto branch = scf::IfOp::create(
      builder, piece,
      builder.less(index,
                   builder.index(pieces * gradient.getType().getDimSize(0))),
      /*withElseRegion=*/true);
  builder.setInsertionPointToStart(branch.elseBlock());
  scf::YieldOp::create(builder, createZero(builder, read.getLoc(), piece));

  builder.setInsertionPointToStart(branch.thenBlock());
  Value stored = builder.load(gradient, builder.divide(index, pieces));
  auto partOf = [&](Value array, int64_t first, Type type) {
    return reshaped(
        builder,
        SliceOp::create(builder, stackedType(f32, sizeOf(type)), array, first),
        type);
  };
  IRMapping mapping;
  int64_t first = 0;
  for (Value number : numbers) {
    mapping.map(number, partOf(stored, first, number.getType()));
    first += sizeOf(number.getType());
  }
  Block *body = row.getParentRegion()->getParentOfType<KernelOp>().getBody();
  Value whole = reshaped(builder, recompute(builder, row, body, mapping),
                         stackedType(f32, sizeOf(row.getType())));

  // An index into the row would put it on the stack.
  Value own = builder.remainder(index, pieces),
        chosen = partOf(whole, 0, piece);
  for (int64_t each = 1; each < pieces; ++each) {
    Value isOwn = builder.atMost(builder.index(each), own);
    chosen = arith::SelectOp::create(
        builder,
        reshaped(builder, isOwn, valueType(shapeOf(piece), isOwn.getType())),
        partOf(whole, each * sizeOf(piece), piece), chosen);
  }
  scf::YieldOp::create(builder, chosen);
  read.replaceAllUsesWith(branch.getResult(0));
}

static void storeNumbers(StoredGradient &stored, ArrayRef<Value> numbers,
                         TensorOp gradient) {
  SlotBuilder builder(stored.store.getLoc(), stored.store);
  Type f32 = builder.getF32Type();
  SmallVector<Value> parts;
  int64_t length = 0;
  for (Value number : numbers) {
    int64_t size = sizeOf(number.getType());
    parts.push_back(reshaped(builder, number, stackedType(f32, size)));
    length += size;
  }
  // So that a row moves 16 bytes at a time.
  if (int64_t padding = -length & 3)
    parts.push_back(
        createZero(builder, builder.getLoc(), stackedType(f32, padding)));
  Type type = stackedType(f32, llvm::alignTo(length, 4));
  gradient.setType(stackedType(type, gradient.getType().getDimSize(0)));
  builder.store(gradient, stored.store.getIndices()[0],
                ConcatOp::create(builder, type, parts));

  SetVector<Operation *> kernels;
  kernels.insert(stored.store->getParentOfType<KernelOp>());
  for (GatherOp read : stored.reads) {
    kernels.insert(read->getParentOfType<KernelOp>());
    computePiece(read, stored.store.getValue(), numbers, gradient);
  }
  stored.store.erase();
  for (Operation *kernel : kernels)
    simplify(kernel);
}

namespace {

struct FuseGradientRowsPass
    : schedule::impl::FuseGradientRowsBase<FuseGradientRowsPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    SymbolTable symbols(module);
    for (TensorOp tensor : module.getOps<TensorOp>()) {
      // Only such a gradient is sure not to be read by the host.
      if (!tensor.getGradient() ||
          !symbols.lookup((*tensor.getGradient() + ".marks").str()))
        continue;
      auto gradient = symbols.lookup<TensorOp>(*tensor.getGradient());
      std::optional<StoredGradient> stored =
          matchStoredGradient(gradient, module);
      if (!stored)
        continue;
      if (SmallVector<Value> numbers = chooseNumbers(*stored); !numbers.empty())
        storeNumbers(*stored, numbers, gradient);
    }
  }
};

} // namespace
