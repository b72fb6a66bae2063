// narrow-storage: has products and reads of large tables use narrow copies, and
// puts the copies' upkeep around the kernels that write their masters.

#include "phasec/Transforms/Passes.h"

#include "Copies.h"
#include "Review.h"
#include "phasec/Analysis/WrittenTensors.h"
#include "phasec/Dialect/Tile/Upkeep.h"

#include "mlir/IR/Matchers.h"
#include "llvm/ADT/MapVector.h"

namespace phasec::transforms {
#define GEN_PASS_DEF_NARROWSTORAGEPASS
#include "Tile/TransformsPasses.h.inc"
} // namespace phasec::transforms

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;
using transforms::Copies;

/// A smaller table sits in the caches anyway, and is read at full precision.
static constexpr int64_t smallestNarrowTable = 1 << 16;

static bool holdsTrainedFloats(TensorOp tensor) {
  return (tensor.getRole() == Role::Param || tensor.getServed()) &&
         tensor.getType().getElementType().isF32();
}

static bool readsLargeTable(GatherOp gather, KernelOp kernel) {
  TensorOp tensor = tensorOf(gather.getTable());
  bool computed = llvm::any_of(gather.getIndices(), [&](Value index) {
    return index != kernel.getItem() && !matchPattern(index, m_Constant());
  });
  return computed && holdsTrainedFloats(tensor) &&
         sizeOf(tensor.getType()) >= smallestNarrowTable;
}

/// Whether a small trained vector is added to a product, on its way to another.
static bool isBias(GatherOp read) {
  TensorOp tensor = tensorOf(read.getTable());
  if (!holdsTrainedFloats(tensor) ||
      sizeOf(tensor.getType()) >= smallestNarrowTable ||
      !llvm::all_of(read.getIndices(), [](Value index) {
        return matchPattern(index, m_Constant());
      }))
    return false;
  return llvm::any_of(read->getUsers(), [](Operation *sum) {
    return isa<arith::AddFOp>(sum) &&
           llvm::any_of(sum->getOperands(),
                        [](Value term) {
                          return term.getDefiningOp<tile::ScaleOp>();
                        }) &&
           llvm::any_of(sum->getUsers(),
                        llvm::IsaPred<arith::MaxNumFOp, arith::SelectOp,
                                      tile::MmaOp, ConcatOp>);
  });
}

/// Whether what is read only goes to sums, and those to ReLUs.
static bool isOnlyRectified(GatherOp read) {
  auto rectifies = [](Operation *user) {
    return isa<arith::MaxNumFOp, arith::CmpFOp>(user) &&
           matchPattern(user->getOperand(1), m_AnyZeroFloat());
  };
  return llvm::all_of(read->getUsers(), [&](Operation *sum) {
    return isa<arith::AddFOp>(sum) && llvm::all_of(sum->getUsers(), rectifies);
  });
}

namespace {

class Narrower {
public:
  explicit Narrower(ModuleOp module) : module(module), symbols(module) {}

  LogicalResult run() {
    auto kernels = llvm::to_vector(module.getOps<KernelOp>());
    for (KernelOp kernel : kernels)
      if (failed(narrowReads(kernel)))
        return failure();
    if (copies.empty())
      return success();
    module.walk([&](GatherOp read) {
      TensorOp tensor = tensorOf(read.getTable());
      if (tensor->hasAttr(tile::boundName) && isa<ShapedType>(read.getType()))
        copies.find(tensor)->second.bound(isOnlyRectified(read));
    });
    for (KernelOp kernel : kernels)
      followWrites(kernel);
    for (auto program : module.getOps<ProgramOp>())
      addUpkeep(program);

    auto masters = llvm::to_vector(copies.keys());
    SmallVector<Attribute> all;
    append(
        all, masters,
        {Copies::Task::Expire, Copies::Task::Attempt, Copies::Task::Correct});
    auto builder = OpBuilder::atBlockEnd(module.getBody());
    ProgramOp::create(builder, module.getLoc(), "@refresh",
                      builder.getArrayAttr(all), builder.getArrayAttr({}),
                      builder.getArrayAttr({}));
    addReview();
    return success();
  }

private:
  /// The masters whose copies a kernel reads, and those that it writes.
  struct Uses {
    SetVector<TensorOp> read, written;
  };

  Copies &copiesFor(Operation *read) {
    TensorOp master = tensorOf(read->getOperand(0));
    uses[read->getParentOfType<KernelOp>()].read.insert(master);
    return copies.try_emplace(master, master, symbols).first->second;
  }

  void narrow(LinearOp linear) {
    Copies &all = copiesFor(linear);
    TensorOp packed = all.get(contentsOf(linear.getMatrix()).getDimSize(1),
                              linear.getTransposed());
    transforms::UpkeepBuilder builder(linear.getLoc(), linear);
    Value product = tile::MmaOp::create(builder, linear.getType(),
                                        TableOp::create(builder, packed),
                                        linear.getInput());
    linear.replaceAllUsesWith(all.scale(builder, product));
    linear.erase();
  }

