// Makes kernels and programs, and checks each kernel once it is whole.

#include "Elaborate/Build/KernelBuilder.h"

#include "Elaborate/Build/ArrayOps.h"
#include "Elaborate/Build/Converter.h"
#include "Elaborate/Build/Lapses.h"
#include "Elaborate/Build/LargeArrays.h"
#include "Elaborate/Build/Overruns.h"
#include "Elaborate/Build/Unnest.h"
#include "Locations.h"

#include "mlir/IR/Iterators.h"
#include "mlir/IR/Matchers.h"

using namespace phasec;
using namespace phasec::frontend;

/// Removes what loops made in case they would need it: guards that always hold,
/// and values without a use.
static void tidy(mlir::Region &region) {
  region.walk<mlir::WalkOrder::PostOrder, mlir::ReverseIterator>(
      [](mlir::Operation *op) {
        auto guard = llvm::dyn_cast<phase::GuardOp>(op);
        if (guard ? mlir::matchPattern(guard.getCondition(), mlir::m_One())
                  : !op->getNumRegions() && mlir::isOpTriviallyDead(op))
          op->erase();
      });
}

phase::KernelOp
KernelBuilder::emitKernel(const Twine &name,
                          function_ref<void(const Numeric &item)> body) {
  builder.setInsertionPointToEnd(builder.module.getBody());
  auto kernel =
      builder.emit<phase::KernelOp>(name.str(), nullptr, nullptr, nullptr);
  builder.symbols.insert(kernel);
  SaveAndRestore inKernel(mode.inKernel, true);
  SaveAndRestore owner(mode.sweepsFor,
                       mode.sweepsFor ? mode.sweepsFor : kernel);
  OpenBlock block(builder);
  Numeric item = block.addArgument(Element::I32);
  calls.frame->counters = {item};
  body(item);
  calls.frame->counters.clear();
  builder.emit<phase::YieldOp>();
  kernel.getBodyRegion().push_back(block.take().release());
  scopes.changes.clear();
  // A sweep is not whole before it computes what it captures.
  if (mode.sweepsFor == kernel &&
      reporter.diagnostics.size() == numKernelErrors)
    takeArraysApart(kernel, /*isSweep=*/false, builder, budget);
  return kernel;
}

void KernelBuilder::emitCount(phase::KernelOp kernel, int64_t maxItems,
                              function_ref<Value()> count) {
  SaveAndRestore inKernel(mode.inKernel, true);
  OpenBlock block(builder);
  if (MaybeNumeric items = converter.numeric(count()))
    builder.emit<phase::YieldOp>(builder.toIr(*items));
  kernel.getCount().push_back(block.take().release());
  kernel.setMaxItems(maxItems);
}

void KernelBuilder::discard(phase::KernelOp kernel) {
  for (phase::KernelOp each : std::exchange(sweepsOf[kernel], {}))
    discard(each);
  builder.symbols.remove(kernel);
  mlir::Block &keeper = builder.keepDiscarded(std::make_unique<mlir::Block>());
  kernel->moveBefore(&keeper, keeper.end());
}

/// An array beyond the limit that an item would have to hold.
static mlir::Value largeOperandOf(mlir::Operation *op) {
  auto operand = llvm::find_if(op->getOperands(), isLargeArray);
  if (operand == op->operand_end() || mlir::isOpTriviallyDead(op) ||
      (!op->getNumRegions() && llvm::any_of(op->getResults(), isLargeArray)))
    return {};
  auto reshape = (*operand).getDefiningOp<phase::ReshapeOp>();
  return reshape ? reshape->getOperand(0) : *operand;
}

void KernelBuilder::checkKernel(phase::KernelOp kernel) {
  // Other errors leave holes in the code.
  if (reporter.diagnostics.size() > numKernelErrors)
    return;
  for (phase::KernelOp each : sweepsOf.lookup(kernel))
    checkKernel(each);
  auto report = [&](Diag kind, mlir::Operation *op, std::string message) {
    reporter.diagnostics.push_back(
        {kind, toTrace(op->getLoc(), request.sources), std::move(message)});
    ++numKernelErrors;
  };
  kernel.walk([&](mlir::Operation *op) {
    mlir::Value large = largeOperandOf(op);
    if (large)
      report(Diag::TooLarge, op, tooLarge(phase::shapeOf(large.getType())));
    return large ? mlir::WalkResult::interrupt() : mlir::WalkResult::advance();
  });
  if (!isFirstEdition())
    for (auto &[op, message] : findOverruns(kernel, whileLoops))
      report(Diag::OutOfRange, op, std::move(message));
}

void KernelBuilder::tidyKernels() {
  builder.forgetDiscarded();
  for (auto kernel : builder.module.getOps<phase::KernelOp>()) {
    if (request.numerics.checked)
      lapses.reportLapses(kernel);
    llvm::for_each(kernel->getRegions(), tidy);
    unnestBranches(kernel);
  }
}

void KernelBuilder::emitProgram(StringRef name,
                                ArrayRef<phase::KernelOp> kernels,
                                ArrayRef<mlir::Attribute> inputs,
                                ArrayRef<mlir::Attribute> outputs) {
  SmallVector<mlir::Attribute> names;
  for (phase::KernelOp kernel : kernels) {
    checkKernel(kernel);
    for (phase::KernelOp each : sweepsOf.lookup(kernel))
      names.push_back(mlir::FlatSymbolRefAttr::get(each.getSymNameAttr()));
    names.push_back(mlir::FlatSymbolRefAttr::get(kernel.getSymNameAttr()));
  }
  builder.setInsertionPointToEnd(builder.module.getBody());
  builder.emit<phase::ProgramOp>(name, builder.getArrayAttr(names),
                                 builder.getArrayAttr(inputs),
                                 builder.getArrayAttr(outputs));
}
