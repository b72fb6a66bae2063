// Emits the ops by which a warp's rays share its lanes.

#include "Pool.h"

#include "Fragments/Columns.h"
#include "GpuEmitter.h"

#include "mlir/Transforms/RegionUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;

Pool::Pool(GpuEmitter &items, Value shared)
    : items(items), code(items.code),
      words(code.advance(
          shared, code.builder.getI8Type(),
          code.mul(items.warp.index,
                   items.width * tile::bytesOfSlot(items.kernel)))) {
  if (tile::wordsOfEntry(items.kernel))
    code.atEntry([&] {
      entered = code.variable(code.i32(0));
      left = code.variable(code.i32(0));
    });
}

bool Pool::emit(Operation *op) {
  if (!isa<tile::DealOp, tile::EnqueueOp, tile::BacklogOp, tile::PutOp,
           tile::GetOp, tile::PoolOp>(op))
    return false;
  llvm::TypeSwitch<Operation *>(op)
      .Case([&](tile::DealOp deal) {
        deal.getQueued() ? emitDealOfQueue(deal) : emitDeal(deal);
      })
      .Case([&](tile::EnqueueOp enqueue) { emitEnqueue(enqueue); })
      .Case([&](tile::BacklogOp) {
        items.bind(op->getResult(0), Array::of(backlog()));
      })
      .Case([&](tile::PutOp put) { emitPut(put); })
      .Case([&](tile::GetOp get) { emitGet(get); })
      .Case([&](tile::PoolOp pool) { emitPool(pool); });
  return true;
}

Value Pool::countItems(Value bits) {
  return code.div(code.create<math::CtPopOp>(bits), items.lanesPerItem);
}

Value Pool::countEarlier(Value bits) {
  int64_t lanes = items.lanesPerItem;
  Value first = code.mul(code.div(items.warp.lane, lanes), lanes);
  return countItems(code.binary<arith::AndIOp>(
      bits, code.add(code.binary<arith::ShLIOp>(code.i32(1), first), -1)));
}

void Pool::emitDeal(tile::DealOp op) {
  Warp &warp = items.warp;
  // The last round's words have been read.
  warp.synchronize();
  Value running = warp.ballot(items.mask);
  Value rank = countEarlier(running);
  Value rays = code.binary<arith::MaxUIOp>(countItems(running), code.i32(1));
  Value slots = code.binary<arith::MinUIOp>(code.mul(rays, op.getMost()),
                                            code.i32(items.width));
  // The first `odd` rays get one more than the others.
  Value each = code.binary<arith::DivUIOp>(slots, rays);
  Value odd = code.sub(slots, code.mul(each, rays));
  items.bind(op.getFirst(),
             Array::of(code.add(code.mul(rank, each),
                                code.binary<arith::MinUIOp>(rank, odd))));
  items.bind(op.getShare(),
             Array::of(code.add(
                 each, code.orZero(code.less(rank, odd), code.i32(1)))));
}

Value Pool::backlog() {
  Type i32 = code.builder.getI32Type();
  return code.sub(code.load(i32, entered), code.load(i32, left));
}

Value Pool::wordOfEntry(Value position, int64_t word) {
  return wordOf(code.rem(position, 2 * items.width),
                tile::wordsOfSlot(items.kernel) + 2 * word);
}

void Pool::emitEnqueue(tile::EnqueueOp op) {
  SmallVector<Value> values{code.div(items.warp.lane, items.lanesPerItem)};
  for (Value source : op.getValues())
    values.append(wordsOf(source));
  Value adds = code.both(items.mask, items.scalar(op.getCondition()));
  Value all = items.warp.ballot(adds);
  Value end = code.load(all.getType(), entered);
  Value position = code.add(end, countEarlier(all));
  code.store(code.add(end, countItems(all)), entered);
  code.ifThen(code.both(adds, items.isWriter()), [&] {
    for (auto [at, value] : llvm::enumerate(values))
      code.store(value, wordOfEntry(position, at));
  });
}

