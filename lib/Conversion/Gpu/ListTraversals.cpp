// Loops along lists. If a warp's items traverse the same one, each lane fetches
// the rows of one of the next 32 iterations into shared memory, and adds to a
// row are summed across the warp. If only groups of neighbours agree, each
// group fetches for itself.

#include "GpuEmitter.h"
#include "TurnedAdds.h"

#include "phasec/Analysis/WrittenTensors.h"
#include "phasec/Dialect/Phase/Marks.h"

#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/SaveAndRestore.h"

#include <numeric>

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;

/// The words of a row that one access to shared memory moves.
static int64_t wordsInRun(Operation *read) {
  return std::gcd(phase::sizeOf(read->getResult(0).getType()), 4);
}

namespace {

/// An element of a row that is to be added to; a column of -1 is none.
struct Term {
  Value value, column;
};

/// Follows indices back to a loop's own.
struct Tracer {
  /// Whether scalar ops compute `value` from the loop's index, from its staged
  /// reads, and from before it.
  bool trace(Value value) {
    if (value == loop->getRegion(0).getArgument(0))
      return true;
    Operation *op = value.getDefiningOp();
    if (!loop->isAncestor(value.getParentBlock()->getParentOp())) {
      inputs.insert(value);
      return value.getType().isInteger();
    }
    if (op && traversal.reads.contains(op))
      return followsList = true;
    if (!op || op->getNumRegions() || isa<phase::GatherOp>(op) ||
        (!seen.contains(op) &&
         !llvm::all_of(op->getOperands(), [&](Value x) { return trace(x); })))
      return false;
    seen.insert(op);
    return true;
  }

  /// Takes what an access needs into the traversal, if it is of a list or of a
  /// row that a list names.
  bool admit(Value handle, ValueRange indices) {
    bool isList = phase::tensorOf(handle)->hasAttr(phase::holdsLists);
    if (indices.empty() ||
        !(isList ||
          llvm::all_of(indices.drop_front(), IrBuilder::isConstant)) ||
        !llvm::all_of(indices, [&](Value index) { return trace(index); }) ||
        !(followsList || isList))
      return false;
    traversal.ops.insert_range(seen);
    traversal.inputs.insert_range(inputs);
    return true;
  }

  Operation *loop;
  ListTraversal &traversal;
  SetVector<Operation *> seen = {};
  SetVector<Value> inputs = {};
  bool followsList = false;
};

} // namespace

std::optional<ListTraversal> ListTraversal::match(Operation *loop,
                                                  int64_t room) {
  if (!isa<phase::MapOp, phase::ScanOp>(loop) ||
      (IrBuilder::isConstant(loop->getOperand(0)) &&
       loop->getRegion(0).getOps<phase::GuardOp>().empty()))
    return std::nullopt;
  DenseSet<phase::TensorOp> written =
      analysis::writtenTensors(loop->getParentOfType<tile::KernelOp>());

  ListTraversal traversal;
  loop->getRegion(0).walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (auto read = dyn_cast<phase::GatherOp>(op)) {
      int64_t first = llvm::alignTo(traversal.words, wordsInRun(op));
      int64_t end = first + phase::sizeOf(read.getType());
      if (!getElementTypeOrSelf(read.getType()).isInteger(1) && end <= room &&
          !written.contains(phase::tensorOf(read.getTable())) &&
          Tracer{loop, traversal}.admit(read.getTable(), read.getIndices())) {
        traversal.reads[op] = first;
        traversal.words = end;
        traversal.ops.insert(op);
      }
    } else if (auto add = dyn_cast<phase::ScatterOp>(op)) {
      if (add.getCombine() == phase::Combine::Add &&
          phase::isFloat(add.getValue().getType()) &&
          !phase::tensorOf(add.getSink()).getColumnar() &&
          Tracer{loop, traversal}.admit(add.getSink(), add.getIndices()))
        traversal.adds.push_back(op);
    }
    return isa<scf::IfOp>(op) ? WalkResult::advance() : WalkResult::skip();
  });
  return traversal.reads.empty() ? std::nullopt
                                 : std::optional(std::move(traversal));
}

