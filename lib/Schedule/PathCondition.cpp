// What is known of an iteration, given that the scan goes on after it.

#include "PathCondition.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;
using namespace phasec::schedule;

static bool isConstant(Value condition, bool truth) {
  return truth ? matchPattern(condition, m_One())
               : matchPattern(condition, m_Zero());
}

Value schedule::negatedBy(Value condition) {
  auto flip = condition.getDefiningOp<arith::XOrIOp>();
  return flip && isConstant(flip.getRhs(), true) ? flip.getLhs() : Value();
}

std::optional<Choice> schedule::asChoice(Value value) {
  if (auto select = value.getDefiningOp<arith::SelectOp>())
    return Choice{select.getCondition(), select.getTrueValue(),
                  select.getFalseValue()};
  auto branch = value.getDefiningOp<scf::IfOp>();
  if (!branch)
    return std::nullopt;
  unsigned number = cast<OpResult>(value).getResultNumber();
  return Choice{branch.getCondition(), branch.thenYield().getOperand(number),
                branch.elseYield().getOperand(number)};
}

void schedule::forEachImplied(Value condition, bool truth,
                              function_ref<void(Value, bool)> imply) {
  Operation *op = condition.getDefiningOp();
  if (Value opposite = negatedBy(condition)) {
    imply(opposite, !truth);
  } else if (truth ? isa_and_present<arith::AndIOp>(op)
                   : isa_and_present<arith::OrIOp>(op)) {
    for (Value term : op->getOperands())
      imply(term, truth);
  } else if (auto choice = asChoice(condition)) {
    auto [chooser, ifTrue, ifFalse] = *choice;
    bool chosen = isConstant(ifFalse, !truth);
    if (chosen || isConstant(ifTrue, !truth)) {
      imply(chooser, chosen);
      imply(chosen ? ifTrue : ifFalse, truth);
    }
  }
}

DenseMap<Value, bool> schedule::findImplied(Value condition, bool truth) {
  DenseMap<Value, bool> known;
  SmallVector<std::pair<Value, bool>> pending{{condition, truth}};
  while (!pending.empty())
    if (auto next = pending.pop_back_val(); known.insert(next).second)
      forEachImplied(next.first, next.second, [&](Value part, bool is) {
        pending.emplace_back(part, is);
      });
  return known;
}

PathCondition::PathCondition(ScanOp scan) : yield(scan.getYield()) {
  for (GuardOp guard : scan.getOps<GuardOp>())
    learnFromGuard(guard.getCondition(), true);
}

/// The next iteration passes its guards, which tells what this one yields.
void PathCondition::learnFromGuard(Value condition, bool truth) {
  if (isa<BlockArgument>(condition) &&
      condition.getParentBlock() == yield->getBlock()) {
    flags.insert(condition);
    return known.insert_range(
        findImplied(yield->getOperand(positionOf(condition)), truth));
  }
  forEachImplied(condition, truth,
                 [&](Value part, bool is) { learnFromGuard(part, is); });
}

std::optional<bool> PathCondition::truthOf(Value condition) const {
  if (auto found = known.find(condition); found != known.end())
    return found->second;
  Value opposite = negatedBy(condition);
  std::optional<bool> truth = opposite ? truthOf(opposite) : std::nullopt;
  return truth ? std::optional(!*truth) : std::nullopt;
}

Value PathCondition::nextOf(Value carried) const {
  Value next = yield->getOperand(positionOf(carried));
  // A flag must say when the scan does not go on.
  if (flags.contains(carried))
    return next;
  while (auto select = next.getDefiningOp<arith::SelectOp>()) {
    std::optional<bool> truth = truthOf(select.getCondition());
    if (!truth)
      break;
    next = *truth ? select.getTrueValue() : select.getFalseValue();
  }
  return next;
}
