// Follows the uses of a tangent backwards, with the conditions under which they
// count. Every doubt is settled for "unused", which costs only speed.

#include "Usage.h"

#include "Linear.h"

#include "mlir/IR/Matchers.h"
#include "llvm/ADT/BitVector.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::autodiff;
using namespace phasec::phase;

namespace {

struct Extent {
  Unused unused = Unused::Nothing;
  /// For a part: along this many leading axes, some of every row is used.
  int axes = 0;

  bool operator==(const Extent &) const = default;
  /// Whether this leaves less unused.
  bool operator<(const Extent &other) const {
    return std::pair(unused, other.axes) < std::pair(other.unused, axes);
  }

  Extent atLeast(Unused least) const { return std::max(*this, Extent{least}); }

  Extent ofRow() const {
    if (unused != Unused::Part)
      return *this;
    return axes ? Extent{Unused::Part, axes - 1} : Extent{Unused::All};
  }

  /// Of an array in which every row has this extent.
  Extent ofArray() const {
    return unused == Unused::Part ? Extent{Unused::Part, axes + 1} : *this;
  }

  /// Of a value that all of these elements are made from.
  Extent ofSource() const { return unused == Unused::Part ? Extent() : *this; }
};

using Condition = std::pair<Value, bool>;

struct Use {
  Extent extent;
  /// Unless all of these hold, nothing is used.
  SmallVector<Condition, 2> conditions;

  bool includes(const Use &other) const {
    return !(other.extent < extent) &&
           llvm::all_of(conditions, [&](const Condition &condition) {
             return llvm::is_contained(other.conditions, condition);
           });
  }
};

/// The uses of one value.
class Uses {
public:
  Uses() = default;
  explicit Uses(Extent extent) : list{{extent, {}}} {}

  bool empty() const { return list.empty(); }

  /// What holds whatever the conditions are.
  Extent extent() const {
    Extent best{Unused::All};
    for (const Use &use : list)
      if (use.conditions.empty())
        best = std::min(best, use.extent);
    return best;
  }

  void add(const Uses &uses) {
    for (const Use &use : uses.list)
      add(use);
  }

  /// Adds uses of some of an array's rows. Together, such uses may cover it.
  void addRows(const Uses &uses, int64_t first, int64_t count, int64_t length) {
    add(uses.with([](Extent extent) { return extent.atLeast(Unused::Part); }));
    if (uses.extent().unused > Unused::Clipped || first < 0 ||
        first + count > length)
      return;
    rows.resize(length);
    rows.set(first, first + count);
    ofRows = std::max(ofRows, uses.extent());
    if (rows.all())
      add(Uses(ofRows));
  }

  template <typename Change>
  Uses with(Change change) const {
    Uses changed;
    for (const Use &use : list)
      changed.add(Use{std::invoke(change, use.extent), use.conditions});
    return changed;
  }

  Uses onlyIf(Value condition, bool holds) const {
    Uses changed;
    for (Use use : list) {
      if (use.conditions.size() == most)
        use = {{Unused::All}, {}};
      else if (!llvm::is_contained(use.conditions, Condition(condition, holds)))
        use.conditions.emplace_back(condition, holds);
      changed.add(use);
    }
    return changed;
  }

private:
  static constexpr size_t most = 8;

  void add(Use use) {
    // A use on each side of one choice is a use on both.
    for (Condition &condition : use.conditions) {
      Use opposite = use;
      opposite.extent = {Unused::All};
      opposite.conditions[&condition - use.conditions.begin()].second ^= true;
      const Use *other = llvm::find_if(
          list, [&](const Use &known) { return known.includes(opposite); });
      if (other == list.end() || other->extent.unused == Unused::All ||
          !llvm::is_contained(other->conditions,
                              Condition(condition.first, !condition.second)))
        continue;
      use.extent = std::max(use.extent, other->extent);
      use.conditions.erase(&condition);
      return add(std::move(use));
    }
    if (llvm::any_of(list,
                     [&](const Use &known) { return known.includes(use); }))
      return;
    llvm::erase_if(list, [&](const Use &known) { return use.includes(known); });
    if (list.size() < most || use.conditions.empty())
      list.push_back(std::move(use));
  }

  SmallVector<Use, 1> list;
  llvm::BitVector rows;
  Extent ofRows;
};

struct Findings {
  explicit Findings(const Dependence &linear) : linear(linear) {}

