// Emits maps and scans, unrolled or as loops.

#include "Nested.h"

#include "phasec/Dialect/Tile/ChunkOps.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;

/// Roughly how many instructions an op becomes.
int64_t Emitter::costOf(Operation *op) {
  if (auto known = costs.find(op); known != costs.end())
    return known->second;
  int64_t cost = 0;
  if (isa<scf::ForOp>(op)) {
    cost = schedule.getUnroll();
  } else if (op->getNumRegions()) {
    cost = bodyCost(op) * unrolledCount(op).value_or(1);
  } else if (isa<phase::LinearOp, phase::OuterAddOp>(op)) {
    cost = schedule.getUnroll() / 2;
  } else if (!isa<arith::ConstantOp, tile::AllocOp>(op) &&
             op->getNumResults()) {
    cost = phase::sizeOf(op->getResult(0).getType());
  }
  return costs[op] = cost;
}

int64_t Emitter::bodyCost(Operation *op) {
  int64_t cost = 1;
  for (Region &region : op->getRegions())
    for (Operation &inner : region.getOps())
      cost += costOf(&inner);
  return cost;
}

std::optional<int64_t> Emitter::unrolledCount(Operation *loop) {
  if (!isa<phase::MapOp, phase::ScanOp>(loop) ||
      !loop->getRegion(0).getOps<phase::GuardOp>().empty())
    return std::nullopt;
  // Unrolling a map keeps its rows in registers. A long scan gains nothing.
  int64_t longest = !isa<phase::MapOp>(loop) ? 16
                    : code.isSimd()          ? longArray - 1
                                             : 256;
  std::optional<int64_t> count = IrBuilder::asInteger(loop->getOperand(0));
  if (!count || *count == 0 || *count > longest ||
      (*count > 1 && *count * bodyCost(loop) > schedule.getUnroll()))
    return std::nullopt;
  // Each copy of an inner scan would have stacks of its own.
  auto hasLargeStack = [&](phase::ScanOp scan) {
    return scan != loop && llvm::any_of(scan.getStacked().getTypes(),
                                        [](Type type) {
                                          return phase::sizeOf(type) > 4096;
                                        })
               ? WalkResult::interrupt()
               : WalkResult::advance();
  };
  // An op on fragments cannot be emitted again while its tiles are wanted.
  auto usesFragments = [](Operation *op) {
    return llvm::any_of(op->getOperandTypes(), tile::isInFragments)
               ? WalkResult::interrupt()
               : WalkResult::advance();
  };
  if (*count > 1 && (loop->walk(hasLargeStack).wasInterrupted() ||
                     loop->walk(usesFragments).wasInterrupted()))
    return std::nullopt;
  return count;
}

void Emitter::addInto(SmallVector<LazyValue> &sums, ArrayRef<LazyValue> terms) {
  if (sums.empty())
    return sums.assign(terms.begin(), terms.end());
  for (auto [sum, term] : llvm::zip_equal(sums, terms))
    sum = piecemeal(term->size, [this, sum, term](Array &, int64_t at) {
      return code.add(sum->at(at), term->at(at));
    });
}

LazyValue Emitter::piecemeal(int64_t size, Array::Compute compute) {
  auto array = std::make_shared<Array>(size, std::move(compute));
  return size > 8 ? array : Array::of(array->elements());
}

/// Binds the stacked results of an unrolled loop; `rows[i]` is what iteration
/// `i` stacked.
void Emitter::bindRows(ResultRange results,
                       ArrayRef<SmallVector<LazyValue>> rows) {
  for (auto [which, source] : llvm::enumerate(results)) {
    SmallVector<LazyValue> parts;
    for (const SmallVector<LazyValue> &row : rows)
      parts.push_back(row[which]);
    if (parts.size() == 1 &&
        parts[0]->size == phase::sizeOf(source.getType())) {
      bind(source, parts[0]);
      continue;
    }
    parts.push_back(
        filled(phase::sizeOf(source.getType()) - rows.size() * parts[0]->size,
               code.zero(registerType(source.getType()))));
    bind(source, join(parts));
  }
}

