// Emits `scatter append`: an item reserves room in a list, and then fills it.

#include "Emitter.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;

/// Adds to a list's length, and gives the old one.
static Value reserveWords(IrBuilder &code, Value length, Value words) {
  return code.create<LLVM::AtomicRMWOp>(LLVM::AtomicBinOp::add, length, words,
                                        LLVM::AtomicOrdering::monotonic);
}

void Emitter::append(phase::ScatterOp op) {
  Type i32 = code.builder.getI32Type();
  Address place = placeOf(op.getSink(), {});
  SmallVector<Value> words = held(op.getValue())->elements();
  int64_t size = words.size();
  int64_t room = phase::sizeOf(phase::contentsOf(op.getSink())) - 1;

  // The running items reserve together, and each takes its part in turn.
  Value running = code.both(mask, isWriter());
  Value items = code.convert<arith::ExtUIOp>(running, i32), rank = code.i32(0);
  if (code.isSimd()) {
    Value each = code.broadcast(items);
    SmallVector<Value> ranks;
    items = code.i32(0);
    for (int64_t lane = 0; lane < schedule.getWidth(); ++lane) {
      ranks.push_back(items);
      items = code.add(items, code.unpack(each, lane));
    }
    rank = code.pack(ranks);
  }
  // A full list grows no further, so that its length cannot wrap.
  Value before = code.variable(code.i32(room));
  code.ifThen(code.less(code.i32(0), items), [&] {
    code.ifThen(
        code.less(reserveWords(code, place.base, code.i32(0)), room + 1), [&] {
          code.store(reserveWords(code, place.base, code.mul(items, size)),
                     before);
        });
  });
  Value first = code.add(code.load(i32, before), code.mul(rank, size));
  place.valid = code.less(first, room - size + 1);
  place.start = code.add(first, 1);
  for (auto [at, word] : llvm::enumerate(words))
    write({place, code.i32(at)}, word, phase::Combine::Set);
}
