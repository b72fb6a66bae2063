// What an iteration of a ray loop does if it takes no branch with heavy ops.

#include "Skipping.h"

#include "../FlatBlock.h"
#include "../PathCondition.h"
#include "../RayLoops.h"
#include "../Splitter.h"
#include "phasec/Dialect/Phase/Simplify.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;
using namespace phasec::schedule;

bool schedule::isAlwaysHeavy(Block &block) {
  return llvm::any_of(block, [](Operation &op) {
    auto branch = dyn_cast<scf::IfOp>(op);
    if (!branch)
      return workOf(&op).isHeavy();
    return branch.elseBlock() && isAlwaysHeavy(*branch.thenBlock()) &&
           isAlwaysHeavy(*branch.elseBlock());
  });
}

using Truth = std::pair<Value, bool>;

/// The values of `body` whose truths together are this one's.
static void collectTerms(Truth whole, Block *body, SmallVector<Truth> &terms) {
  SmallVector<Truth> parts;
  forEachImplied(whole.first, whole.second,
                 [&](Value part, bool is) { parts.emplace_back(part, is); });
  if (parts.empty() || llvm::any_of(parts, [&](Truth part) {
        return body->getParent()->isProperAncestor(
            part.first.getParentRegion());
      }))
    return terms.push_back(whole);
  for (Truth part : parts)
    collectTerms(part, body, terms);
}

static Value createTruth(OpBuilder &builder, Location loc, bool truth) {
  return arith::ConstantOp::create(builder, loc, builder.getBoolAttr(truth));
}

static Value createTerm(ImplicitLocOpBuilder &builder, Truth term) {
  if (term.second)
    return term.first;
  return arith::XOrIOp::create(builder, term.first,
                               createTruth(builder, builder.getLoc(), true));
}

/// The carried value that a guard tests, if it tests nothing else.
static Value flagOf(GuardOp guard) {
  Value flag = guard.getCondition();
  return isa<BlockArgument>(flag) && flag.getParentBlock() == guard->getBlock()
             ? flag
             : Value();
}

ScanOp schedule::splitFlags(ScanOp scan) {
  // What follows a `break` is in a branch, and may hold another.
  PathCondition path(scan);
  DenseSet<Operation *> afterBreaks;
  scan.walk([&](scf::IfOp branch) {
    if (path.truthOf(branch.getCondition()) && !isCostly(branch))
      afterBreaks.insert(branch);
  });
  const FlatBlock speculated(*scan.getBody(), [&](scf::IfOp branch) {
    return afterBreaks.contains(branch);
  });

  for (GuardOp guard : llvm::to_vector(scan.getOps<GuardOp>())) {
    SmallVector<Truth> terms;
    collectTerms({guard.getCondition(), true}, scan.getBody(), terms);
    ImplicitLocOpBuilder builder(guard.getLoc(), guard);
    for (Truth term : terms)
      GuardOp::create(builder, createTerm(builder, term));
    guard.erase();
  }
  for (GuardOp guard : llvm::to_vector(scan.getOps<GuardOp>())) {
    Value flag = flagOf(guard);
    if (!flag || !flag.hasOneUse() ||
        !scan.getResult(positionOf(flag)).use_empty())
      continue;
    SmallVector<Truth> terms;
    collectTerms({scan.getYield()->getOperand(positionOf(flag)), true},
                 scan.getBody(), terms);
    if (terms.size() < 2)
      continue;
    ImplicitLocOpBuilder builder(guard.getLoc(), scan.getYield());
    for (Truth term : terms) {
      builder.setInsertionPoint(scan.getYield());
      Value init = scan.getInits()[positionOf(flag)];
      scan = carryAlso(scan, init, createTerm(builder, term));
      builder.setInsertionPoint(guard);
      GuardOp::create(builder, scan.getCarried().back());
    }
    scan.getYield()->setOperand(positionOf(flag), flag);
    guard.erase();
  }
  return scan;
}

/// Puts a constant for a condition throughout a block, and for all that follows
/// from its truth.
static void assume(Block &block, Value condition, bool truth) {
  if (matchPattern(condition, m_Constant()))
    return;
  SmallVector<Truth> parts;
  forEachImplied(condition, truth,
                 [&](Value part, bool is) { parts.emplace_back(part, is); });
  for (auto [part, is] : parts)
    assume(block, part, is);
  auto builder = OpBuilder::atBlockBegin(&block);
  condition.replaceUsesWithIf(
      createTruth(builder, condition.getLoc(), truth), [&](OpOperand &use) {
        return !isa<GuardOp>(use.getOwner()) &&
               block.findAncestorOpInBlock(*use.getOwner());
      });
}

static void avoidHeavySides(Block &block) {
  for (scf::IfOp branch : llvm::to_vector(block.getOps<scf::IfOp>()))
    for (Region &side : branch->getRegions()) {
      if (side.empty())
        continue;
      if (!isAlwaysHeavy(side.front()))
        avoidHeavySides(side.front());
      else
        assume(block, branch.getCondition(), &side == &branch.getElseRegion());
    }
}

