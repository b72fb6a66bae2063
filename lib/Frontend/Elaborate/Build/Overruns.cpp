// Computes a kernel's indices and conditions for chosen iterations of its
// loops.

#include "Elaborate/Build/Overruns.h"

#include "Elaborate/Build/Dependence.h"
#include "Elaborate/Build/Fold.h"

#include "mlir/IR/Matchers.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace phasec;
using namespace phasec::frontend;
namespace arith = mlir::arith;
namespace scf = mlir::scf;
using mlir::Block;
using mlir::Operation;

/// Up to this many iterations are all tried. Of more, each loop's first and
/// last are.
static constexpr int64_t mostTrials = 1024;
static constexpr size_t mostLoops = 8;
static constexpr unsigned deepestExpression = 256;

namespace {

using Known = std::optional<int64_t>;

/// The integers and conditions of one iteration of each of some loops.
class Trial {
public:
  Known valueOf(mlir::Value value) {
    if (auto found = values.find(value); found != values.end())
      return found->second;
    llvm::SaveAndRestore deeper(depth, depth + 1);
    Known known = depth < deepestExpression && value.getType().isInteger()
                      ? compute(value)
                      : std::nullopt;
    return values[value] = known;
  }

  /// Whether `op` runs, as far as these loops have a say.
  bool reaches(Operation *op);
  /// Whether all that uses `value` throws it away, or may do so.
  bool discards(mlir::Value value);

  /// The iteration of each loop's body.
  llvm::MapVector<Block *, int64_t> iterations;
  /// The loops whose iteration was needed, and is not given.
  llvm::SetVector<Block *> missing;

private:
  Known compute(mlir::Value value);
  Known computeArgument(mlir::BlockArgument argument);
  Known computeRow(phase::MapOp map, phase::ExtractOp read);
  bool mayBe(mlir::Value condition, bool truth);

  llvm::DenseMap<mlir::Value, Known> values;
  llvm::DenseMap<mlir::Value, bool> discarded;
  unsigned depth = 0;
};

} // namespace

static Known constantOf(mlir::Value value) {
  Trial trial;
  Known known = trial.valueOf(value);
  return trial.missing.empty() ? known : std::nullopt;
}

/// The count of the loop, or of the kernel's items, that has this body.
static mlir::Value countOf(Block *body) {
  Operation *owner = body->getParentOp();
  if (llvm::isa_and_present<phase::MapOp, phase::ScanOp>(owner))
    return owner->getOperand(0);
  auto kernel = llvm::dyn_cast_if_present<phase::KernelOp>(owner);
  if (!kernel || kernel.getCount().empty())
    return {};
  // An update has all of its items, or none.
  mlir::Value count = kernel.getCount().front().back().getOperand(0);
  while (auto gate = count.getDefiningOp<arith::SelectOp>()) {
    if (constantOf(gate.getFalseValue()) != 0)
      break;
    count = gate.getTrueValue();
  }
  return count;
}

Known Trial::computeArgument(mlir::BlockArgument argument) {
  Block *body = argument.getOwner();
  unsigned number = argument.getArgNumber();
  Known first = 0, stride = 1;
  if (number) {
    // Of carried values, only a counter is known.
    auto scan = llvm::dyn_cast_if_present<phase::ScanOp>(body->getParentOp());
    Operation *next =
        scan ? body->back().getOperand(number - 1).getDefiningOp() : nullptr;
    if (!llvm::isa_and_present<arith::AddIOp, arith::SubIOp>(next) ||
        next->getOperand(0) != argument)
      return std::nullopt;
    llvm::APInt step;
    if (!mlir::matchPattern(next->getOperand(1), mlir::m_ConstantInt(&step)))
      return std::nullopt;
    first = valueOf(scan.getInits()[number - 1]);
    stride = step.getSExtValue() * (llvm::isa<arith::AddIOp>(next) ? 1 : -1);
  }
  if (!iterations.contains(body))
    missing.insert(body);
  if (!first)
    return std::nullopt;
  return int32_t(*first + *stride * iterations.lookup(body));
}

