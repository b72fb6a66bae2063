// Loads and stores for a vector of items: one address for all, consecutive
// addresses, or an address each.

#include "CpuEmitter.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <numeric>

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;
using phase::Combine;

/// The most adds that share a loop over the lanes. Each is fetched a lane, and
/// so this many accesses, ahead.
static constexpr size_t addsInLoop = 32;

/// A gather or a scatter costs by the lane, so it moves up to 8 bytes of a run
/// as one word. This is the elements in such a word.
static int64_t elementsInWord(const VectorAccess &run) {
  return std::gcd(run.length, 64 / run.place.storage.getIntOrFloatBitWidth());
}

/// From a vector for each of 2^k elements to one with the lanes' runs in turn.
static Value interleave(IrBuilder &code, ArrayRef<Value> elements) {
  SmallVector<Value> parts;
  for (Value element : elements)
    parts.push_back(code.broadcast(element));
  for (size_t half = parts.size() / 2; half; half /= 2)
    for (size_t i = 0; i < half; ++i)
      parts[i] = code.create<vector::InterleaveOp>(parts[i], parts[half + i]);
  return parts[0];
}

/// The inverse of `interleave`.
static SmallVector<Value> deinterleave(IrBuilder &code, Value runs,
                                       size_t length) {
  SmallVector<Value> parts(length, runs);
  for (size_t half = 1; half < length; half *= 2)
    for (size_t i = 0; i < half; ++i) {
      auto split = code.create<vector::DeinterleaveOp>(parts[i]);
      parts[i] = split.getRes1();
      parts[half + i] = split.getRes2();
    }
  return parts;
}

/// Whether lane `i` holds lane 0's value plus `i`.
bool CpuEmitter::isConsecutive(Value offset) {
  if (offset == items)
    return true;
  Operation *op = offset.getDefiningOp();
  if (isa_and_present<arith::ExtUIOp>(op))
    return op->getOperand(0) == items;
  auto isSame = [](Value value) {
    return value.getDefiningOp<vector::BroadcastOp>() ||
           IrBuilder::asInteger(value);
  };
  auto sum = dyn_cast_or_null<arith::AddIOp>(op);
  return sum && ((isSame(sum.getRhs()) && isConsecutive(sum.getLhs())) ||
                 (isSame(sum.getLhs()) && isConsecutive(sum.getRhs())));
}

Value CpuEmitter::offsetOf(const VectorAccess &run) {
  Value column = run.column;
  Type type = getElementTypeOrSelf(run.place.start);
  if (type.isInteger(64))
    column = code.convert<arith::ExtUIOp>(column, type);
  return code.add(run.place.start, column);
}

/// Offsets stay 32 bits wide where they can, which is what gathers take.
Value CpuEmitter::pointers(Value base, Type element, Value offsets) {
  return code.create<LLVM::GEPOp>(IrBuilder::like(offsets, base.getType()),
                                  element, base, offsets);
}

Value CpuEmitter::gatherLocal(const Local &local, Value offset) {
  Value where = pointers(local.pointer, local.element,
                         code.add(code.mul(offset, width), lanes()));
  Type type = code.perItem(local.element);
  return code.create<LLVM::masked_gather>(type, where, code.broadcast(mask),
                                          code.zero(type), 4);
}

SmallVector<Value> CpuEmitter::load(const VectorAccess &run) {
  const Address &place = run.place;
  Type storage = place.storage, type = code.perItem(storage);
  unsigned bytes = storage.getIntOrFloatBitWidth() / 8;
  Value offset = offsetOf(run);
  SmallVector<Value> values;
  // LLVM cannot tell that no store changes these. Once they are outside the
  // loop over items, it moves out what is computed from them.
  if (std::optional<int64_t> known = IrBuilder::asInteger(offset);
      known && place.readOnly && IrBuilder::isTrue(place.valid)) {
    for (int64_t at = 0; at < run.length; ++at) {
      Value position = code.i32(*known + at);
      code.atEntry([&] {
        values.push_back(
            code.load(storage, code.advance(place.base, storage, position)));
      });
    }
    return values;
  }
  if (!code.varies(offset)) {
    Value safe = code.orZero(any(place.valid, Lockstep::Warp), offset);
    for (int64_t at = 0; at < run.length; ++at) {
      Value pointer = code.advance(place.base, storage, code.add(safe, at));
      values.push_back(code.orZero(place.valid, code.load(storage, pointer)));
    }
    return values;
  }

  Value active = code.broadcast(code.both(mask, place.valid));
  if (run.length == 1 && isConsecutive(offset))
    return {code.create<LLVM::MaskedLoadOp>(
        type, pointers(place.base, storage, code.unpack(offset, 0)), active,
        code.zero(type), bytes, false)};

  int64_t step = elementsInWord(run);
  Type word = code.perItem(code.builder.getIntegerType(8 * bytes * step));
  for (int64_t at = 0; at < run.length; at += step) {
    Value base = code.advance(place.base, storage, code.i32(at));
    Value words = code.create<LLVM::masked_gather>(
        word, pointers(base, storage, offset), active, code.zero(word), bytes);
    Value runs = code.create<LLVM::BitcastOp>(
        VectorType::get(step * width, storage), words);
    llvm::append_range(values, deinterleave(code, runs, step));
  }
  return values;
}

