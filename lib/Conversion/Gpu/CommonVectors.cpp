// Copies what all items have alike to shared memory, once for each block.

#include "CommonVectors.h"

#include "GpuEmitter.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;

static constexpr int64_t narrowestCommon = 32;

/// Whether an op is elementwise on `f32` vectors.
static bool mapsVector(Operation &op) {
  return op.hasTrait<OpTrait::Elementwise>() && op.getNumResults() == 1 &&
         phase::sizeOf(op.getResult(0).getType()) >= narrowestCommon &&
         getElementTypeOrSelf(op.getResult(0)).isF32() &&
         !isa<arith::ExtFOp>(op);
}

static std::optional<float> splatOf(Value vector) {
  APFloat splat(0.F);
  if (getElementTypeOrSelf(vector).isF32() &&
      matchPattern(vector, m_ConstantFloat(&splat)))
    return splat.convertToFloat();
  return std::nullopt;
}

/// Whether an op reads a tensor from its start, in either layout.
static bool readsVector(Operation &op) {
  auto read = dyn_cast<tile::ReadOp>(op);
  return (read ? read.getIndices().empty() && !read.getOffset()
               : isa<phase::GatherOp>(op) && op.getNumOperands() == 1) &&
         getElementTypeOrSelf(op.getResult(0)).isF32() &&
         phase::sizeOf(op.getResult(0).getType()) >= narrowestCommon;
}

CommonVectors::CommonVectors(GpuEmitter &items)
    : items(items), code(items.code), warp(items.warp) {}

Value CommonVectors::elementOf(Value vector, Value position,
                               DenseMap<Value, Value> &known) {
  if (Value element = known.lookup(vector))
    return element;
  Operation *op = vector.getDefiningOp();
  Value element;
  if (std::optional<float> splat = splatOf(vector)) {
    element = code.f32(*splat);
  } else if (readsVector(*op)) {
    element = items.loadIf(
        items.runAt(items.placeAt(op->getOperand(0), {}), position, 1),
        code.boolean(true))[0];
  } else {
    element =
        items.apply(op, llvm::map_to_vector(op->getOperands(), [&](Value each) {
                      return elementOf(each, position, known);
                    }));
  }
  return known[vector] = element;
}

int64_t CommonVectors::computeVectors(int64_t offset, int64_t room) {
  DenseSet<Value> alike;
  auto isAlike = [&](Value value) {
    return alike.contains(value) || splatOf(value);
  };
  SmallVector<Value> computed;
  for (Operation &op : *items.kernel.getBody()) {
    if (readsVector(op) && items.placeAt(op.getOperand(0), {}).readOnly) {
      Value read = op.getResult(0);
      alike.insert(read);
      if (items.weights->streams() && !items.sums.isUsed() &&
          phase::sizeOf(read.getType()) % 8 == 0 &&
          !read.isUsedOutsideOfBlock(op.getBlock()))
        computed.push_back(read);
    }
    if (mapsVector(op) && llvm::all_of(op.getOperands(), isAlike)) {
      alike.insert(op.getResult(0));
      computed.push_back(op.getResult(0));
    }
  }

  Type f32 = code.builder.getF32Type();
  int64_t used = 0;
  for (Value vector : computed) {
    int64_t size = phase::sizeOf(vector.getType());
    int64_t bytes = llvm::alignTo(4 * size, 128);
    if (used + bytes > room ||
        llvm::all_of(vector.getUsers(), [&](Operation *user) {
          return user->getNumResults() && alike.contains(user->getResult(0));
        }))
      continue;
    Value pointer = items.sharedMemory(offset + used, bytes);
    code.forRange(
        warp.thread, code.i32(size),
        code.i32(items.machine.subgroupWidth * items.schedule.getWarps()),
        [&](Value position) {
          DenseMap<Value, Value> known;
          code.store(elementOf(vector, position, known),
                     code.advance(pointer, f32, position));
        });
    copies[vector] = pointer;
    used += bytes;
  }
  if (used)
    warp.synchronizeBlock();
  return used;
}

int64_t CommonVectors::stageScalars(int64_t offset, int64_t room) {
  Type f32 = code.builder.getF32Type();
  llvm::MapVector<Value, Value> places;
  for (auto read : items.kernel.getBody()->getOps<phase::GatherOp>()) {
    if (!read.getIndices().empty() || !read.getType().isF32() ||
        phase::tensorOf(read.getTable()).getBands() ||
        !items.placeAt(read.getTable(), {}).readOnly ||
        4 * std::ssize(places) + 4 > room)
      continue;
    Value &place = places[items.pointerOf(read.getTable())];
    if (!place)
      place = items.sharedMemory(offset + 4 * places.size() - 4, 4);
    copies[read] = place;
  }
  // All loads come first, so that they wait for memory together.
  auto values = llvm::map_to_vector(
      places.keys(), [&](Value pointer) { return code.load(f32, pointer); });
  for (auto [value, place] : llvm::zip_equal(values, places.values()))
    code.store(value, place);
  if (!places.empty())
    warp.synchronizeBlock();
  return 4 * places.size();
}

bool CommonVectors::emit(Operation *op) {
  Value pointer =
      op->getNumResults() ? copies.lookup(op->getResult(0)) : Value();
  if (!pointer)
    return false;
  Type f32 = code.builder.getF32Type();
  int64_t size = phase::sizeOf(op->getResult(0).getType());
  if (size == 1)
    items.bind(op->getResult(0),
               Array::of(*items.common.insert(code.load(f32, pointer)).first));
  else
    items.bind(op->getResult(0),
               std::make_shared<Array>(size, [=, this](Array &, int64_t at) {
                 return code.load(f32,
                                  code.advance(pointer, f32, code.i32(at)));
               }));
  return true;
}

Fragment CommonVectors::tileOf(Value vector, int64_t tile) {
  Value pointer = copies.lookup(vector);
  if (!pointer)
    return {};
  Type f32 = code.builder.getF32Type();
  Value own = code.advance(pointer, f32, items.rows.columnOf(0));
  Value pair = code.load(VectorType::get(2, f32),
                         code.advance(own, f32, code.i32(8 * tile)));
  Fragment fragment;
  for (int64_t row = 0; row < items.rows.count; ++row)
    fragment.append({code.unpack(pair, 0), code.unpack(pair, 1)});
  return fragment;
}