  const Dependence &linear;
  Usage usage;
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
            .Case<arith::SelectOp, ExtractOp, SliceOp, InsertOp>(
                [&](auto known) { visit(known, take(known)); })
            .Default([&](Operation *) { visit(&op, take(op.getResult(0))); });
  }

private:
  Uses take(Value value) { return std::exchange(uses[value], {}); }

  static int64_t lengthOf(Value array) { return shapeOf(array.getType())[0]; }

  void visit(Operation *op, Uses result) {
    if (isa<arith::MulFOp, arith::DivFOp, LinearOp>(op))
      findings.usage[op] = result.extent().unused;
    if (isa<LinearOp, SplatOp>(op))
      result = result.with(&Extent::ofSource);
    else if (isa<StackOp>(op))
      result = result.with(&Extent::ofRow);
    else if (isa<ConcatOp>(op))
      result =
          result.with([](Extent extent) { return extent.ofRow().ofArray(); });
    else if (isa<ReshapeOp>(op))
      result = result.with([](Extent extent) { return Extent{extent.unused}; });
    for (OpOperand &operand : op->getOpOperands())
      if (Unused factor = absorption(op, operand.getOperandNumber());
          !findings.linear.contains(operand.get()))
        result =
            result.with([&](Extent extent) { return extent.atLeast(factor); });
    for (Value operand : op->getOperands())
      use(operand, result);
  }

  void visit(arith::SelectOp op, const Uses &result) {
    for (bool side : {true, false})
      use(side ? op.getTrueValue() : op.getFalseValue(),
          op->hasAttr(clipsName) ? result.with([](Extent extent) {
            return extent.atLeast(Unused::Clipped);
          })
                                 : result.onlyIf(op.getCondition(), side));
  }

  void visit(SliceOp op, const Uses &result) {
    uses[op.getInput()].addRows(result, op.getOffset(), lengthOf(op),
                                lengthOf(op.getInput()));
  }

  void visit(InsertOp op, const Uses &result) {
    use(op.getValue(), result.with(&Extent::ofRow));
    use(op.getArray(), result.with([](Extent extent) {
      return extent.atLeast(Unused::Part);
    }));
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
    auto index = dyn_cast<BlockArgument>(read.getIndex());
    Operation *loop = index ? index.getOwner()->getParentOp() : nullptr;
    if (!isa_and_present<MapOp, ScanOp>(loop) || index.getArgNumber() != 0)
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
      Walker inner(findings);
      for (auto [yielded, result] :
           llvm::zip_equal(side->back().getOperands(), results))
        inner.use(yielded, result);
      inner.run(*side);
      for (auto &[captured, found] : inner.uses)
        use(captured,
            found.onlyIf(branch.getCondition(), side == branch.thenBlock()));
    }
  }

  /// The conditions of one iteration mean nothing outside it. And a loop with a
  /// run-time count may have no iterations.
  void leave(Operation *loop, Walker &inner) {
    bool runs = matchPattern(loop->getOperand(0), m_Constant());
    for (auto &[captured, found] : inner.uses)
      if (!found.empty())
        use(captured, Uses(found.extent().atLeast(runs ? Unused::Nothing
                                                       : Unused::Clipped)));
  }

  void enter(MapOp map) {
    Walker inner(findings);
    for (auto [number, yielded] :
         llvm::enumerate(map.getYield()->getOperands())) {
      Uses result = take(map.getResult(number));
      inner.use(yielded, number < map.getNumStacked()
                             ? result.with(&Extent::ofRow)
                             : result);
    }
    inner.run(*map.getBody());
    leave(map, inner);
  }

  /// Only the results use the last iteration's carried values, and only the
  /// body uses those of the others.
  void enter(ScanOp scan) {
    Walker inner(findings);
    for (auto [number, yielded] :
         llvm::enumerate(scan.getYield()->getOperands())) {
      Uses result = take(scan.getResult(number));
      if (number >= scan.getInits().size()) {
        inner.use(yielded, result.with(&Extent::ofRow));
        continue;
      }
      Extent carried = findings.carried.lookup(scan.getCarried()[number]);
      inner.use(yielded, Uses(std::max(result.extent(), carried)));
    }
    inner.run(*scan.getBody());
    for (auto [carried, init] :
         llvm::zip_equal(scan.getCarried(), scan.getInits())) {
      Extent found = inner.take(carried).extent();
      if (Extent &assumed = findings.carried[carried]; assumed < found) {
        assumed = found;
        findings.isStable = false;
      }
      use(init, Uses(found));
    }
    leave(scan, inner);
  }

  Findings &findings;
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