/// An empty sample often has a density of zero, and is composited like any
/// other.
static bool dropProductsWithZero(ScanOp scan) {
  bool changed = false;
  scan.walk([&](arith::MulFOp product) {
    for (Value factor : product->getOperands())
      if (matchPattern(factor, m_AnyZeroFloat()) && !product->use_empty()) {
        product.replaceAllUsesWith(factor);
        changed = true;
      }
  });
  return changed;
}

ScanOp schedule::copyWithoutHeavyOps(OpBuilder &builder, ScanOp scan,
                                     ArrayRef<Operation *> droppedGuards) {
  IRMapping mapping;
  auto copy = cast<ScanOp>(builder.clone(*scan, mapping));
  copy->removeAttr(samplesName);
  Block &body = *copy.getBody();
  avoidHeavySides(body);
  // An iteration that counts has passed its guards.
  for (GuardOp guard : llvm::to_vector(copy.getOps<GuardOp>()))
    if (Value flag = flagOf(guard))
      assume(body, flag, true);
  for (Operation *guard : droppedGuards)
    mapping.lookup(guard)->erase();
  do
    foldInside(copy);
  while (dropProductsWithZero(copy));
  return copy;
}

/// Whether `value` follows from the carried values at `positions` alone, and
/// from what is before the loop.
static bool followsFrom(Value value, Block *body, const BitVector &positions) {
  SetVector<Value> sources;
  sources.insert(value);
  for (size_t next = 0; next < sources.size(); ++next) {
    Value source = sources[next];
    if (source.getParentBlock() != body)
      continue;
    if (Operation *op = source.getDefiningOp()) {
      if (workOf(op).isHeavy() || !isMemoryEffectFree(op))
        return false;
      sources.insert_range(inputsOf(op));
    } else if (source == body->getArgument(0) ||
               !positions[positionOf(source)]) {
      return false;
    }
  }
  return true;
}

/// Whether `scan` computes `actual` from its next values as `skip` computes
/// `pattern` from its carried ones. Says no beyond a few ops.
static bool isOfNextValues(Value pattern, ScanOp skip, Value actual,
                           ScanOp scan, int depth = 6) {
  Operation *wanted = pattern.getDefiningOp(), *found = actual.getDefiningOp();
  if (pattern == actual)
    return true;
  if (pattern.getParentBlock() == skip.getBody() && !wanted)
    return actual == scan.getYield()->getOperand(positionOf(pattern));
  return depth && wanted && found && !wanted->getNumRegions() &&
         OperationEquivalence::isEquivalentTo(
             wanted, found,
             [&](Value a, Value b) {
               return success(isOfNextValues(a, skip, b, scan, depth - 1));
             },
             nullptr, OperationEquivalence::IgnoreLocations);
}

/// Whether `scan` would give this flag its initial value, from its initial
/// values.
static bool holdsAtFirst(ScanOp skip, unsigned position) {
  OpBuilder builder(skip);
  auto trial = cast<ScanOp>(builder.clone(*skip));
  for (auto [carried, init] :
       llvm::zip_equal(trial.getCarried(), trial.getInits()))
    carried.replaceAllUsesWith(init);
  foldInside(trial);
  bool holds = matchPattern(trial.getYield()->getOperand(position), m_One()) &&
               matchPattern(trial.getInits()[position], m_One());
  trial.erase();
  return holds;
}

Skipping::Skipping(ScanOp scan)
    : unchanged(scan.getInits().size()), body(scan.getBody()),
      reset(scan.getInits().size()) {
  OpBuilder builder(scan);
  ScanOp skip = copyWithoutHeavyOps(builder, scan, {});
  writes = !isMemoryEffectFree(skip);
  auto nextAt = [&](unsigned at) { return skip.getYield()->getOperand(at); };
  for (auto [at, carried] : llvm::enumerate(skip.getCarried()))
    unchanged[at] = nextAt(at) == carried;
  BitVector flags(unchanged.size());
  for (GuardOp guard : scan.getOps<GuardOp>())
    if (Value flag = flagOf(guard))
      flags.set(positionOf(flag));
  for (unsigned at : flags.set_bits())
    if (matchPattern(nextAt(at), m_One()))
      unchanged.set(at);

  BitVector settled(unchanged.size());
  for (unsigned at = 0; at < unchanged.size(); ++at) {
    reset[at] = followsFrom(nextAt(at), skip.getBody(), unchanged);
    // After `if light < 1e-4 { break }`, the flag is always that test of
    // `light`.
    settled[at] = flags[at] && reset[at] && !unchanged[at] &&
                  isOfNextValues(nextAt(at), skip,
                                 scan.getYield()->getOperand(at), scan) &&
                  holdsAtFirst(skip, at);
  }
  unchanged |= settled;
  skip.erase();
}

bool Skipping::isStable(Value value) const {
  return followsFrom(value, body, unchanged);
}

bool Skipping::isIdempotent(const BitVector &ignored) const {
  BitVector all = reset;
  all |= unchanged;
  all |= ignored;
  return all.all();
}