/// A loop's only inner loop, if what comes before it can be repeated cheaply.
///
/// Threads that branch on their own wait for each other at the end of an inner
/// loop, so a warp would take the sum of all its threads' long searches. As one
/// loop, it takes only as long as its slowest thread.
phase::ScanOp Emitter::coalescible(Operation *loop) {
  auto inner = loop->getRegion(0).getOps<phase::ScanOp>();
  if (lockstep != Lockstep::None || loop == coalesced.inner ||
      !llvm::hasSingleElement(inner))
    return {};
  phase::ScanOp scan = *inner.begin();
  int64_t cost = 0;
  for (Operation *op = scan->getPrevNode(); op; op = op->getPrevNode()) {
    if (op->getNumRegions() || isa<phase::ScatterOp>(op))
      return {};
    cost += costOf(op);
  }
  auto guards = scan.getOps<phase::GuardOp>();
  if (guards.empty())
    return {};
  // The way to its first guard is repeated too.
  for (Operation *op = *guards.begin(); op; op = op->getPrevNode()) {
    if (!isa<phase::GuardOp>(op) && !isMemoryEffectFree(op))
      return {};
    cost += costOf(op);
  }
  return 2 * cost < bodyCost(scan) ? scan : nullptr;
}

void Emitter::begin(Operation *loop, const Local &local, Array &first) {
  assign(local, code.i32(0), first,
         loop == coalesced.inner ? coalesced.fresh : code.boolean(true));
}

void Emitter::advance(ArrayRef<Local> carried, ArrayRef<LazyValue> next) {
  SmallVector<std::pair<Local, LazyValue>> longs, shorts;
  for (auto [local, array] : llvm::zip_equal(carried, next))
    if (array)
      (isCopiedInLoop(*array) ? longs : shorts).emplace_back(local, array);
  // One may be read from another's variable.
  if (longs.size() > 1)
    for (auto &[local, array] : longs) {
      Local spare = allocate(phase::stackedType(local.element, local.size));
      assign(spare, code.i32(0), *array, code.boolean(true));
      array = view(spare);
    }
  for (auto &[local, array] :
       llvm::concat<std::pair<Local, LazyValue>>(longs, shorts))
    assign(local, code.i32(0), *array, mask);
}

/// Emits a loop that is not unrolled. `iteration` emits the body, and gives the
/// next values of `carried` and then a row for each of `stacked`. Returns the
/// number of iterations that finished.
Value Emitter::emitRolled(
    Operation *op, ArrayRef<Local> carried, ResultRange stacked,
    function_ref<SmallVector<LazyValue>(Value index)> iteration) {
  auto scan = dyn_cast<phase::ScanOp>(op);
  bool reverse = scan && scan.getReverse();
  bool guarded = !op->getRegion(0).getOps<phase::GuardOp>().empty();
  Value count = scalar(op->getOperand(0)), zero = code.i32(0);
  SmallVector<Local> stacks;
  for (Type type : stacked.getTypes())
    stacks.push_back(allocate(type));
  Local trips = allocate(zero.getType());
  begin(op, trips, *Array::of(zero));
  {
    Nested nested(*this, op, lockstepOf(op));
    nested.enter();
    Value length = reverse ? longest(count) : count;
    // Items that run in step go on counting after their own last trip.
    Value counter =
        lockstep == Lockstep::None ? trips.pointer : code.variable(zero);
    Value alive = code.variable(code.broadcast(mask));
    Block *header = code.newBlock(), *exit = code.newBlock();
    llvm::SaveAndRestore outerExit(loopExit, exit);
    phase::ScanOp inner = coalescible(op);
    Coalesced outer = coalesced;
    Value fresh = inner ? code.variable(code.boolean(true)) : nullptr;
    code.jump(header);
    code.resumeAt(header);
    if (inner)
      coalesced = {inner, code.load(mask.getType(), fresh), fresh,
                   code.newBlock()};

    if (guarded && lockstep != Lockstep::None)
      mask = code.load(code.perItem(code.builder.getI1Type()), alive);
    Value done = code.load(zero.getType(), counter), index = done;
    require(code.less(done, length), exit);
    if (reverse) {
      index = code.sub(code.add(length, -1), done);
      if (length != count && lockstep != Lockstep::None && exitsAtStart(op))
        mask = code.both(mask, code.less(index, count));
      else if (length != count)
        require(code.less(index, count), exit);
    }

    beginIteration(op, done, index);

    // Everything is read before anything is replaced.
    SmallVector<LazyValue> yielded = iteration(index);
    for (auto [which, array] : llvm::enumerate(yielded))
      if (array && !isCopiedInLoop(*array) &&
          (which < carried.size() || array->size < longArray))
        array->elements();
    for (auto [local, array] :
         llvm::zip_equal(stacks, llvm::drop_begin(yielded, carried.size()))) {
      // An item that has already finished may be counting below zero.
      Value last = code.i32(local.size / array->size - 1);
      Value row = code.binary<arith::MinUIOp>(index, last);
      assign(local, code.mul(row, array->size), *array, mask);
    }
    advance(carried, ArrayRef(yielded).take_front(carried.size()));
    Value next = code.add(done, 1);
    assign(trips, zero, next);
    code.store(next, counter);
    code.store(code.broadcast(mask), alive);
    if (inner) {
      code.store(code.boolean(true), fresh);
      code.jump(coalesced.latch);
      code.resumeAt(coalesced.latch);
      reconverge();
      coalesced = outer;
    }
    if (op == outer.inner) {
      // The first guard is the one that ends a search, so it is not left for
      // the next time round.
      SmallVector<LazyValue> arguments{Array::of(next)};
      llvm::append_range(arguments, views(carried));
      emitBlock(*scan.getBody(), arguments,
                *scan.getOps<phase::GuardOp>().begin());
      code.store(code.boolean(false), outer.nextFresh);
      header = outer.latch;
    }
    code.jump(header);
    code.resumeAt(exit);
  }

  Value finished = guarded ? view(trips)->at(0) : count;
  for (auto [source, local] : llvm::zip_equal(stacked, stacks)) {
    int64_t rowSize = phase::sizeOf(phase::rowType(source.getType()));
    bind(source, view(local, zero, local.size, code.mul(finished, rowSize)));
  }
  return finished;
}

