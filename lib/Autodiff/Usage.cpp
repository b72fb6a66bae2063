// Follows the uses of a tangent backwards, with the conditions under which they
// count. Every doubt is settled for "unused", which costs only speed.

#include "Usage.h"

#include "Linear.h"
#include "Uses.h"

#include "mlir/IR/Matchers.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::autodiff;
using namespace phasec::phase;

static int64_t lengthOf(Value array) { return shapeOf(array.getType())[0]; }

namespace {

constexpr auto ofRow = [](Extent extent) { return extent.ofRow(); };
constexpr auto ofSource = [](Extent extent) { return extent.ofSource(); };

struct Findings {
  explicit Findings(const Dependence &linear) : linear(linear) {}

  const Dependence &linear;
  Usage usage;
  Conditions conditions;
  /// What is assumed of a scan's carried value, until its body says worse.
  DenseMap<Value, Extent> carried;
  bool isStable = false;
};

/// Walks one block, from its last op to its first.
class Walker {
public:
  explicit Walker(Findings &findings) : findings(findings) {}

  void use(Value value, const Uses &added) {
    if (findings.linear.contains(value) && !added.empty())
      uses[value].add(added);
  }

  void run(Block &block) {
    for (Operation &op : llvm::reverse(block))
      if (llvm::any_of(op.getResults(),
                       [&](Value result) { return uses.contains(result); }))
        TypeSwitch<Operation *>(&op)
            .Case<scf::IfOp, MapOp, ScanOp>([&](auto known) { enter(known); })
            .Case<arith::SelectOp, ExtractOp, SliceOp, InsertOp, StackOp,
                  ConcatOp>([&](auto known) { visit(known, take(known)); })
            .Default([&](Operation *) { visit(&op, take(op.getResult(0))); });
  }

private:
  Uses take(Value value) { return std::exchange(uses[value], {}); }

  void visit(Operation *op, Uses result) {
    if (isa<arith::MulFOp, arith::DivFOp, LinearOp>(op))
      findings.usage[op] = result.extent().unused;
    if (isa<LinearOp, SplatOp>(op))
      result = result.with(ofSource);
    else if (!op->hasTrait<OpTrait::Elementwise>())
      result = result.with([](Extent extent) { return Extent{extent.unused}; });
    for (OpOperand &operand : op->getOpOperands())
      if (Unused factor = absorption(op, operand.getOperandNumber());
          factor != Unused::Nothing && !findings.linear.contains(operand.get()))
        result = result.atLeast(factor);
    for (Value operand : op->getOperands())
      use(operand, result);
  }

  void visit(arith::SelectOp op, const Uses &result) {
    for (bool side : {true, false})
      use(side ? op.getTrueValue() : op.getFalseValue(),
          op->hasAttr(clipsName)
              ? result.atLeast(Unused::Clipped)
              : result.onlyIf(conditions.name(op.getCondition(), side)));
  }

  void visit(StackOp op, const Uses &result) {
    for (auto [at, input] : llvm::enumerate(op.getInputs()))
      use(input, result.ofRows(at, 1).with(ofRow));
  }

  void visit(ConcatOp op, const Uses &result) {
    int64_t first = 0;
    for (Value input : op.getInputs()) {
      use(input, result.ofRows(first, lengthOf(input)));
      first += lengthOf(input);
    }
  }

  void visit(SliceOp op, const Uses &result) {
    uses[op.getInput()].addRows(result, op.getOffset(), lengthOf(op),
                                lengthOf(op.getInput()));
  }

  void visit(InsertOp op, const Uses &result) {
    use(op.getValue(), result.with(ofRow));
    use(op.getArray(), result.atLeast(Unused::Part));
  }

  void visit(ExtractOp op, const Uses &result) {
    Value array = op.getArray();
    if (APInt at; matchPattern(op.getIndex(), m_ConstantInt(&at)))
      return uses[array].addRows(result, at.getSExtValue(), 1, lengthOf(array));
    Unused skipped = rowsSkipped(op);
    use(array, result.with(
                   [&](Extent row) { return row.ofArray().atLeast(skipped); }));
  }

