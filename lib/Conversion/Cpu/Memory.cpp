// Loads and stores for a vector of items: one address for all, consecutive
// addresses, or an address each.

#include "CpuEmitter.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;
using phase::Combine;

/// Whether lane `i` holds lane 0's value plus `i`.
bool CpuEmitter::isConsecutive(Value offset) {
  if (offset == items)
    return true;
  Operation *op = offset.getDefiningOp();
  if (isa_and_present<arith::ExtUIOp>(op))
    return op->getOperand(0) == items;
  auto isSame = [](Value value) {
    return value.getDefiningOp<vector::BroadcastOp>() || Code::asInteger(value);
  };
  auto sum = dyn_cast_or_null<arith::AddIOp>(op);
  return sum && ((isSame(sum.getRhs()) && isConsecutive(sum.getLhs())) ||
                 (isSame(sum.getLhs()) && isConsecutive(sum.getRhs())));
}

Value CpuEmitter::offsetOf(const Run &run) {
  Value column = run.column;
  Type type = getElementTypeOrSelf(run.place.start);
  if (type.isInteger(64))
    column = code.convert<arith::ExtUIOp>(column, type);
  return code.add(run.place.start, column);
}

/// Offsets stay 32 bits wide where they can, which is what gathers take.
Value CpuEmitter::pointers(Value base, Type element, Value offsets) {
  return code.create<LLVM::GEPOp>(Code::like(offsets, base.getType()), element,
                                  base, offsets);
}

Value CpuEmitter::gatherLocal(const Local &local, Value offset) {
  Value where = pointers(local.pointer, local.element,
                         code.add(code.mul(offset, width), lanes()));
  Type type = code.perItem(local.element);
  return code.create<LLVM::masked_gather>(type, where, code.broadcast(mask),
                                          code.zero(type), 4);
}

SmallVector<Value> CpuEmitter::load(const Run &run) {
  const Place &place = run.place;
  Type storage = place.storage, type = code.perItem(storage);
  unsigned bytes = storage.getIntOrFloatBitWidth() / 8;
  Value offset = offsetOf(run);
  SmallVector<Value> values;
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

  // A gather costs by the lane, so two words are fetched as one.
  int64_t step = bytes == 4 && run.length % 2 == 0 ? 2 : 1;
  Type fetched = step == 1 ? type : code.perItem(code.builder.getI64Type());
  for (int64_t at = 0; at < run.length; at += step) {
    Value base = code.advance(place.base, storage, code.i32(at));
    Value value = code.create<LLVM::masked_gather>(
        fetched, pointers(base, storage, offset), active, code.zero(fetched),
        bytes);
    if (step == 1) {
      values.push_back(value);
      continue;
    }
    llvm::append_range(values,
                       code.create<vector::DeinterleaveOp>(
                               code.create<vector::BitCastOp>(
                                   VectorType::get(2 * width, storage), value))
                           .getResults());
  }
  return values;
}

/// Combines scalars into memory that is either this worker's alone or shared.
void CpuEmitter::combineInto(Value pointer, ArrayRef<Value> values,
                             Combine combine, bool exclusive) {
  Type element = values[0].getType();
  if (exclusive) {
    Value packed = code.pack(values);
    Value old = code.load(packed.getType(), pointer, 4);
    return code.store(code.create<arith::AddFOp>(old, packed), pointer, 4);
  }
  for (auto [at, value] : llvm::enumerate(values))
    combineAtomically(code.advance(pointer, element, code.i32(at)), value,
                      combine);
}

static vector::CombiningKind reductionFor(Combine combine, Type element) {
  if (combine == Combine::Add)
    return vector::CombiningKind::ADD;
  return element.isF32() ? vector::CombiningKind::MAXNUMF
                         : vector::CombiningKind::MAXSI;
}

void CpuEmitter::write(const Run &run, ArrayRef<Value> values,
                       Combine combine) {
  const Place &place = run.place;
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
    for (auto [at, value] : llvm::enumerate(values))
      code.create<LLVM::masked_scatter>(
          code.broadcast(value),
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
          code.select(active, value, identity(combine, storage)),
          storage.isF32() ? arith::FastMathFlags::reassoc
                          : arith::FastMathFlags::none));
    return code.ifThen(any(active, Lockstep::Warp), [&] {
      combineInto(code.advance(place.base, storage, offset), totals, combine,
                  place.addOnly);
    });
  }

  // Lanes may collide, so they go one after another.
  Type offsetType = getElementTypeOrSelf(offset);
  Value offsets = code.variable(offset);
  auto stored = llvm::map_to_vector(values, [&](Value value) {
    return code.variable(code.broadcast(value));
  });
  Type bitsType = code.builder.getIntegerType(width);
  Value bits = code.create<LLVM::BitcastOp>(bitsType, active);
  Type i32 = code.builder.getI32Type();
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
  auto ofLane = [&](Value pointer, Type type) {
    return code.load(type, code.advance(pointer, type, lane));
  };
  combineInto(code.advance(place.base, storage, ofLane(offsets, offsetType)),
              llvm::map_to_vector(
                  stored, [&](Value one) { return ofLane(one, storage); }),
              combine, place.addOnly);
  code.jump(header);
  code.resumeAt(exit);
}
