// sum-exactly: sends a GPU's floating-point adds to tensors with `bands`.
//
// A block sums its own items in a fixed order. Only the order in which blocks
// reach memory varies, and adds of whole numbers do not depend on that.

#include "phasec/Transforms/Passes.h"

#include "phasec/Dialect/Plan/Ops.h"
#include "phasec/Dialect/Tile/Ops.h"

#include "mlir/IR/Matchers.h"

namespace phasec::transforms {
#define GEN_PASS_DEF_SUMEXACTLYPASS
#include "Tile/TransformsPasses.h.inc"
} // namespace phasec::transforms

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;

/// With every exponent of `f32`, an element takes 256 bytes. One band does for
/// a step's gradient, which the loss scale keeps in range.
static constexpr int64_t allBands = 32;
static constexpr int64_t fewestInOneBand = 1 << 16, mostInAllBands = 1 << 25;

static bool isFloatAdd(Operation *op) {
  auto write = dyn_cast<ScatterOp>(op);
  return write ? write.getCombine() == Combine::Add &&
                     isFloat(write.getValue().getType())
               : isa<OuterAddOp>(op);
}

/// Whether no two items have the same index.
static bool isItemsOwn(Value index, tile::KernelOp kernel) {
  Operation *op = index.getDefiningOp();
  return index == kernel.getIndex() ||
         (isa_and_present<arith::AddIOp, arith::SubIOp>(op) &&
          matchPattern(op->getOperand(1), m_Constant()) &&
          isItemsOwn(op->getOperand(0), kernel));
}

using AddsByTensor = llvm::MapVector<TensorOp, SmallVector<Operation *>>;

/// The adds that may meet another item's.
static AddsByTensor findRacingAdds(tile::KernelOp kernel) {
  AddsByTensor writes;
  kernel.walk([&](Operation *op) {
    if (isa<ScatterOp, OuterAddOp>(op))
      writes[tensorOf(op->getOperand(0))].push_back(op);
  });
  writes.remove_if([&](const auto &entry) {
    ArrayRef<Operation *> ops = entry.second;
    auto isOwn = [&](Operation *op) {
      return op->getNumOperands() > 2 &&
             op->getOperand(1) == ops[0]->getOperand(1) &&
             op->getOperand(0).getType() == ops[0]->getOperand(0).getType() &&
             isItemsOwn(op->getOperand(1), kernel);
    };
    // A launch that also sets a tensor relies on the order of its writes.
    return !llvm::all_of(ops, isFloatAdd) || llvm::all_of(ops, isOwn);
  });
  return writes;
}

namespace {

class ExactSummer {
public:
  explicit ExactSummer(ModuleOp module) : module(module), symbols(module) {}

  LogicalResult run() {
    // The host reads the gradients of a call.
    for (auto program : module.getOps<plan::ProgramOp>())
      for (auto launch : program.getOps<plan::LaunchOp>())
        if (program.getCall())
          called.insert_range(kernelOf(launch).getTensors());
    for (auto kernel : llvm::to_vector(module.getOps<tile::KernelOp>()))
      for (auto &[tensor, adds] : findRacingAdds(kernel))
        if (failed(redirect(kernel, tensor, adds)))
          return failure();
    for (auto program : module.getOps<plan::ProgramOp>())
      addDrains(program);
    return success();
  }

private:
  tile::KernelOp kernelOf(plan::LaunchOp launch) {
    return symbols.lookup<tile::KernelOp>(launch.getKernel());
  }

  LogicalResult redirect(tile::KernelOp kernel, TensorOp tensor,
                         ArrayRef<Operation *> adds) {
    int64_t size = sizeOf(tensor.getType());
    if (tensor.getRole() == Role::Derived && size >= fewestInOneBand &&
        !called.contains(tensor.getSymNameAttr())) {
      tensor.setBands(1);
      return success();
    }
    if (size > mostInAllBands)
      return emitError(adds[0]->getLoc())
             << "'" << tensor.getSymName() << "' has " << size
             << " elements, and deterministic adds to it allow at most "
             << mostInAllBands;
    StringAttr name = tensor.getSymNameAttr();
    if (!sides.contains(name))
      sides[name] = createSide(tensor);
    for (Operation *add : adds) {
      OpBuilder builder(add);
      Operation *sink = add->getOperand(0).getDefiningOp();
      add->setOperand(0, SinkOp::create(builder, add->getLoc(),
                                        add->getOperand(0).getType(),
                                        sides[name].sums.getSymName()));
      if (sink->use_empty())
        sink->erase();
    }
    redirected[kernel].push_back(name);
    return success();
  }

