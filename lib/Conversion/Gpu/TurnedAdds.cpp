// Adds to the rows that a list names, with lanes and iterations turned round.

#include "TurnedAdds.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;

/// More shared memory for each warp would leave room for too few of them.
static constexpr int64_t mostTurnedBytes = 16 * 1024;

TurnedAdds::TurnedAdds(GpuEmitter &emitter, ListTraversal &traversal)
    : emitter(emitter), code(emitter.code), warp(emitter.warp),
      traversal(traversal), lanes(emitter.machine.subgroupWidth),
      entries(lanes / 2), used(4 * lanes * emitter.traversalWords) {}

Turn::Gap TurnedAdds::leaveGap() {
  Turn::Gap gap{code.newBlock(), code.newBlock()};
  code.jump(gap.begin);
  code.resumeAt(gap.end);
  return gap;
}

void TurnedAdds::fill(Turn::Gap gap, function_ref<void()> body) {
  OpBuilder::InsertionGuard guard(code.builder);
  code.resumeAt(gap.begin);
  body();
  code.jump(gap.end);
}

void TurnedAdds::emitAround(function_ref<void()> emitLoop) {
  Turn &turn = traversal.turn.emplace();
  turn.firstSlot = code.variable(code.i32(0));
  for (Operation *op : traversal.adds)
    for (size_t at = 0; at < cast<phase::ScatterOp>(op).getIndices().size();
         ++at)
      turn.adds[op].indices.push_back(code.variable(code.i32(0)));
  for (Block &block : emitter.function.getBody())
    turn.outside.insert(&block);
  turn.start = leaveGap();
  emitLoop();

  SmallVector<Plan, 0> plans;
  for (auto &[op, add] : turn.adds) {
    // A branch that is never taken is not emitted.
    if (add.terms.empty())
      continue;
    auto scatter = cast<phase::ScatterOp>(op);
    if (std::optional<Plan> found = plan(scatter, add)) {
      plans.push_back(std::move(*found));
      fill(add.gap, [&] { record(plans.back()); });
      continue;
    }
    fill(add.gap, [&] {
      SmallVector<Value> indices;
      for (Value index : add.indices)
        indices.push_back(warp.shuffle(ShuffleKind::Index,
                                       code.load(add.slot.getType(), index),
                                       add.slot));
      emitter.addSumsOfLanes(emitter.placeAt(scatter.getSink(), indices),
                             add.terms, add.active);
    });
  }
  fill(turn.start, [&] {
    for (const Plan &each : plans) {
      store(each.items, warp.lane);
      code.store(code.i32(0), each.adders);
    }
  });
  auto sumAll = [&] {
    for (const Plan &each : plans)
      sumStretch(each);
  };
  if (turn.stretch.begin)
    fill(turn.stretch, sumAll);
  sumAll();
  traversal.turn.reset();
}

void TurnedAdds::beginIteration(function_ref<void()> fetch) {
  Turn &turn = *traversal.turn;
  Value slot = traversal.slot, zero = code.i32(0);
  code.ifThen(code.equal(code.rem(slot, entries), zero), [&] {
    turn.stretch = leaveGap();
    code.store(slot, turn.firstSlot);
    code.ifThen(code.equal(slot, zero), [&] {
      fetch();
      for (auto &[op, add] : turn.adds)
        for (auto [index, variable] : llvm::zip_equal(
                 cast<phase::ScatterOp>(op).getIndices(), add.indices))
          code.store(emitter.scalar(index), variable);
    });
  });
}

void TurnedAdds::note(phase::ScatterOp op) {
  Turn::Add &add = traversal.turn->adds[op];
  add.terms = emitter.held(op.getValue())->elements();
  add.active = emitter.mask;
  add.slot = traversal.slot;
  add.gap = leaveGap();
}

std::optional<TurnedAdds::Plan> TurnedAdds::plan(phase::ScatterOp op,
                                                 const Turn::Add &add) {
  const Turn &turn = *traversal.turn;
  DenseSet<Value> staged;
  for (const auto &[read, words] : turn.words)
    staged.insert_range(words);
  Recomputation terms(add.terms, [&](Value value) {
    using Source = Recomputation::Source;
    return staged.contains(value)                          ? Source::Given
           : turn.outside.contains(value.getParentBlock()) ? Source::Invariant
                                                           : Source::Varying;
  });
  // The two spare rows of each entry put its lanes on banks of their own.
  Plan plan{op,
            add,
            terms,
            {terms.invariant, lanes},
            {terms.varying, entries * (lanes + 2)}};
  auto bytesOf = [](const Rows &rows) -> int64_t {
    return llvm::alignTo(4 * rows.count * rows.values.size(), 16);
  };
  int64_t warps = emitter.schedule.getWarps();
  if (used + bytesOf(plan.items) + bytesOf(plan.pairs) >
      std::min(mostTurnedBytes, emitter.machine.sharedPerBlock / warps))
    return std::nullopt;
  for (Rows *rows : {&plan.items, &plan.pairs}) {
    int64_t bytes = bytesOf(*rows);
    code.atEntry([&] {
      rows->memory =
          code.advance(emitter.sharedMemory(used * warps, bytes * warps),
                       code.builder.getI8Type(), code.mul(warp.index, bytes));
    });
    used += bytes;
  }
  plan.adders = code.allocate(code.builder.getI32Type());
  return plan;
}

/// The words from `first` on that one access moves.
static int64_t wordsInAccess(size_t words, int64_t first) {
  return std::min<int64_t>(llvm::bit_floor(words - first), 4);
}

Value TurnedAdds::addressOf(const Rows &rows, Value row, int64_t first,
                            int64_t run) {
  return code.advance(rows.memory, code.builder.getI32Type(),
                      code.add(code.mul(row, run), rows.count * first));
}

