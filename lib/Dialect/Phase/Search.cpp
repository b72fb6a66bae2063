// The one form of a loop that skips iterations, however its source does so.

#include "phasec/Dialect/Phase/Search.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;

bool Search::persists(unsigned position) const {
  ScanOp inner = scan, around = outer;
  auto start = dyn_cast<BlockArgument>(inner.getInits()[position]);
  return start && llvm::is_contained(around.getCarried(), start) &&
         around.getYield()->getOperand(start.getArgNumber() - 1) ==
             inner.getResult(position);
}

std::optional<Search> Search::match(Operation *op) {
  auto scan = dyn_cast<ScanOp>(op);
  auto outer = scan ? dyn_cast<ScanOp>(op->getParentOp()) : ScanOp();
  if (!outer || !scan.getStacked().empty() || !scan.getTrips().use_empty() ||
      !scan.getIndex().use_empty() || !isMemoryEffectFree(scan) ||
      scan.getOps<GuardOp>().empty())
    return std::nullopt;
  auto left = scan.getCount().getDefiningOp<arith::SubIOp>();
  auto carried = scan.getCarried();
  Value flag;
  if (!left ||
      !matchPattern((*scan.getOps<GuardOp>().begin()).getCondition(),
                    m_Op<arith::XOrIOp>(matchers::m_Any(&flag), m_One())) ||
      !llvm::is_contained(carried, flag))
    return std::nullopt;
  Search search{scan, outer, left.getLhs(), 0,
                cast<BlockArgument>(flag).getArgNumber() - 1};
  if (!matchPattern(scan.getInits()[search.found], m_Zero()))
    return std::nullopt;
  for (; search.counter < carried.size(); ++search.counter)
    if (scan.getInits()[search.counter] == left.getRhs() &&
        search.persists(search.counter) &&
        matchPattern(scan.getYield()->getOperand(search.counter),
                     m_Op<arith::AddIOp>(
                         matchers::m_Val(carried[search.counter]), m_One())))
      return search;
  return std::nullopt;
}
