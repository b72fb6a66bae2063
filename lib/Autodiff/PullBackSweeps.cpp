// phase-pull-back-sweeps: reverse mode between kernels. To the kernels that
// read it, a sweep's table is one more trained tensor.

#include "phasec/Autodiff/Passes.h"

#include "Dependence.h"
#include "RunBack.h"
#include "phasec/Dialect/Phase/Accuracy.h"
#include "phasec/Dialect/Phase/Marks.h"
#include "phasec/Dialect/Phase/Simplify.h"

#include <numeric>

namespace phasec::autodiff {
#define GEN_PASS_DEF_PULLBACKSWEEPS
#include "Phase/AutodiffPasses.h.inc"
} // namespace phasec::autodiff

using namespace mlir;
using namespace phasec;
using namespace phasec::autodiff;
using namespace phasec::phase;

/// Whether a kernel writes nothing but scratch that is not in `read`.
static bool isUnread(KernelOp kernel, const DenseSet<TensorOp> &read) {
  bool writes = false, matters = kernel.getCount().empty();
  kernel.walk([&](SinkOp sink) {
    TensorOp tensor = tensorOf(sink);
    writes = true;
    matters |= tensor.getRole() != Role::Scratch || read.contains(tensor);
  });
  return writes && !matters;
}

/// A kernel's writes to scratch of values that depend on a trained tensor.
static SmallVector<ScatterOp> varyingWrites(KernelOp kernel) {
  SmallVector<Value> trained;
  kernel.getBody()->walk([&](TableOp table) {
    if (tensorOf(table).getGradient())
      trained.push_back(table);
  });
  Dependence varying(trained, [](Value value) {
    return isFloat(value.getType()) && !value.getDefiningOp<DetachOp>();
  });
  SmallVector<ScatterOp> writes;
  for (ScatterOp write : kernel.getBody()->getOps<ScatterOp>())
    if (varying.contains(write.getValue()) &&
        tensorOf(write.getSink()).getRole() == Role::Scratch)
      writes.push_back(write);
  return writes;
}

/// Has a row with no gradient do nothing, if it would read and write more of
/// the trained tensors than the test reads. Products are best left in step.
static void skipUnusedRows(KernelOp kernel, BackwardOp backward,
                           ArrayRef<TensorOp> gradients) {
  int64_t tested = 0, spared = 0;
  for (TensorOp gradient : gradients)
    tested += sizeOf(rowType(gradient.getType()));
  WalkResult walked = kernel.getBody()->walk([&](Operation *op) {
    if (auto read = dyn_cast<GatherOp>(op);
        read && tensorOf(read.getTable()).getGradient() &&
        llvm::is_contained(read.getIndices(), kernel.getItem()))
      spared += sizeOf(read.getType());
    return isa<LinearOp>(op) ? WalkResult::interrupt() : WalkResult::advance();
  });
  if (walked.wasInterrupted() || spared <= 2 * tested)
    return;

  Block *body = kernel.getBody();
  Operation *first = &body->front();
  ImplicitLocOpBuilder builder(kernel.getLoc(), first);
  Value zero = createZero(builder, kernel.getLoc(), builder.getF32Type());
  Value size = zero;
  for (TensorOp gradient : gradients) {
    Value row = math::AbsFOp::create(
        builder, GatherOp::create(builder, TableOp::create(builder, gradient),
                                  kernel.getItem()));
    if (isa<ShapedType>(row.getType()))
      row = SumOp::create(builder, row);
    size = arith::AddFOp::create(builder, size, row);
  }
  auto branch = scf::IfOp::create(
      builder, zero.getType(),
      arith::CmpFOp::create(builder, arith::CmpFPredicate::UNE, size, zero),
      /*withElseRegion=*/true);
  Block *taken = branch.thenBlock();
  taken->getOperations().splice(taken->end(), body->getOperations(),
                                first->getIterator(), backward->getIterator());
  builder.setInsertionPointToEnd(taken);
  scf::YieldOp::create(builder, backward->getOperand(0));
  builder.setInsertionPointToEnd(branch.elseBlock());
  scf::YieldOp::create(builder, zero);
  builder.setInsertionPoint(backward);
  backward->setOperands(
      {branch.getResult(0),
       arith::ConstantOp::create(builder, builder.getF32FloatAttr(1))});
  simplify(kernel);
}

namespace {

class SweepPuller {
public:
  explicit SweepPuller(ModuleOp module) : symbols(module) {}