  void narrow(GatherOp gather) {
    Copies &all = copiesFor(gather);
    transforms::UpkeepBuilder builder(gather.getLoc(), gather);
    auto type =
        TableType::get(gather.getContext(),
                       contentsOf(gather.getTable()).clone(narrowType(module)));
    Value table =
        TableOp::create(builder, type, all.get(0, false).getSymName());
    Value row = GatherOp::create(builder, table, gather.getIndices());
    gather.replaceAllUsesWith(all.scale(
        builder, arith::ExtFOp::create(builder, gather.getType(), row)));
    gather.erase();
  }

  LogicalResult narrowReads(KernelOp kernel) {
    DenseSet<TensorOp> written = analysis::writtenTensors(kernel);
    WalkResult walked = kernel.walk([&](Operation *op) {
      if (!isa<LinearOp, GatherOp>(op) || isGrouped(op) || tile::isExact(op))
        return WalkResult::advance();
      if (auto linear = dyn_cast<LinearOp>(op)) {
        if (written.contains(tensorOf(linear.getMatrix()))) {
          emitError(op->getLoc(), "on a GPU, a block cannot multiply by a "
                                  "matrix that it also writes");
          return WalkResult::interrupt();
        }
        narrow(linear);
      } else if (auto gather = cast<GatherOp>(op);
                 readsLargeTable(gather, kernel) &&
                 !written.contains(tensorOf(gather.getTable()))) {
        narrow(gather);
      }
      return WalkResult::advance();
    });
    if (narrowType(module).isF16())
      kernel.walk([&](GatherOp read) {
        if (isBias(read) && !written.contains(tensorOf(read.getTable())))
          copiesFor(read).bound(/*isRectified=*/true);
      });
    return failure(walked.wasInterrupted());
  }

  void followWrites(KernelOp kernel) {
    llvm::MapVector<TensorOp, SmallVector<Operation *>> writes;
    kernel.walk([&](Operation *op) {
      if (isa<ScatterOp, OuterAddOp>(op))
        writes[tensorOf(op->getOperand(0))].push_back(op);
    });
    for (auto &[master, ops] : writes) {
      auto *found = copies.find(master);
      if (found == copies.end())
        continue;
      for (Operation *write : ops)
        found->second.follow(write, ops.size() == 1);
      uses[kernel].written.insert(master);
    }
  }

  /// Task by task, so that the kernels of each can share a launch.
  void append(SmallVectorImpl<Attribute> &order, ArrayRef<TensorOp> masters,
              ArrayRef<Copies::Task> tasks) {
    for (Copies::Task task : tasks)
      for (TensorOp master : masters)
        if (KernelOp kernel = copies.find(master)->second.kernelFor(task))
          order.push_back(FlatSymbolRefAttr::get(kernel));
  }

  /// Copies are renewed only before their next use, or at the program's end.
  void addUpkeep(ProgramOp program) {
    SmallVector<Attribute> order, sinceFirstWrite;
    SetVector<TensorOp> pending;
    auto settle = [&] {
      append(order, pending.getArrayRef(), Copies::Task::Watch);
      order.append(std::exchange(sinceFirstWrite, {}));
      append(order, pending.takeVector(),
             {Copies::Task::Measure, Copies::Task::Renew});
    };
    for (auto name : program.getKernels().getAsRange<FlatSymbolRefAttr>()) {
      const Uses &own = uses[symbols.lookup<KernelOp>(name.getAttr())];
      auto isPending = [&](TensorOp one) { return pending.contains(one); };
      if (llvm::any_of(own.read, isPending) ||
          llvm::any_of(own.written, isPending))
        settle();
      pending.insert_range(own.written);
      (pending.empty() ? order : sinceFirstWrite).push_back(name);
    }
    settle();
    program.setKernelsAttr(ArrayAttr::get(module.getContext(), order));
  }

  /// Without a large table, a review would cost more than a refresh does.
  void addReview() {
    auto all = llvm::to_vector(llvm::make_pointer_range(copies.values()));
    if (module->hasAttr(tile::reviewedName) && !module->hasAttr(checkedName) &&
        narrowType(module).isF16() &&
        llvm::any_of(all, [](Copies *each) { return each->isLargeTable(); }))
      transforms::addReview(module, symbols, all);
  }

  ModuleOp module;
  SymbolTable symbols;
  llvm::MapVector<TensorOp, Copies> copies;
  DenseMap<KernelOp, Uses> uses;
};

struct NarrowStorage : transforms::impl::NarrowStoragePassBase<NarrowStorage> {
  void runOnOperation() override {
    if (!narrowType(getOperation()).isF32() &&
        failed(Narrower(getOperation()).run()))
      signalPassFailure();
  }
};

} // namespace