Known Trial::computeRow(phase::MapOp map, phase::ExtractOp read) {
  unsigned position =
      llvm::cast<mlir::OpResult>(read.getArray()).getResultNumber();
  Known at = valueOf(read.getIndex()), count = valueOf(map.getCount());
  if (position >= map.getNumStacked() || !at || !count || *at < 0 ||
      *at >= *count)
    return std::nullopt;
  Trial row;
  row.depth = depth;
  row.iterations = iterations;
  row.iterations[map.getBody()] = *at;
  Known known = row.valueOf(map.getYield()->getOperand(position));
  missing.insert_range(row.missing);
  return known;
}

/// The operator of an op on integers, and whether it takes them as unsigned.
static std::optional<std::pair<BinaryOp, bool>> operatorOf(Operation *op) {
  using Result = std::optional<std::pair<BinaryOp, bool>>;
  auto is = [](BinaryOp kind, bool isUnsigned = false) {
    return [=](Operation *) { return Result({kind, isUnsigned}); };
  };
  return llvm::TypeSwitch<Operation *, Result>(op)
      .Case<arith::AddIOp>(is(BinaryOp::Add))
      .Case<arith::SubIOp>(is(BinaryOp::Subtract))
      .Case<arith::MulIOp>(is(BinaryOp::Multiply))
      .Case<arith::DivSIOp>(is(BinaryOp::Divide))
      .Case<arith::DivUIOp>(is(BinaryOp::Divide, true))
      .Case<arith::RemSIOp>(is(BinaryOp::Remainder))
      .Case<arith::RemUIOp>(is(BinaryOp::Remainder, true))
      .Case<arith::MinSIOp>(is(BinaryOp::Min))
      .Case<arith::MinUIOp>(is(BinaryOp::Min, true))
      .Case<arith::MaxSIOp>(is(BinaryOp::Max))
      .Case<arith::MaxUIOp>(is(BinaryOp::Max, true))
      .Case<arith::ShLIOp>(is(BinaryOp::ShiftLeft))
      .Case<arith::ShRSIOp>(is(BinaryOp::ShiftRight))
      .Case<arith::ShRUIOp>(is(BinaryOp::ShiftRight, true))
      .Case<arith::AndIOp>(is(BinaryOp::BitAnd))
      .Case<arith::OrIOp>(is(BinaryOp::BitOr))
      .Case<arith::XOrIOp>(is(BinaryOp::BitXor))
      .Default(Result());
}

Known Trial::compute(mlir::Value value) {
  Operation *op = value.getDefiningOp();
  if (!op)
    return computeArgument(llvm::cast<mlir::BlockArgument>(value));
  auto fromBits = [](const llvm::APInt &bits) {
    return int32_t(bits.getZExtValue());
  };
  if (llvm::APInt bits; mlir::matchPattern(value, mlir::m_ConstantInt(&bits)))
    return fromBits(bits);
  if (llvm::isa<arith::ExtUIOp>(op))
    return valueOf(op->getOperand(0));
  if (llvm::isa<arith::SelectOp, scf::IfOp>(op)) {
    Known holds = valueOf(op->getOperand(0));
    if (!holds)
      return std::nullopt;
    unsigned side = *holds ? 0 : 1;
    if (!op->getNumRegions())
      return valueOf(op->getOperand(1 + side));
    return valueOf(op->getRegion(side).front().back().getOperand(
        llvm::cast<mlir::OpResult>(value).getResultNumber()));
  }
  if (auto read = llvm::dyn_cast<phase::ExtractOp>(op)) {
    if (auto map = read.getArray().getDefiningOp<phase::MapOp>())
      return computeRow(map, read);
    mlir::DenseIntElementsAttr table;
    if (!mlir::matchPattern(read.getArray(), mlir::m_Constant(&table)))
      return std::nullopt;
    Known at = valueOf(read.getIndex());
    if (!at || *at < 0 || *at >= table.size())
      return std::nullopt;
    return fromBits(table.getValues<llvm::APInt>()[*at]);
  }

  auto compare = llvm::dyn_cast<arith::CmpIOp>(op);
  auto kind = operatorOf(op);
  if (!compare && !kind)
    return std::nullopt;
  Known a = valueOf(op->getOperand(0));
  Known b = a ? valueOf(op->getOperand(1)) : a;
  if (!b)
    return std::nullopt;
  if (compare)
    return arith::applyCmpPredicate(compare.getPredicate(),
                                    llvm::APInt(32, uint32_t(*a)),
                                    llvm::APInt(32, uint32_t(*b)));
  Element element = kind->second ? Element::U32 : Element::I32;
  auto typed = [&](int64_t x) {
    return foldConversion(Element::Int, element, {x});
  };
  std::optional<Scalar> result =
      fold(kind->first, element, typed(*a), typed(*b));
  return result ? Known(int32_t(result->integer)) : std::nullopt;
}

