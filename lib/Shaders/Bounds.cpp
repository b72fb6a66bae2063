// Finds integers that cannot be negative or large, and so need no check.

#include "Bounds.h"

#include "phasec/Dialect/Phase/Ops.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace phasec::shaders {

/// The search does not remember, so it must be short.
static constexpr int deepestSearch = 6;

/// The most that the value can be, read without a sign.
static uint64_t greatestOf(Value value, int depth) {
  constexpr uint64_t unknown = UINT32_MAX;
  if (APInt bits; matchPattern(value, m_ConstantInt(&bits)))
    return bits.getZExtValue();
  if (auto argument = dyn_cast<BlockArgument>(value)) {
    Operation *loop = argument.getOwner()->getParentOp();
    auto map = dyn_cast<phase::MapOp>(loop);
    auto scan = dyn_cast<phase::ScanOp>(loop);
    if (argument.getArgNumber() != 0 || !(map || scan))
      return unknown;
    return std::min((map ? map.getBound() : scan.getBound()) - 1, unknown);
  }
  Operation *op = value.getDefiningOp();
  if (depth == deepestSearch)
    return unknown;
  auto operand = [&](int number) {
    return greatestOf(op->getOperand(number), depth + 1);
  };
  auto ifPositive = [&](uint64_t bound) {
    return std::max(operand(0), operand(1)) <= INT32_MAX ? bound : unknown;
  };
  if (isa<phase::SplatOp, arith::DivUIOp, arith::ShRUIOp>(op))
    return operand(0);
  if (isa<arith::AddIOp>(op))
    return std::min(operand(0) + operand(1), unknown);
  if (isa<arith::MulIOp>(op))
    return std::min(operand(0) * operand(1), unknown);
  if (isa<arith::AndIOp, arith::MinUIOp>(op))
    return std::min(operand(0), operand(1));
  // The front end rules out a divisor of zero.
  if (isa<arith::RemUIOp>(op))
    return std::min(operand(0), operand(1) - 1);
  if (isa<arith::RemSIOp>(op))
    return ifPositive(std::min(operand(0), operand(1) - 1));
  if (isa<arith::DivSIOp, arith::ShRSIOp>(op))
    return ifPositive(operand(0));
  return unknown;
}

bool isWithin(Value value, int64_t end) {
  return greatestOf(value, 0) < static_cast<uint64_t>(end);
}

} // namespace phasec::shaders