LazyValue Emitter::addTo(const Local &total, const LazyValue &sum,
                         const LazyValue &term) {
  if (!isCopiedInLoop(*term)) {
    SmallVector<LazyValue> next{sum};
    addInto(next, term);
    return next[0];
  }
  code.forRange(term->size, [&](Value at) {
    auto elementOf = [&](const LazyValue &array) {
      return array->window(at, 1, 1, code.boolean(true))->at(0);
    };
    Value before = elementOf(sum);
    assign(total, at, code.add(before, elementOf(term)));
  });
  return nullptr;
}

void Emitter::emitMap(phase::MapOp op) {
  size_t numStacked = op.getNumStacked();
  SmallVector<LazyValue> sums;
  if (std::optional<int64_t> count = unrolledCount(op)) {
    SmallVector<SmallVector<LazyValue>> rows;
    for (int64_t index = 0; index < *count; ++index) {
      rows.push_back(emitBlock(*op.getBody(), {Array::of(code.i32(index))}));
      addInto(sums, ArrayRef(rows.back()).drop_front(numStacked));
    }
    bindRows(op.getStacked(), rows);
  } else {
    SmallVector<Local> totals;
    for (Type type : op.getSummed().getTypes())
      totals.push_back(zeros(type));

    emitRolled(op, totals, op.getStacked(), [&](Value index) {
      SmallVector<LazyValue> yielded =
          emitBlock(*op.getBody(), {Array::of(index)});
      SmallVector<LazyValue> next = views(totals);
      for (auto [total, sum, term] :
           llvm::zip_equal(totals, next, llvm::drop_begin(yielded, numStacked)))
        sum = addTo(total, sum, term);
      llvm::append_range(next, ArrayRef(yielded).take_front(numStacked));
      return next;
    });
    sums = views(totals);
  }
  for (auto [source, sum] : llvm::zip_equal(op.getSummed(), sums))
    bind(source, sum);
}

void Emitter::emitScan(phase::ScanOp op) {
  size_t numCarried = op.getInits().size();
  SmallVector<LazyValue> carried = llvm::map_to_vector(
      op.getInits(), [&](Value source) { return held(source); });
  auto iterate = [&](Value index, SmallVector<LazyValue> arguments) {
    arguments.insert(arguments.begin(), Array::of(index));
    return emitBlock(*op.getBody(), arguments);
  };

  Value trips = scalar(op.getCount());
  if (std::optional<int64_t> count = unrolledCount(op)) {
    SmallVector<SmallVector<LazyValue>> rows(*count);
    for (int64_t done = 0; done < *count; ++done) {
      int64_t index = op.getReverse() ? *count - 1 - done : done;
      SmallVector<LazyValue> yielded = iterate(code.i32(index), carried);
      carried.assign(yielded.begin(), yielded.begin() + numCarried);
      rows[index].assign(yielded.begin() + numCarried, yielded.end());
    }
    bindRows(op.getStacked(), rows);
  } else {
    SmallVector<Local> locals;
    for (auto [source, array] : llvm::zip_equal(op.getInits(), carried)) {
      locals.push_back(allocate(source.getType()));
      begin(op, locals.back(), *array);
    }

    trips = emitRolled(op, locals, op.getStacked(), [&](Value index) {
      return iterate(index, views(locals));
    });
    carried = views(locals);
  }
  for (auto [source, array] : llvm::zip_equal(op.getFinals(), carried))
    bind(source, array);
  bind(op.getTrips(), Array::of(trips));
}