/// An unknown condition counts, unless it is the same in all iterations.
bool Trial::mayBe(mlir::Value condition, bool truth) {
  missing.clear();
  Known known = valueOf(condition);
  if (known && missing.empty())
    return (*known != 0) == truth;
  // What was computed without its iteration must not be found again.
  values.clear();
  return llvm::any_of(variablesOf(condition), [&](mlir::Value variable) {
    Block *block = variable.getParentBlock();
    return variable.getDefiningOp() || iterations.contains(block) ||
           !llvm::isa<phase::KernelOp>(block->getParentOp());
  });
}

bool Trial::reaches(Operation *op) {
  for (; !llvm::isa<phase::KernelOp>(op); op = op->getParentOp()) {
    Block *block = op->getBlock();
    if (auto choice = llvm::dyn_cast<scf::IfOp>(op->getParentOp()))
      if (mayBe(choice.getCondition(), block != choice.thenBlock()))
        return false;
    if (llvm::isa<phase::MapOp, phase::ScanOp>(op->getParentOp()) &&
        mayBe(op->getParentOp()->getOperand(0), false))
      return false;
    // A later guard may have ended the loop in an earlier iteration.
    for (phase::GuardOp guard : block->getOps<phase::GuardOp>()) {
      if (!iterations.contains(block)) {
        if (mayBe(guard.getCondition(), false))
          return false;
        continue;
      }
      int64_t last = iterations[block] - op->isBeforeInBlock(guard);
      for (int64_t i = std::max<int64_t>(0, last - mostTrials); i <= last;
           ++i) {
        Trial earlier;
        earlier.iterations = iterations;
        earlier.iterations[block] = i;
        if (earlier.valueOf(guard.getCondition()) != 1 ||
            !earlier.missing.empty())
          return false;
      }
    }
  }
  return true;
}

bool Trial::discards(mlir::Value value) {
  if (auto found = discarded.find(value); found != discarded.end())
    return found->second;
  llvm::SaveAndRestore deeper(depth, depth + 1);
  bool all = llvm::all_of(value.getUses(), [&](mlir::OpOperand &use) {
    Operation *user = use.getOwner();
    unsigned position = use.getOperandNumber();
    if (llvm::isa<arith::SelectOp>(user) && position &&
        mayBe(user->getOperand(0), position == 2))
      return true;
    if (llvm::isa<arith::AndIOp, arith::OrIOp>(user) &&
        value.getType().isInteger(1) && position &&
        mayBe(user->getOperand(0), llvm::isa<arith::OrIOp>(user)))
      return true;
    // A condition inside a branch may guard the use.
    if (user->getBlock() != value.getParentBlock() &&
        user->getParentOfType<phase::KernelOp>() && !reaches(user))
      return true;
    return depth < deepestExpression && user->getNumResults() &&
           !user->getNumRegions() && mlir::isMemoryEffectFree(user) &&
           llvm::all_of(
               user->getResults(),
               [&](mlir::Value result) { return discards(result); });
  });
  return discarded[value] = all;
}

