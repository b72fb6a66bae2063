// Makes each long sum of wide arrays add its terms as the layers give them.

#include "SortTerms.h"

#include "phasec/Analysis/Depths.h"

using namespace mlir;
using namespace phasec;
using analysis::Depths;
using tile::narrowestTiled;

/// A shorter sum keeps few arrays waiting in any order.
static constexpr size_t fewestSorted = 6;

static bool isWideSum(Operation *op) {
  return isa_and_present<arith::AddFOp, arith::SubFOp>(op) &&
         phase::sizeOf(op->getResult(0).getType()) >= narrowestTiled;
}

static bool isInsideSum(Operation *op) {
  return isWideSum(op) && op->hasOneUse() && isWideSum(*op->user_begin()) &&
         op->user_begin()->getBlock() == op->getBlock();
}

void transforms::sortTermsByDepth(Block &block) {
  Depths depths(block);
  for (Operation *total : llvm::filter_to_vector(
           llvm::make_pointer_range(block),
           [](Operation *op) { return isWideSum(op) && !isInsideSum(op); })) {
    struct Term {
      Value value;
      bool isNegative;
    };
    SmallVector<Term> terms;
    SmallVector<Operation *> sums;
    auto collect = [&](auto &collect, Operation *sum, bool isNegative) -> void {
      sums.push_back(sum);
      for (OpOperand &use : sum->getOpOperands()) {
        bool own =
            isNegative != (isa<arith::SubFOp>(sum) && use.getOperandNumber());
        if (isInsideSum(use.get().getDefiningOp()))
          collect(collect, use.get().getDefiningOp(), own);
        else
          terms.push_back({use.get(), own});
      }
    };
    collect(collect, total, false);
    auto isShallower = [&](Term a, Term b) {
      return depths.of(a.value.getDefiningOp()) <
             depths.of(b.value.getDefiningOp());
    };
    if (terms.size() < fewestSorted || llvm::is_sorted(terms, isShallower))
      continue;
    llvm::stable_sort(terms, isShallower);

    // The old op stays as the last of the sum, since it has a depth.
    ImplicitLocOpBuilder builder(total->getLoc(), total);
    Value sum;
    for (auto [value, isNegative] : llvm::drop_end(terms))
      if (!sum)
        sum = isNegative ? arith::NegFOp::create(builder, value) : value;
      else if (isNegative)
        sum = arith::SubFOp::create(builder, sum, value);
      else
        sum = arith::AddFOp::create(builder, sum, value);
    Value last = terms.back().value;
    if (terms.back().isNegative != isa<arith::SubFOp>(total))
      last = arith::NegFOp::create(builder, last);
    total->setOperands({sum, last});
    for (Operation *old : llvm::drop_begin(sums))
      old->erase();
  }
}
