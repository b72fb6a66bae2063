// phase-check-sweeps: rejects a use of scratch whose result or derivative would
// be wrong.

#include "phasec/Dialect/Phase/CheckSweeps.h"

#include "phasec/Dialect/Phase/Ops.h"

namespace phasec::phase {
#define GEN_PASS_DEF_CHECKSWEEPS
#include "Phase/SimplifyPasses.h.inc"
} // namespace phasec::phase

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;

/// The values that may follow from `sources`, through those that `pass`.
static DenseSet<Value> findFollowers(SmallVector<Value> sources,
                                     function_ref<bool(Value)> pass) {
  DenseSet<Value> found(llvm::from_range, sources);
  auto add = [&](ValueRange values) {
    for (Value value : values)
      if (pass(value) && found.insert(value).second)
        sources.push_back(value);
  };
  while (!sources.empty())
    for (Operation *user : sources.pop_back_val().getUsers()) {
      Operation *op =
          user->hasTrait<OpTrait::IsTerminator>() || isa<GuardOp>(user)
              ? user->getParentOp()
              : user;
      add(op->getResults());
      if (!isa<KernelOp>(op))
        for (Region &region : op->getRegions())
          add(region.getArguments());
    }
  return found;
}

static bool isScratch(Value handle) {
  return tensorOf(handle).getRole() == Role::Scratch;
}

namespace {

/// Goes through one program's kernels in order.
class SweepChecker {
public:
  explicit SweepChecker(bool trains) : trains(trains) {}

  LogicalResult check(KernelOp kernel) {
    SmallVector<Operation *> reads, writes;
    bool isSweep = !kernel.getCount().empty();
    kernel.walk([&](Operation *op) {
      auto scatter = dyn_cast<ScatterOp>(op);
      if (isa<GatherOp, LinearOp>(op) && isScratch(op->getOperand(0)))
        reads.push_back(op);
      else if ((scatter || isa<ClaimOp>(op)) && isScratch(op->getOperand(0)))
        writes.push_back(op);
      else if (isa<BackwardOp>(op) ||
               (scatter && scatter.getCombine() != Combine::Append))
        isSweep = false;
    });
    for (Operation *op : reads) {
      if (!written.contains(tensorOf(op->getOperand(0))))
        return emitError(
            op->getLoc(),
            "this reads scratch that no earlier sweep has written");
      read.insert(tensorOf(op->getOperand(0)));
    }
    for (Operation *op : writes) {
      Operation *around = op->getParentOp();
      while (isa<MapOp, ScanOp, scf::IfOp>(around))
        around = around->getParentOp();
      if (!isSweep || around != kernel)
        return emitError(op->getLoc(),
                         "only a sweep can write scratch, and not in a "
                         "function that is differentiated");
      if (read.contains(tensorOf(op->getOperand(0))))
        return emitError(op->getLoc(), "this scratch is read by the same sweep "
                                       "or an earlier one; write to another");
      written.insert(tensorOf(op->getOperand(0)));
    }
    return trains && !writes.empty() ? checkDerivatives(kernel, writes)
                                     : success();
  }

private:
  LogicalResult checkDerivatives(KernelOp kernel,
                                 ArrayRef<Operation *> writes) {
    SmallVector<Value> trained, claims;
    kernel.getBody()->walk([&](Operation *op) {
      if (auto table = dyn_cast<TableOp>(op);
          table && (tensorOf(table).getGradient() ||
                    withDerivative.contains(tensorOf(table))))
        trained.push_back(table);
      else if (auto claim = dyn_cast<ClaimOp>(op))
        claims.push_back(claim);
    });
    DenseSet<Value> varying = findFollowers(trained, [](Value value) {
      return isFloat(value.getType()) && !value.getDefiningOp<DetachOp>();
    });
    DenseSet<Value> claimed = findFollowers(claims, [](Value) { return true; });
    for (Operation *op : writes) {
      auto write = dyn_cast<ScatterOp>(op);
      if (!write)
        continue;
      TensorOp tensor = tensorOf(write.getSink());
      bool adds = write.getCombine() == Combine::Add;
      if (withDerivative.contains(tensor) && !adds)
        return emitError(op->getLoc(),
                         "this overwrites scratch that has a derivative; only "
                         "'+=' can follow such a write");
      if (!varying.contains(write.getValue()))
        continue;
      bool setsOwnRow = write.getCombine() == Combine::Set &&
                        !write.getIndices().empty() &&
                        write.getIndices()[0] == kernel.getItem();
      if (write->getParentOp() != kernel || !(adds || setsOwnRow) ||
          llvm::any_of(write->getOperands(),
                       [&](Value each) { return claimed.contains(each); }))
        return emitError(op->getLoc(),
                         "no derivative can pass through this write; use '+=', "
                         "or '=' at the sweep's own index, "
                         "outside loops and branches and without a claim, or "
                         "else detach the value");
      withDerivative.insert(tensor);
    }
    return success();
  }

  bool trains;
  DenseSet<TensorOp> written, read, withDerivative;
};

struct CheckSweepsPass : phase::impl::CheckSweepsBase<CheckSweepsPass> {
  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    for (ProgramOp program : getOperation().getOps<ProgramOp>()) {
      SmallVector<KernelOp> kernels;
      for (auto name : program.getKernels().getAsRange<FlatSymbolRefAttr>())
        kernels.push_back(symbols.lookup<KernelOp>(name.getAttr()));
      SweepChecker checker(llvm::any_of(kernels, [](KernelOp kernel) {
        return !kernel.getBody()->getOps<BackwardOp>().empty();
      }));
      for (KernelOp kernel : kernels)
        if (failed(checker.check(kernel)))
          return signalPassFailure();
    }
  }
};

} // namespace

std::unique_ptr<Pass> phase::createCheckSweepsPass() {
  return std::make_unique<CheckSweepsPass>();
}
