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
                   items.width * tile::bytesOfSlot(items.kernel)))) {}

bool Pool::emit(Operation *op) {
  if (!isa<tile::DealOp, tile::PutOp, tile::GetOp, tile::PoolOp>(op))
    return false;
  llvm::TypeSwitch<Operation *>(op)
      .Case([&](tile::DealOp deal) { emitDeal(deal); })
      .Case([&](tile::PutOp put) { emitPut(put); })
      .Case([&](tile::GetOp get) { emitGet(get); })
      .Case([&](tile::PoolOp pool) { emitPool(pool); });
  return true;
}

void Pool::emitDeal(tile::DealOp op) {
  Warp &warp = items.warp;
  int64_t lanes = items.lanesPerItem;
  // The last round's words have been read.
  warp.synchronize();
  Value running = warp.ballot(items.mask);
  auto count = [&](Value bits) {
    return code.div(code.create<math::CtPopOp>(bits), lanes);
  };
  Value earlier =
      code.add(code.binary<arith::ShLIOp>(
                   code.i32(1), code.mul(code.div(warp.lane, lanes), lanes)),
               -1);
  Value rank = count(code.binary<arith::AndIOp>(running, earlier));
  Value rays = code.binary<arith::MaxUIOp>(count(running), code.i32(1));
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

void Pool::emitPut(tile::PutOp op) {
  SmallVector<Value> values = items.held(op.getValue())->elements();
  for (Value &value : values) {
    value = items.toStorage(value, wordType(value.getType()));
    if (!IrBuilder::isConstant(value))
      items.warp.keep(value);
  }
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