void TurnedAdds::store(const Rows &rows, Value row) {
  Type word = code.builder.getI32Type();
  SmallVector<Value> words;
  for (Value value : rows.values)
    words.push_back(value.getType().isInteger(1)
                        ? code.convert<arith::ExtUIOp>(value, word)
                        : code.convert<arith::BitcastOp>(value, word));
  for (int64_t first = 0, run = 0; first < std::ssize(words); first += run) {
    run = wordsInAccess(words.size(), first);
    code.store(code.pack(ArrayRef(words).slice(first, run)),
               addressOf(rows, row, first, run));
  }
}

void TurnedAdds::load(const Rows &rows, Value row,
                      DenseMap<Value, Value> &known) {
  for (int64_t first = 0, run = 0; first < std::ssize(rows.values);
       first += run) {
    run = wordsInAccess(rows.values.size(), first);
    Value words = code.load(VectorType::get(run, code.builder.getI32Type()),
                            addressOf(rows, row, first, run));
    for (int64_t at = 0; at < run; ++at) {
      Value value = rows.values[first + at], word = code.unpack(words, at);
      known[value] =
          value.getType().isInteger(1)
              ? code.negate(code.equal(word, code.i32(0)))
              : code.convert<arith::BitcastOp>(word, value.getType());
    }
  }
}

void TurnedAdds::record(const Plan &plan) {
  Value entry = code.rem(plan.add.slot, entries);
  store(plan.pairs, code.add(code.mul(entry, lanes + 2), warp.lane));
  code.store(code.select(code.equal(code.div(warp.lane, 2), entry),
                         warp.ballot(plan.add.active),
                         code.load(entry.getType(), plan.adders)),
             plan.adders);
}

void TurnedAdds::sumStretch(const Plan &plan) {
  Value zero = code.i32(0), adders = code.load(zero.getType(), plan.adders);
  Value hasAdders = code.negate(code.equal(adders, zero));
  code.ifThen(warp.any(hasAdders), [&] {
    warp.synchronize();
    Value entry = code.div(warp.lane, 2), side = code.rem(warp.lane, 2);
    Value slot =
        code.add(code.load(zero.getType(), traversal.turn->firstSlot), entry);
    DenseMap<Value, Value> known;
    for (const auto &[read, words] : traversal.turn->words)
      for (auto [word, own] :
           llvm::zip_equal(words, emitter.readStaged(traversal, read, slot)))
        known[word] = own;

    Value bits = code.binary<arith::ShRUIOp>(adders, side);
    Value firstPair = code.add(code.mul(entry, lanes + 2), side);
    auto addItem = [&](Value number, SmallVector<Value> sums, bool isGuarded) {
      Value offset = code.mul(number, 2);
      load(plan.items, code.add(side, offset), known);
      load(plan.pairs, code.add(firstPair, offset), known);
      Value bit = code.binary<arith::ShLIOp>(code.i32(1), offset);
      Value isIdle = code.equal(code.binary<arith::AndIOp>(bits, bit), zero);
      for (auto [sum, term] :
           llvm::zip_equal(sums, plan.terms.emit(code, known, isGuarded)))
        if (!matchPattern(term, m_AnyZeroFloat()))
          sum = code.select(isIdle, sum, code.add(sum, term));
      return sums;
    };
    SmallVector<Value> zeros(plan.add.terms.size(), code.f32(0)), sums = zeros;
    for (int64_t number = 0; number < entries; ++number)
      sums = addItem(code.i32(number), sums, /*isGuarded=*/false);
    Value total = sums[0];
    for (Value sum : llvm::drop_begin(sums))
      total = code.add(total, sum);
    sums = code.unless(
        warp.any(code.compare(arith::CmpFPredicate::UNO, total, total)), sums,
        [&] {
          return code.repeat(code.i32(entries), zeros,
                             [&](Value number, SmallVector<Value> before) {
                               return addItem(number, std::move(before), true);
                             });
        });
    write(plan, slot, sums, hasAdders);
    code.store(zero, plan.adders);
    warp.synchronize();
  });
}

/// An entry's two lanes write neighbouring runs, which is one request.
void TurnedAdds::write(const Plan &plan, Value slot, ArrayRef<Value> sums,
                       Value active) {
  SmallVector<Value> indices;
  for (Value index : plan.add.indices)
    indices.push_back(warp.shuffle(ShuffleKind::Index,
                                   code.load(slot.getType(), index), slot));
  Address place = emitter.placeAt(phase::ScatterOp(plan.op).getSink(), indices);
  int64_t size = std::ssize(sums), run = emitter.runLength(place, size);
  Value side = code.rem(warp.lane, 2), zero = code.f32(0);
  Value isFirst = code.equal(side, code.i32(0));
  auto sumAt = [&](int64_t at) {
    return at < size && !matchPattern(plan.add.terms[at], m_AnyZeroFloat())
               ? sums[at]
               : zero;
  };
  for (int64_t first = 0; first < size; first += 2 * run) {
    SmallVector<Value> values;
    Value isZero = code.boolean(true);
    for (int64_t at = first; at < first + run; ++at) {
      Value low = sumAt(at), high = sumAt(at + run);
      Value passed = warp.shuffle(ShuffleKind::Xor,
                                  code.select(isFirst, high, low), code.i32(1));
      values.push_back(code.add(code.select(isFirst, low, high), passed));
      isZero = code.both(
          isZero, code.compare(arith::CmpFPredicate::OEQ, values.back(), zero));
    }
    // A run past the row's end is all zeros.
    emitter.writeIf(
        {place, code.add(code.mul(side, run), first), run}, values,
        phase::Combine::Add,
        code.both(code.both(active, place.valid), code.negate(isZero)));
  }
}
