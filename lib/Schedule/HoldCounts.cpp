// hold-counts: a kernel that changes what its count reads gets its count from
// an earlier one. Otherwise a block that starts late would find another count.

#include "phasec/Schedule/Passes.h"

#include "phasec/Analysis/WrittenTensors.h"
#include "phasec/Dialect/Phase/Ops.h"

#include "llvm/ADT/SetOperations.h"

namespace phasec::schedule {
#define GEN_PASS_DEF_HOLDCOUNTS
#include "Plan/SchedulePasses.h.inc"
} // namespace phasec::schedule

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;

static bool changesOwnCount(KernelOp kernel) {
  DenseSet<TensorOp> read;
  kernel.getCount().walk([&](TableOp table) { read.insert(tensorOf(table)); });
  return llvm::set_intersects(read, analysis::writtenTensors(kernel));
}

/// Gives the new kernel, of one item, which stores the count.
static KernelOp moveCountOut(KernelOp kernel, SymbolTable &symbols) {
  Location loc = kernel.getLoc();
  OpBuilder builder(kernel.getContext());
  Type i32 = builder.getI32Type();
  auto count = TensorOp::create(builder, loc, Role::Derived,
                                (kernel.getSymName() + ".count").str(),
                                RankedTensorType::get({}, i32));
  auto counter =
      KernelOp::create(builder, loc, (kernel.getSymName() + ".when").str(),
                       builder.getI64IntegerAttr(1), nullptr, nullptr);
  symbols.insert(count, kernel->getIterator());
  symbols.insert(counter, kernel->getIterator());
  builder.createBlock(&counter.getCount());
  YieldOp::create(builder, loc, createIndex(builder, loc, 1));

  counter.getBodyRegion().takeBody(kernel.getCount());
  counter.getBody()->addArgument(i32, loc);
  Operation *yield = counter.getBody()->getTerminator();
  builder.setInsertionPoint(yield);
  ScatterOp::create(builder, loc, Combine::Set,
                    SinkOp::create(builder, loc, count), ValueRange(),
                    yield->getOperand(0));
  yield->setOperands({});

  builder.createBlock(&kernel.getCount());
  Value held = GatherOp::create(
      builder, loc, TableOp::create(builder, loc, count), ValueRange());
  YieldOp::create(builder, loc, held);
  return counter;
}

namespace {

struct HoldCountsPass : schedule::impl::HoldCountsBase<HoldCountsPass> {
  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    DenseMap<Attribute, Attribute> counters;
    for (KernelOp kernel : llvm::to_vector(getOperation().getOps<KernelOp>()))
      if (changesOwnCount(kernel))
        counters[FlatSymbolRefAttr::get(kernel)] =
            FlatSymbolRefAttr::get(moveCountOut(kernel, symbols));
    for (auto program : getOperation().getOps<ProgramOp>()) {
      SmallVector<Attribute> order;
      for (Attribute kernel : program.getKernels()) {
        if (Attribute counter = counters.lookup(kernel))
          order.push_back(counter);
        order.push_back(kernel);
      }
      program.setKernelsAttr(ArrayAttr::get(&getContext(), order));
    }
  }
};

} // namespace