/// A value outside [0, length) that `op` is certain to use as `index`.
static Known findStrayIndex(Operation *op, mlir::Value index, int64_t length) {
  Trial survey;
  if (!survey.valueOf(index))
    return std::nullopt;
  // A count may follow from further loops, which then join the list.
  for (size_t i = 0; i < survey.missing.size(); ++i) {
    mlir::Value count = countOf(survey.missing[i]);
    if (i == mostLoops || !count || !survey.valueOf(count))
      return std::nullopt;
  }
  // Outer loops come first, since inner counts may follow from them.
  SmallVector<Block *> loops(survey.missing.getArrayRef());
  auto depthOf = [](Block *body) {
    size_t depth = 0;
    for (Operation *op = body->getParentOp(); op; op = op->getParentOp())
      ++depth;
    return depth;
  };
  llvm::sort(loops,
             [&](Block *a, Block *b) { return depthOf(a) < depthOf(b); });

  llvm::MapVector<Block *, int64_t> iterations;
  auto search = [&](auto &self, ArrayRef<Block *> rest,
                    int64_t trials) -> Known {
    Trial trial;
    trial.iterations = iterations;
    Known known = trial.valueOf(rest.empty() ? index : countOf(rest.front()));
    if (!known || !trial.missing.empty())
      return std::nullopt;
    if (rest.empty())
      return (*known < 0 || *known >= length) && trial.reaches(op) &&
                     (!op->getNumResults() || !trial.discards(op->getResult(0)))
                 ? known
                 : std::nullopt;
    int64_t stride = *known <= trials ? 1 : std::max<int64_t>(*known - 1, 1);
    for (int64_t i = 0; i < *known; i += stride) {
      iterations[rest.front()] = i;
      if (Known stray = self(self, rest.drop_front(),
                             trials / (stride == 1 ? *known : 2)))
        return stray;
    }
    return std::nullopt;
  };
  return search(search, loops, mostTrials);
}

/// Whether a `while` loop's condition is certain to hold up to and after its
/// last iteration.
static bool outlastsLimit(phase::ScanOp loop) {
  Trial trial;
  trial.iterations[loop.getBody()] = loop.getBound();
  bool hasCondition =
      llvm::any_of(loop.getOps<phase::GuardOp>(), [](phase::GuardOp guard) {
        return !mlir::matchPattern(guard.getCondition(), mlir::m_Constant());
      });
  return hasCondition && trial.reaches(loop.getBody()->getTerminator());
}

std::vector<Overrun>
frontend::findOverruns(phase::KernelOp kernel,
                       const llvm::DenseSet<Operation *> &whileLoops) {
  std::vector<Overrun> found;
  auto check = [&](Operation *op, mlir::ValueRange indices,
                   ArrayRef<int64_t> shape) {
    for (auto [index, length] : llvm::zip(indices, shape))
      if (Known at = mlir::ShapedType::isDynamic(length)
                         ? std::nullopt
                         : findStrayIndex(op, index, length))
        found.push_back(
            {op, ("the loop takes this index to " + Twine(*at) +
                  ", which is out of range for a length of " + Twine(length) +
                  "; shorten the loop, or test the index with 'if'")
                     .str()});
  };
  auto checkTensor = [&](Operation *op, mlir::ValueRange indices) {
    // The library's tables are meant to give zeros outside themselves.
    if (phase::tensorOf(op->getOperand(0)).getRole() != phase::Role::Scratch)
      check(op, indices, phase::contentsOf(op->getOperand(0)).getShape());
  };
  kernel.getBody()->walk([&](Operation *op) {
    if (auto read = llvm::dyn_cast<phase::ExtractOp>(op))
      check(op, read.getIndex(), phase::shapeOf(read.getArray().getType()));
    else if (auto write = llvm::dyn_cast<phase::InsertOp>(op))
      check(op, write.getIndex(), phase::shapeOf(write.getType()));
    else if (auto gather = llvm::dyn_cast<phase::GatherOp>(op))
      checkTensor(op, gather.getIndices());
    else if (auto scatter = llvm::dyn_cast<phase::ScatterOp>(op))
      checkTensor(op, scatter.getIndices());
    else if (auto loop = llvm::dyn_cast<phase::ScanOp>(op);
             loop && whileLoops.contains(op) && outlastsLimit(loop))
      found.push_back(
          {op, ("this loop's condition still holds after its limit "
                "of " +
                Twine(loop.getBound()) + " iterations; raise the limit")
                   .str()});
  });
  return found;
}
