// Wide vectors that follow from parameters alone, such as a gain for each
// feature. A block computes each once, into shared memory. As fragments they
// would be computed for every item, and be kept in registers from the forward
// pass to the backward one.
//
// Beside a stream of weights, the first-level cache is small and keeps nothing.
// So there, biases and scalars are copied to shared memory too.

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

Value GpuEmitter::elementOf(Value vector, Value position,
                            DenseMap<Value, Value> &known) {
  if (Value element = known.lookup(vector))
    return element;
  Operation *op = vector.getDefiningOp();
  Value element;
  if (APFloat splat(0.F); matchPattern(vector, m_ConstantFloat(&splat))) {
    element = code.f32(splat.convertToFloat());
  } else if (auto read = dyn_cast<phase::GatherOp>(op)) {
    element = loadIf(runAt(placeAt(read.getTable(), {}), position, 1),
                     code.boolean(true))[0];
  } else {
    element = apply(op, llvm::map_to_vector(op->getOperands(), [&](Value each) {
                      return elementOf(each, position, known);
                    }));
  }
  return known[vector] = element;
}

int64_t GpuEmitter::computeCommonVectors(int64_t offset, int64_t room) {
  DenseSet<Value> alike;
  auto isAlike = [&](Value value) {
    APFloat splat(0.F);
    return alike.contains(value) ||
           (getElementTypeOrSelf(value).isF32() &&
            matchPattern(value, m_ConstantFloat(&splat)));
  };
  SmallVector<Value> computed;
  for (Operation &op : *kernel.getBody()) {
    if (auto read = dyn_cast<phase::GatherOp>(op);
        read && read.getIndices().empty() &&
        getElementTypeOrSelf(read.getType()).isF32() &&
        phase::sizeOf(read.getType()) >= narrowestCommon &&
        placeAt(read.getTable(), {}).readOnly) {
      alike.insert(read);
      if (weights->streams() && !hasSums &&
          phase::sizeOf(read.getType()) % 8 == 0 &&
          !read.getResult().isUsedOutsideOfBlock(op.getBlock()))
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
    Value pointer = sharedMemory(offset + used, bytes);
    code.forRange(warp.thread, code.i32(size),
                  code.i32(machine.subgroupWidth * schedule.getWarps()),
                  [&](Value position) {
                    DenseMap<Value, Value> known;
                    code.store(elementOf(vector, position, known),
                               code.advance(pointer, f32, position));
                  });
    commonVectors[vector.getDefiningOp()] = pointer;
    used += bytes;
  }
  if (used)
    warp.synchronizeBlock();
  return used;
}

int64_t GpuEmitter::stageScalars(int64_t offset, int64_t room) {
  Type f32 = code.builder.getF32Type();
  llvm::MapVector<Value, Value> places;
  for (auto read : kernel.getBody()->getOps<phase::GatherOp>()) {
    if (!read.getIndices().empty() || !read.getType().isF32() ||
        phase::tensorOf(read.getTable()).getBands() ||
        !placeAt(read.getTable(), {}).readOnly ||
        4 * std::ssize(places) + 4 > room)
      continue;
    Value &place = places[pointerOf(read.getTable())];
    if (!place)
      place = sharedMemory(offset + 4 * places.size() - 4, 4);
    commonVectors[read] = place;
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

LazyValue GpuEmitter::readCommonVector(Value pointer, int64_t size) {
  Type f32 = code.builder.getF32Type();
  if (size == 1)
    return Array::of(*common.insert(code.load(f32, pointer)).first);
  auto array = std::make_shared<Array>(size, [=, this](Array &, int64_t at) {
    return code.load(f32, code.advance(pointer, f32, code.i32(at)));
  });
  array->origin = Array::Origin::Memory;
  array->isCheap = true;
  array->fragment = [=, this](int64_t tile) {
    Value own = code.advance(pointer, f32, columnOf(0));
    Value pair = code.load(VectorType::get(2, f32),
                           code.advance(own, f32, code.i32(8 * tile)));
    Fragment fragment;
    for (int64_t row = 0; row < numRows; ++row)
      fragment.append({code.unpack(pair, 0), code.unpack(pair, 1)});
    return fragment;
  };
  return array;
}