// Each item's lanes take one entry, and move it to its place in a stable sort
// by owner.
void Pool::emitDealOfQueue(tile::DealOp op) {
  Warp &warp = items.warp;
  Type i32 = code.builder.getI32Type();
  warp.synchronize();
  Value own = code.div(warp.lane, items.lanesPerItem);
  Value count = code.binary<arith::MinUIOp>(backlog(), code.i32(items.width));
  Value head = code.load(i32, left), position = code.add(head, own);
  code.store(code.add(head, count), left);
  Value isFilled = code.less(own, count);
  Value owner = code.load(
      i32, wordOfEntry(code.add(head, code.orZero(isFilled, own)), 0));

  // The entries whose owner is equal to a key so far, and those whose is less.
  struct Comparison {
    Value key, equal, less;
  };
  Value filled = warp.ballot(isFilled);
  Comparison ofEntry{owner, filled, code.i32(0)},
      ofOwn{own, filled, code.i32(0)};
  for (int64_t bit = items.width / 2; bit; bit /= 2) {
    auto isClear = [&](Value key) {
      return code.equal(code.binary<arith::AndIOp>(key, code.i32(bit)),
                        code.i32(0));
    };
    Value clear = warp.ballot(isClear(owner));
    for (Comparison *each : {&ofEntry, &ofOwn}) {
      Value low = code.binary<arith::AndIOp>(each->equal, clear);
      Value high = code.binary<arith::XOrIOp>(each->equal, low);
      each->less = code.select(isClear(each->key), each->less,
                               code.binary<arith::OrIOp>(each->less, low));
      each->equal = code.select(isClear(each->key), low, high);
    }
  }
  items.bind(op.getFirst(), Array::of(countItems(ofOwn.less)));
  items.bind(op.getShare(), Array::of(countItems(ofOwn.equal)));

  Value slot = code.add(countItems(ofEntry.less), countEarlier(ofEntry.equal));
  int64_t size = *tile::wordsOfEntry(op->getParentOfType<phase::ScanOp>());
  code.ifThen(code.both(isFilled, items.isWriter()), [&] {
    for (int64_t word = 0; word < size; ++word)
      code.store(code.load(i32, wordOfEntry(position, word + 1)),
                 wordOf(slot, word));
  });
}

// An item that is not running may name any slot.
Value Pool::slotOf(Value first, Value turn) {
  return code.rem(code.add(items.scalar(first), items.scalar(turn)),
                  items.width);
}

Value Pool::wordOf(Value slot, int64_t word) {
  Type i32 = code.builder.getI32Type();
  return code.advance(code.advance(words, i32, slot), i32,
                      code.i32(word * items.width));
}

SmallVector<Value> Pool::wordsOf(Value source) {
  SmallVector<Value> values = items.held(source)->elements();
  for (Value &value : values) {
    value = items.toStorage(value, wordType(value.getType()));
    if (!IrBuilder::isConstant(value))
      items.warp.keep(value);
  }
  return values;
}

void Pool::emitPut(tile::PutOp op) {
  SmallVector<Value> values = wordsOf(op.getValue());
  Value slot = slotOf(op.getFirst(), op.getTurn());
  code.ifThen(code.both(items.mask, items.isWriter()), [&] {
    for (auto [at, value] : llvm::enumerate(values))
      code.store(value, wordOf(slot, op.getWord() + at));
  });
}

void Pool::emitGet(tile::GetOp op) {
  Type element = items.registerType(op.getType());
  Value slot = slotOf(op.getFirst(), op.getTurn());
  SmallVector<Value> values;
  for (int64_t at = 0; at < phase::sizeOf(op.getType()); ++at)
    values.push_back(items.fromStorage(
        code.load(wordType(element), wordOf(slot, op.getWord() + at)),
        element));
  items.bind(op, Array::of(values));
}

Value Pool::ofItem(Value value, Value item) {
  if (IrBuilder::isConstant(value) || items.common.contains(value))
    return value;
  return items.warp.shuffle(ShuffleKind::Index, value,
                            code.mul(item, items.lanesPerItem));
}

void Pool::emitPool(tile::PoolOp op) {
  // A slot belongs to the last item whose slots do not begin after it.
  Value slot = code.div(items.warp.lane, items.lanesPerItem);
  Value first = items.scalar(op.getFirst()), owner = code.i32(0);
  for (int64_t step = items.width / 2; step; step /= 2) {
    Value next = code.add(owner, step);
    owner = code.select(code.less(slot, ofItem(first, next)), owner, next);
  }
  Value turn = code.sub(slot, ofItem(first, owner));
  Value count = code.orZero(items.mask, items.scalar(op.getCount()));

  SetVector<Value> captured;
  getUsedValuesDefinedAbove(op.getBodyRegion(), captured);
  SmallVector<std::pair<Value, LazyValue>> own;
  for (Value source : captured) {
    if (isa<phase::TableType>(source.getType()) ||
        source.getDefiningOp<arith::ConstantOp>())
      continue;
    // One may yet have to be computed from another.
    own.emplace_back(source, items.held(source)).second->elements();
  }
  for (auto &[source, array] : own) {
    SmallVector<Value> elements = array->elements();
    for (Value &element : elements)
      element = ofItem(element, owner);
    items.bind(source, Array::of(elements));
  }
  items.warp.synchronize();
  {
    llvm::SaveAndRestore filled(items.mask,
                                code.less(turn, ofItem(count, owner)));
    items.emitBlock(*op.getBody(), {Array::of(turn)});
  }
  items.warp.synchronize();
  for (auto &[source, array] : own)
    items.bind(source, array);
}