void GpuEmitter::findTraversals() {
  if (hasProducts || lanesPerItem > 1)
    return;
  int64_t room = std::min(ListTraversal::mostWords,
                          machine.sharedPerBlock / (4 * machine.subgroupWidth *
                                                    schedule.getWarps()) &
                              ~3);
  // They all use the same memory, so a loop around one is not one.
  DenseSet<Operation *> around;
  kernel.getBody()->walk([&](Operation *op) {
    std::optional<ListTraversal> found = ListTraversal::match(op, room);
    if (!found || around.contains(op))
      return;
    auto traversal = std::make_shared<ListTraversal>(std::move(*found));
    traversals[op] = traversal;
    for (Operation *part : llvm::concat<Operation *const>(
             traversal->reads.keys(), traversal->adds))
      traversals[part] = traversal;
    traversalWords =
        std::max<int64_t>(traversalWords, llvm::alignTo(traversal->words, 4));
    while ((op = op->getParentOp()))
      around.insert(op);
  });
}

/// Items that count down must begin together to stay on the same entry.
Value GpuEmitter::longest(Value count) {
  if (traversals.empty() || !converged)
    return count;
  return warp.combineLanes(simt::ReduceKind::UMax, code.orZero(mask, count));
}

/// One less than the size of the largest aligned groups of lanes that agree on
/// the inputs. It is at most half of the warp.
Value GpuEmitter::spanOfGroups(ArrayRef<Value> inputs) {
  Value same = code.boolean(true);
  for (Value input : inputs)
    same = code.both(same, code.equal(input, warp.shuffle(ShuffleKind::Up,
                                                          input, code.i32(1))));
  Value firsts = warp.ballot(code.negate(same)), span = code.i32(0);
  for (uint32_t size = 2; size < machine.subgroupWidth; size *= 2) {
    Value inner = code.binary<arith::AndIOp>(
        firsts, code.i32(~(UINT32_MAX / ((1U << size) - 1))));
    span =
        code.select(code.equal(inner, code.i32(0)), code.i32(size - 1), span);
  }
  return span;
}

void GpuEmitter::emitTraversal(Operation *loop, ListTraversal &traversal) {
  Value leader = code.create<math::CountTrailingZerosOp>(warp.ballot(mask));
  leader = code.rem(leader, machine.subgroupWidth);
  SmallVector<Value> own, leaders;
  Value agrees = code.boolean(true);
  for (Value input : traversal.inputs) {
    own.push_back(scalar(input));
    leaders.push_back(warp.shuffle(ShuffleKind::Index, own.back(), leader));
    agrees = code.both(agrees, code.equal(own.back(), leaders.back()));
  }
  Value apart = warp.any(code.both(mask, code.negate(agrees)));
  int64_t bytes = 4 * machine.subgroupWidth * traversalWords;
  traversal.memory =
      code.advance(sharedMemory(0, bytes * schedule.getWarps()),
                   code.builder.getI8Type(), code.mul(warp.index, bytes));

  // Lanes whose items have stopped still fetch, and add, for the others.
  auto emitLoop = [&](Value isApart) {
    traversal.span = code.i32(machine.subgroupWidth - 1);
    if (IrBuilder::asInteger(isApart) != 0)
      traversal.span = code.select(isApart, spanOfGroups(own), traversal.span);
    for (auto [input, mine, theirs] :
         llvm::zip_equal(traversal.inputs, own, leaders))
      bind(input, Array::of(code.select(isApart, mine, theirs)));
    if (IrBuilder::asInteger(isApart) == 0 && !traversal.adds.empty() &&
        schedule.getTurned())
      TurnedAdds(*this, traversal).emitAround([&] { Emitter::emitOp(loop); });
    else
      Emitter::emitOp(loop);
    for (auto [input, mine] : llvm::zip_equal(traversal.inputs, own))
      bind(input, Array::of(mine));
  };
  // The loop is written twice, unless its results are too large to copy.
  if (llvm::any_of(loop->getResultTypes(), [](Type type) {
        return phase::sizeOf(type) > ListTraversal::mostWords;
      }))
    return emitLoop(apart);
  SmallVector<Local> results;
  for (Type type : loop->getResultTypes())
    results.push_back(zeros(type));
  for (Value operand : loop->getOperands())
    held(operand)->elements();
  for (bool isApart : {false, true})
    within(loop, lockstepOf(loop), [&] {
      code.ifThen(isApart ? apart : code.negate(apart), [&] {
        emitLoop(code.boolean(isApart));
        for (auto [local, result] :
             llvm::zip_equal(results, loop->getResults()))
          initialize(local, held(result)->elements());
      });
    });
  for (auto [local, result] : llvm::zip_equal(results, loop->getResults()))
    bind(result, view(local));
}