  void run(ProgramOp program) {
    SmallVector<KernelOp> kernels = withoutUnread(program);
    auto *loss = llvm::find_if(kernels, [](KernelOp kernel) {
      return !kernel.getBody()->getOps<BackwardOp>().empty();
    });
    if (loss != kernels.end()) {
      SmallVector<KernelOp> around{*loss};
      for (KernelOp sweep : llvm::make_range(kernels.begin(), loss)) {
        SmallVector<ScatterOp> writes = varyingWrites(sweep);
        if (writes.empty())
          continue;
        around.insert(llvm::find(around, *loss) + 1, createPullback(sweep));
        for (ScatterOp write : writes)
          around.insert(around.begin(), createClear(write));
      }
      kernels.insert(kernels.erase(loss), around.begin(), around.end());
    }
    program.setKernelsAttr(ArrayAttr::get(
        program.getContext(),
        llvm::map_to_vector(kernels, [](KernelOp kernel) -> Attribute {
          return FlatSymbolRefAttr::get(kernel);
        })));
  }

private:
  SmallVector<KernelOp> withoutUnread(ProgramOp program) {
    SmallVector<KernelOp> kept;
    DenseSet<TensorOp> read;
    for (Attribute name : llvm::reverse(program.getKernels())) {
      auto kernel =
          symbols.lookup<KernelOp>(cast<FlatSymbolRefAttr>(name).getAttr());
      if (isUnread(kernel, read)) {
        symbols.erase(kernel);
        continue;
      }
      kernel.walk([&](TableOp table) { read.insert(tensorOf(table)); });
      kept.push_back(kernel);
    }
    std::ranges::reverse(kept);
    return kept;
  }

  /// Makes it at the first call.
  TensorOp gradientOf(ScatterOp write) {
    TensorOp table = tensorOf(write.getSink());
    if (std::optional<StringRef> name = table.getGradient())
      return symbols.lookup<TensorOp>(*name);
    OpBuilder builder(table);
    auto gradient = TensorOp::create(builder, table.getLoc(), Role::Scratch,
                                     (table.getSymName() + ".gradient").str(),
                                     table.getType());
    gradient->setAttr(holdsGradient, builder.getUnitAttr());
    table.setGradient(symbols.insert(gradient).getValue());
    return gradient;
  }

  KernelOp createClear(ScatterOp write) {
    TensorOp gradient = gradientOf(write);
    ImplicitLocOpBuilder builder(write.getLoc(), gradient);
    Location loc = write.getLoc();
    int64_t size = sizeOf(gradient.getType()), run = std::gcd(size, 4);
    auto kernel = KernelOp::create(
        builder, (gradient.getSymName() + ".clear").str(),
        builder.getI64IntegerAttr(size / run), nullptr, nullptr);
    symbols.insert(kernel);
    builder.createBlock(&kernel.getCount());
    YieldOp::create(builder, createIndex(builder, loc, size / run));
    builder.createBlock(&kernel.getBodyRegion(), {}, builder.getI32Type(), loc);
    RankedTensorType view = gradient.getType().clone({size / run, run});
    Value sink =
        SinkOp::create(builder, SinkType::get(builder.getContext(), view),
                       gradient.getSymName());
    ScatterOp::create(builder, Combine::Set, sink, kernel.getItem(),
                      createZero(builder, loc, rowType(view)));
    YieldOp::create(builder, ValueRange());
    return kernel;
  }

  KernelOp createPullback(KernelOp sweep) {
    auto kernel = cast<KernelOp>(sweep->clone());
    kernel.setSymName((sweep.getSymName() + ".back").str());
    symbols.insert(kernel, std::next(sweep->getIterator()));
    kernel->setAttr(pullsBack, sweep.getSymNameAttr());
    ImplicitLocOpBuilder builder(kernel.getLoc(),
                                 kernel.getBody()->getTerminator());
    Value loss = createZero(builder, kernel.getLoc(), builder.getF32Type());
    SmallVector<TensorOp> gradients;
    bool writesOwnRows = true;
    for (ScatterOp write : varyingWrites(kernel)) {
      gradients.push_back(gradientOf(write));
      writesOwnRows &=
          llvm::equal(write.getIndices(), ValueRange(kernel.getItem())) &&
          contentsOf(write.getSink()) == gradients.back().getType();
      Value table = TableOp::create(
          builder,
          TableType::get(builder.getContext(), contentsOf(write.getSink())),
          gradients.back().getSymName());
      Value term = arith::MulFOp::create(
          builder, write.getValue(),
          GatherOp::create(builder, table, write.getIndices()));
      // There may be rows that no item read.
      absorb(term.getDefiningOp(), 1, Unused::All);
      if (isa<ShapedType>(term.getType()))
        term = SumOp::create(builder, term);
      loss = arith::AddFOp::create(builder, loss, term);
    }
    BackwardOp::create(
        builder, loss,
        arith::ConstantOp::create(builder, builder.getF32FloatAttr(1)));
    kernel.walk([](ScatterOp write) { write.erase(); });
    simplify(kernel);
    // Only integers follow from a claim.
    kernel.walk([](ClaimOp claim) { claim.erase(); });
    if (auto backward = kernel.getBody()->getOps<BackwardOp>();
        writesOwnRows && !backward.empty())
      skipUnusedRows(kernel, *backward.begin(), gradients);
    return kernel;
  }

  SymbolTable symbols;
};

struct PullBackSweepsPass
    : autodiff::impl::PullBackSweepsBase<PullBackSweepsPass> {
  void runOnOperation() override {
    SweepPuller puller(getOperation());
    for (ProgramOp program : getOperation().getOps<ProgramOp>())
      puller.run(program);
  }
};

} // namespace