  /// The rows of an array that a read at a run-time index never comes to.
  static Unused rowsSkipped(ExtractOp read) {
    Operation *loop = loopOfIndex(read.getIndex());
    if (!loop)
      return Unused::Part;
    Value count = loop->getOperand(0);
    APInt known;
    bool isKnown = matchPattern(count, m_ConstantInt(&known));
    if (isKnown && known.sge(lengthOf(read.getArray())))
      return Unused::Nothing;
    Operation *source = read.getArray().getDefiningOp();
    if (!isa_and_present<MapOp, ScanOp>(source))
      return Unused::Part;
    // A map's transpose stops where its readers did.
    if (source->getOperand(0) == count ||
        (isa<MapOp>(source) &&
         source->getNumResults() == cast<MapOp>(source).getNumStacked() &&
         isAtMost(count, source->getOperand(0)) && !isKnown))
      return Unused::Nothing;
    return isKnown ? Unused::Part : Unused::Clipped;
  }

  void enter(scf::IfOp branch) {
    auto results = llvm::map_to_vector(
        branch.getResults(), [&](Value result) { return take(result); });
    for (Block *side : {branch.thenBlock(), branch.elseBlock()}) {
      SmallVector<Condition> known{
          conditions.name(branch.getCondition(), false)};
      if (side == branch.thenBlock())
        known = conditions.within(branch);
      Walker inner(findings);
      for (auto [yielded, result] :
           llvm::zip_equal(side->back().getOperands(), results))
        inner.use(yielded, result.given(known));
      inner.run(*side);
      for (auto &[captured, found] : inner.uses)
        use(captured, found.onlyIf(conditions.name(
                          branch.getCondition(), side == branch.thenBlock())));
    }
  }

  /// The conditions of one iteration mean nothing outside it, except for a row
  /// that only this iteration reads. Any other value goes unused if the loop
  /// has no iterations.
  void leave(Operation *loop, Walker &inner) {
    auto isOwnRow = [&](Operation *user) {
      auto read = dyn_cast<ExtractOp>(user);
      return !loop->isProperAncestor(user) ||
             (read && loopOfIndex(read.getIndex()) == loop);
    };
    bool runs = matchPattern(loop->getOperand(0), m_Constant());
    for (auto &[captured, found] : inner.uses) {
      if (found.empty())
        continue;
      if (!llvm::all_of(captured.getUsers(), isOwnRow))
        found = Uses(found.extent())
                    .atLeast(runs ? Unused::Nothing : Unused::Clipped);
      use(captured, found.onlyIf(conditions.within(loop)));
    }
  }

  void enter(MapOp map) {
    Walker inner(findings);
    for (auto [number, yielded] :
         llvm::enumerate(map.getYield()->getOperands())) {
      Uses result = take(map.getResult(number)).given(conditions.within(map));
      inner.use(yielded,
                number < map.getNumStacked() ? result.with(ofRow) : result);
    }
    inner.run(*map.getBody());
    leave(map, inner);
  }

  /// Only the results use the last iteration's carried values, and only the
  /// body uses those of the others.
  void enter(ScanOp scan) {
    SmallVector<Condition> runs = conditions.within(scan);
    auto results = llvm::map_to_vector(
        scan.getResults(), [&](Value result) { return take(result); });
    Walker inner(findings);
    for (auto [number, yielded] :
         llvm::enumerate(scan.getYield()->getOperands())) {
      Uses result = results[number].given(runs);
      if (number >= scan.getInits().size()) {
        inner.use(yielded, result.with(ofRow));
        continue;
      }
      Extent carried = findings.carried.lookup(scan.getCarried()[number]);
      inner.use(yielded, Uses(std::max(result.extent(), carried)));
    }
    inner.run(*scan.getBody());
    for (auto [carried, init, last] :
         llvm::zip(scan.getCarried(), scan.getInits(), results)) {
      Extent found = inner.take(carried).extent();
      if (Extent &assumed = findings.carried[carried]; assumed < found) {
        assumed = found;
        findings.isStable = false;
      }
      use(init, Uses(found).onlyIf(runs));
      use(init,
          last.with([&](Extent extent) { return std::max(extent, found); }));
    }
    leave(scan, inner);
  }

  Findings &findings;
  Conditions &conditions = findings.conditions;
  llvm::MapVector<Value, Uses> uses;
};

} // namespace

Usage autodiff::findUsage(Block &block, const Dependence &linear, Value root) {
  Findings findings(linear);
  while (!std::exchange(findings.isStable, true)) {
    Walker walker(findings);
    walker.use(root, Uses(Extent()));
    walker.run(block);
  }
  return std::move(findings.usage);
}