/// Each run of words has a slot for each lane, side by side.
Value GpuEmitter::stagedRun(const ListTraversal &traversal, Operation *read,
                            int64_t first, Value slot) {
  Value offset =
      code.add(code.mul(slot, wordsInRun(read)),
               machine.subgroupWidth * (traversal.reads.lookup(read) + first));
  return code.advance(traversal.memory, code.builder.getI32Type(), offset);
}

void GpuEmitter::beginIteration(Operation *loop, Value done, Value index) {
  std::shared_ptr<ListTraversal> traversal = traversals.lookup(loop);
  if (!traversal)
    return;
  Value taken = code.binary<arith::AndIOp>(done, traversal->span);
  Value ahead = code.binary<arith::AndIOp>(warp.lane, traversal->span);
  bool isWhole = IrBuilder::isConstant(traversal->span);
  traversal->slot =
      isWhole ? taken : code.add(taken, code.sub(warp.lane, ahead));
  auto fetch = [&] {
    llvm::SaveAndRestore all(mask, code.boolean(true));
    auto scan = dyn_cast<phase::ScanOp>(loop);
    bind(loop->getRegion(0).getArgument(0),
         Array::of(scan && scan.getReverse() ? code.sub(index, ahead)
                                             : code.add(index, ahead)));
    for (Operation *op : traversal->ops)
      Emitter::emitOp(op);
    warp.synchronize();
    for (Operation *read : traversal->reads.keys()) {
      SmallVector<Value> words = held(read->getResult(0))->elements();
      int64_t run = wordsInRun(read);
      for (int64_t first = 0; first < std::ssize(words); first += run)
        code.store(code.pack(ArrayRef(words).slice(first, run)),
                   stagedRun(*traversal, read, first, warp.lane));
    }
    warp.synchronize();
  };
  if (traversal->turn)
    TurnedAdds(*this, *traversal).beginIteration(fetch);
  else
    code.ifThen(code.equal(taken, code.i32(0)), fetch);
}

SmallVector<Value> GpuEmitter::readStaged(const ListTraversal &traversal,
                                          Operation *read, Value slot) {
  Type row = read->getResult(0).getType();
  int64_t run = wordsInRun(read);
  Type type = VectorType::get(run, registerType(row));
  SmallVector<Value> words;
  for (int64_t first = 0; first < phase::sizeOf(row); first += run) {
    Value loaded = code.load(type, stagedRun(traversal, read, first, slot));
    for (int64_t at = 0; at < run; ++at)
      words.push_back(code.unpack(loaded, at));
  }
  return words;
}

/// Sums at most `lanes` terms over the warp, each into a lane of its own. At
/// each step a lane keeps half of its terms and passes on the others, so there
/// is about one shuffle a term, and not five.
static Term sumIntoLanes(IrBuilder &code, Warp &warp, int64_t lanes,
                         SmallVector<Term> terms) {
  for (int64_t reach = lanes / 2; reach; reach /= 2) {
    Value lower = code.equal(
        code.binary<arith::AndIOp>(warp.lane, code.i32(reach)), code.i32(0));
    SmallVector<Term> halved;
    for (size_t at = 0; at < terms.size(); at += 2) {
      Term a = terms[at];
      Term b =
          at + 1 < terms.size() ? terms[at + 1] : Term{a.value, code.i32(-1)};
      Value passed =
          warp.shuffle(ShuffleKind::Xor, code.select(lower, b.value, a.value),
                       code.i32(reach));
      halved.push_back({code.add(code.select(lower, a.value, b.value), passed),
                        code.select(lower, a.column, b.column)});
    }
    terms = std::move(halved);
  }
  return terms[0];
}