/// Combines a run into memory that is either this worker's alone or shared.
void CpuEmitter::combineInto(Value pointer, Value values, Combine combine,
                             bool exclusive) {
  auto type = cast<VectorType>(values.getType());
  if (exclusive)
    return code.store(
        code.create<arith::AddFOp>(code.load(type, pointer, 4), values),
        pointer, 4);
  for (int64_t at = 0; at < type.getNumElements(); ++at)
    combineAtomically(
        code.advance(pointer, type.getElementType(), code.i32(at)),
        code.unpack(values, at), combine);
}

static vector::CombiningKind reductionFor(Combine combine, Type element) {
  if (combine == Combine::Add)
    return vector::CombiningKind::ADD;
  return element.isF32() ? vector::CombiningKind::MAXNUMF
                         : vector::CombiningKind::MAXSI;
}

void CpuEmitter::write(const VectorAccess &run, ArrayRef<Value> values,
                       Combine combine) {
  const Address &place = run.place;
  Type storage = place.storage;
  unsigned bytes = storage.getIntOrFloatBitWidth() / 8;
  Value offset = offsetOf(run);
  Value active = code.broadcast(code.both(mask, place.valid));

  if (combine == Combine::Set) {
    if (run.length == 1 && isConsecutive(offset)) {
      code.create<LLVM::MaskedStoreOp>(
          code.broadcast(values[0]),
          pointers(place.base, storage, code.unpack(offset, 0)), active, bytes);
      return;
    }
    int64_t step = elementsInWord(run);
    Type word = code.perItem(code.builder.getIntegerType(8 * bytes * step));
    for (int64_t at = 0; at < run.length; at += step)
      code.create<LLVM::masked_scatter>(
          code.create<LLVM::BitcastOp>(
              word, interleave(code, values.slice(at, step))),
          pointers(code.advance(place.base, storage, code.i32(at)), storage,
                   code.broadcast(offset)),
          active, bytes);
    return;
  }

  if (!code.varies(offset)) {
    SmallVector<Value> totals;
    for (Value value : values)
      totals.push_back(code.create<vector::ReductionOp>(
          reductionFor(combine, storage),
          code.broadcast(
              code.select(active, value, identity(combine, storage))),
          storage.isF32() ? arith::FastMathFlags::reassoc
                          : arith::FastMathFlags::none));
    return code.ifThen(any(active, Lockstep::Warp), [&] {
      combineInto(code.advance(place.base, storage, offset), code.pack(totals),
                  combine, place.addOnly);
    });
  }

  // A lane that is out of range adds zero to the tensor's start.
  SmallVector<Value> kept;
  for (Value value : values)
    kept.push_back(code.orZero(place.valid, value));
  LaneWrite write{place,
                  combine,
                  code.variable(code.orZero(place.valid, offset)),
                  code.variable(interleave(code, kept)),
                  getElementTypeOrSelf(offset),
                  run.length};
  if (!place.addOnly)
    return writeByLane(write, active);
  adds.push_back(write);
  if (adds.size() == addsInLoop)
    flushAdds();
}

Value CpuEmitter::claim(phase::ClaimOp op) {
  Address place = placeOf(op.getSink(), op.getIndex());
  Value active = code.broadcast(code.both(mask, place.valid));
  Value offsets = code.broadcast(place.start);
  SmallVector<Value> slots;
  for (int64_t lane = 0; lane < width; ++lane) {
    Value slot = code.variable(code.i32(0));
    code.ifThen(code.unpack(active, lane), [&] {
      Value counter =
          code.advance(place.base, place.storage, code.unpack(offsets, lane));
      code.store(combineAtomically(counter, code.i32(1), Combine::Add), slot);
    });
    slots.push_back(code.load(place.storage, slot));
  }
  return code.pack(slots);
}

void CpuEmitter::flushAdds() {
  if (!adds.empty())
    writeByLane(std::exchange(adds, {}), code.broadcast(mask));
}

/// Lanes may collide, so they go one after another. With several writes in the
/// loop, one lane's sum is stored by the time that the next lane loads it.
void CpuEmitter::writeByLane(ArrayRef<LaneWrite> writes, Value active) {
  Type i32 = code.builder.getI32Type();
  Value bits =
      code.create<LLVM::BitcastOp>(code.builder.getIntegerType(width), active);
  Value remaining = code.variable(
      width == 32 ? bits : code.convert<arith::ExtUIOp>(bits, i32));
  Block *header = code.newBlock(), *exit = code.newBlock();
  code.jump(header);
  code.resumeAt(header);
  Value left = code.load(i32, remaining);
  code.exitUnless(code.compare(arith::CmpIPredicate::ne, left, code.i32(0)),
                  exit);
  code.store(code.binary<arith::AndIOp>(left, code.add(left, -1)), remaining);
  Value lane = code.create<math::CountTrailingZerosOp>(left);
  Value next = code.rem(code.add(lane, 1), width);
  for (const LaneWrite &write : writes) {
    const Address &place = write.place;
    auto target = [&](Value which) {
      Value offset =
          code.load(write.offsetType,
                    code.advance(write.offsets, write.offsetType, which));
      return code.advance(place.base, place.storage, offset);
    };
    code.create<LLVM::Prefetch>(target(next), /*rw=*/0, /*hint=*/3,
                                /*cache=*/1);
    Value run =
        code.advance(write.runs, place.storage, code.mul(lane, write.length));
    combineInto(target(lane),
                code.load(VectorType::get(write.length, place.storage), run, 4),
                write.combine, place.addOnly);
  }
  code.jump(header);
  code.resumeAt(exit);
}