  struct Side {
    TensorOp sums;
    /// Adds the sums to their tensor, and clears them.
    tile::KernelOp drain;
  };

  Side createSide(TensorOp tensor) {
    ImplicitLocOpBuilder builder(tensor.getLoc(), tensor);
    Location loc = tensor.getLoc();
    int64_t size = sizeOf(tensor.getType());
    auto sums = TensorOp::create(builder, Role::Derived,
                                 (tensor.getSymName() + ".exact").str(),
                                 tensor.getType());
    sums.setBands(allBands);
    symbols.insert(sums);
    auto drain =
        tile::KernelOp::create(builder, (tensor.getSymName() + ".drain").str(),
                               builder.getI64IntegerAttr(size), nullptr);
    symbols.insert(drain);
    builder.createBlock(&drain.getCount());
    YieldOp::create(builder, createIndex(builder, loc, size));
    builder.createBlock(&drain.getBodyRegion(), {}, builder.getI32Type(), loc);

    RankedTensorType flat = tensor.getType().clone({size});
    auto read = [&](TensorOp source) -> Value {
      Value table =
          TableOp::create(builder, TableType::get(module.getContext(), flat),
                          source.getSymName());
      return GatherOp::create(builder, table, drain.getIndex());
    };
    auto write = [&](TensorOp target, Value value) {
      Value sink =
          SinkOp::create(builder, SinkType::get(module.getContext(), flat),
                         target.getSymName());
      ScatterOp::create(builder, Combine::Set, sink, drain.getIndex(), value);
    };
    Value before = read(tensor);
    write(tensor, arith::AddFOp::create(builder, before, read(sums)));
    write(sums, createZero(builder, loc, builder.getF32Type()));
    YieldOp::create(builder, ValueRange());
    return {sums, drain};
  }

  /// A tensor's sums wait until something else uses it.
  void addDrains(plan::ProgramOp program) {
    SetVector<StringAttr> pending;
    OpBuilder builder(program);
    auto drain = [&](ArrayRef<StringAttr> tensors) {
      int64_t launches = 0;
      for (StringAttr tensor : tensors)
        if (pending.remove(tensor)) {
          plan::LaunchOp::create(builder, program.getLoc(),
                                 sides[tensor].drain.getSymName());
          ++launches;
        }
      return launches;
    };
    // For each launch or clear so far, the drains that came just before it.
    SmallVector<int64_t> added;
    for (Operation &step : llvm::make_early_inc_range(*program.getBody())) {
      builder.setInsertionPoint(&step);
      if (auto launch = dyn_cast<plan::LaunchOp>(step)) {
        added.push_back(drain(kernelOf(launch).getTensors()));
        pending.insert_range(redirected.lookup(kernelOf(launch)));
      } else if (auto clear = dyn_cast<plan::ClearOp>(step)) {
        added.push_back(drain(clear.getTensorAttr().getAttr()));
      } else if (auto repeat = dyn_cast<plan::RepeatOp>(step)) {
        int64_t steps = repeat.getSteps();
        repeat.setSteps(steps +
                        llvm::sum_of(ArrayRef(added).take_back(steps - 1)));
      }
    }
    builder.setInsertionPointToEnd(program.getBody());
    drain(llvm::to_vector(pending));
  }

  ModuleOp module;
  SymbolTable symbols;
  DenseSet<StringAttr> called;
  DenseMap<StringAttr, Side> sides;
  DenseMap<Operation *, SmallVector<StringAttr>> redirected;
};

struct SumExactly : transforms::impl::SumExactlyPassBase<SumExactly> {
  void runOnOperation() override {
    if (getOperation()->hasAttr(deterministicName) &&
        failed(ExactSummer(getOperation()).run()))
      signalPassFailure();
  }
};

} // namespace