void GpuEmitter::addSumsOfLanes(const Address &place, ArrayRef<Value> values,
                                Value active) {
  SmallVector<Term> terms;
  for (auto [column, value] : llvm::enumerate(values))
    if (!matchPattern(value, m_AnyZeroFloat()))
      terms.push_back({code.orZero(active, value), code.i32(column)});
  for (size_t first = 0; first < terms.size(); first += machine.subgroupWidth) {
    Term sum =
        sumIntoLanes(code, warp, machine.subgroupWidth,
                     to_vector(ArrayRef(terms).drop_front(first).take_front(
                         machine.subgroupWidth)));
    writeIf({place, sum.column}, sum.value, phase::Combine::Add,
            code.both(place.valid, code.less(sum.column, values.size())));
  }
}

void GpuEmitter::addAcrossWarp(const ListTraversal &traversal,
                               phase::ScatterOp add) {
  Address place = placeOf(add.getSink(), add.getIndices());
  SmallVector<Value> values = held(add.getValue())->elements();
  Value allZero = code.boolean(true);
  for (Value value : values)
    if (!matchPattern(value, m_AnyZeroFloat()))
      allZero = code.both(
          allZero, code.compare(arith::CmpFPredicate::OEQ, value, code.f32(0)));
  code.ifThen(warp.any(code.both(mask, code.negate(allZero))), [&] {
    Value together =
        code.equal(traversal.span, code.i32(machine.subgroupWidth - 1));
    code.ifThen(together, [&] { addSumsOfLanes(place, values, mask); });
    code.ifThen(code.negate(together),
                [&] { Emitter::scatter(add, place, Array::of(values)); });
  });
}

/// Whether a branch is a little arithmetic. Some lane is likely to take it.
static bool isShortBranch(scf::IfOp branch) {
  int64_t elements = 0;
  for (Region &region : branch->getRegions())
    for (Operation &op : region.getOps()) {
      if (op.getNumRegions() || !isMemoryEffectFree(&op) ||
          isa<phase::GatherOp, phase::TableOp>(op))
        return false;
      for (Type type : op.getResultTypes())
        elements += phase::sizeOf(type);
    }
  return elements <= 512 && branch.getNumResults();
}

void GpuEmitter::emitBothSides(scf::IfOp branch) {
  Value condition = scalar(branch.getCondition());
  SmallVector<LazyValue> taken = emitBlock(*branch.thenBlock(), {}),
                         other = emitBlock(*branch.elseBlock(), {});
  for (auto [result, a, b] :
       llvm::zip_equal(branch.getResults(), taken, other)) {
    SmallVector<Value> elements;
    for (int64_t at = 0; at < a->size; ++at)
      elements.push_back(code.select(condition, a->at(at), b->at(at)));
    bind(result, Array::of(elements));
  }
}

bool GpuEmitter::emitInTraversal(Operation *op) {
  // Turned adds can recompute what follows a select, but not a branch.
  if (auto branch = dyn_cast<scf::IfOp>(op)) {
    std::shared_ptr<ListTraversal> around =
        traversals.lookup(op->getParentOp());
    if (!around || !around->turn || !isShortBranch(branch))
      return false;
    emitBothSides(branch);
    return true;
  }
  std::shared_ptr<ListTraversal> traversal = traversals.lookup(op);
  if (!traversal)
    return false;
  if (auto read = dyn_cast<phase::GatherOp>(op)) {
    SmallVector<Value> words = readStaged(*traversal, read, traversal->slot);
    if (traversal->turn)
      traversal->turn->words[read] = words;
    bind(read, Array::of(words));
  } else if (auto add = dyn_cast<phase::ScatterOp>(op)) {
    if (traversal->turn)
      TurnedAdds(*this, *traversal).note(add);
    else
      addAcrossWarp(*traversal, add);
  } else {
    emitTraversal(op, *traversal);
  }
  return true;
}
