// Adds the programs of a review, which phasec/Abi/Review.h describes.

#include "Review.h"

#include "phasec/Abi/Call.h"
#include "phasec/Abi/Review.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;

/// A trial has items only after so many reviews in a row have found no change.
/// So however tensors are written, at most one call in this many runs twice.
static constexpr int64_t quietBeforeTrials = 16;

void transforms::addReview(ModuleOp module, SymbolTable &symbols,
                           ArrayRef<Copies *> all) {
  using enum arith::CmpIPredicate;
  UpkeepBuilder builder(module.getLoc(), module.getContext());
  auto addWords = [&](StringRef name, ArrayRef<int64_t> shape) {
    auto tensor =
        TensorOp::create(builder, builder.getLoc(), Role::Derived, name.str(),
                         RankedTensorType::get(shape, builder.getI32Type()));
    symbols.insert(tensor, module.getBody()->begin());
    return tensor;
  };
  TensorOp items = addWords(abi::reviewedItems, {});
  TensorOp trial = addWords(abi::trialCall, abi::CallFields);
  TensorOp retrial = addWords(abi::retrialCall, abi::CallFields);
  TensorOp quiet = addWords("@review.quiet", {});
  TensorOp differs = addWords("@review.differs", {});

  auto isTried = [&](UpkeepBuilder &where) {
    return where.compare(eq, where.load(quiet), quietBeforeTrials);
  };
  auto giveItems = [&](TensorOp call, Value condition) {
    Value count = builder.orZero(condition, builder.load(items));
    builder.store(Combine::Set, call, count, builder.number(abi::ItemsLeft));
  };
  auto addProgram = [&](StringRef name, ArrayRef<KernelOp> kernels) {
    SmallVector<Attribute> names;
    for (KernelOp kernel : kernels)
      names.push_back(FlatSymbolRefAttr::get(kernel->getBlock()
                                                 ? kernel.getSymNameAttr()
                                                 : symbols.insert(kernel)));
    builder.setInsertionPointToEnd(module.getBody());
    ProgramOp::create(builder, name, builder.getArrayAttr(names),
                      builder.getArrayAttr({}), builder.getArrayAttr({}));
  };

  addProgram(abi::compareProgram, llvm::map_to_vector(all, [&](Copies *each) {
               return each->createComparison(differs, isTried);
             }));

  KernelOp admit = builder.openKernel("@review.admit", 1);
  giveItems(trial, isTried(builder));
  addProgram(abi::admitProgram, admit);

  SmallVector<KernelOp> judge{builder.openKernel("@review.judge", 1)};
  Value wasTried = isTried(builder);
  Value longer = builder.with<arith::MinSIOp>(
      builder.with<arith::AddIOp>(builder.load(quiet), 1), quietBeforeTrials);
  Value changed = builder.compare(ne, builder.load(differs), 0);
  Value areUnmended = arith::AndIOp::create(builder, changed, wasTried);
  for (Copies *each : all) {
    changed = arith::OrIOp::create(
        builder, changed, each->concludeComparison(builder, areUnmended));
    judge.push_back(each->kernelFor(Copies::Task::Renew));
  }
  Value same = builder.negate(changed);
  Value run = builder.orZero(same, longer);
  builder.store(Combine::Set, quiet, run);
  builder.store(Combine::Set, differs, builder.number(0));
  giveItems(retrial,
            builder.negate(arith::AndIOp::create(builder, same, wasTried)));
  giveItems(trial, builder.compare(eq, run, quietBeforeTrials));
  // A read that follows a write would wait for all reads before that.
  Block *body = judge[0].getBody();
  for (ScatterOp write : llvm::to_vector(body->getOps<ScatterOp>()))
    write->moveBefore(body->getTerminator());
  addProgram(abi::judgeProgram, judge);
}
