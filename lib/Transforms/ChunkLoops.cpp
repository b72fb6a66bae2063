// Builds the loops that compute a kernel's roots a chunk at a time.

#include "ChunkLoops.h"

#include "phasec/Dialect/Tile/ChunkOps.h"

#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;
using namespace phasec::transforms;

/// In instructions for each element. Up to the cost of a store and a load with
/// their traffic, a value is computed again.
static constexpr int64_t readCost = 2, specialCost = 4, keepingCost = 6;

static RankedTensorType chunkOf(Type array) {
  return tile::fragmentsType(tile::narrowestChunk, getElementTypeOrSelf(array));
}

static Value allocate(OpBuilder &builder, Value array, Type element) {
  return tile::AllocOp::create(
      builder, array.getLoc(),
      tile::BufferType::get(array.getContext(), sizeOf(array.getType()),
                            element, tile::Memory::Stack));
}

/// `value` as `f32`, if `wanted` is that and it is not.
static Value widened(OpBuilder &builder, Value value, Type wanted) {
  auto type = cast<RankedTensorType>(value.getType());
  if (type.getElementType() == getElementTypeOrSelf(wanted))
    return value;
  return arith::ExtFOp::create(
      builder, value.getLoc(),
      tile::fragmentsType(sizeOf(type), builder.getF32Type()), value);
}

/// Whether this only adds the zeros with which a packed buffer ends anyway.
static bool isPaddedBuffer(Operation *concat) {
  Value first = concat->getOperand(0);
  return concat->getNumOperands() == 2 &&
         first.getDefiningOp<tile::NarrowOp>() &&
         sizeOf(first.getType()) >= tile::narrowestTiled &&
         matchPattern(concat->getOperand(1), m_PosZeroFloat()) &&
         std::cmp_equal(sizeOf(concat->getResult(0).getType()),
                        llvm::alignTo(sizeOf(first.getType()), 8));
}

int64_t ChunkLoops::costOf(Value value) {
  if (!isa<RankedTensorType>(value.getType()))
    return 0;
  if (!layers.isChunked(value) || buffers.contains(value))
    return readCost;
  if (auto known = costs.find(value); known != costs.end())
    return known->second;
  Operation *op = value.getDefiningOp();
  int64_t cost = 1;
  if (isa<tile::MmaOp>(op))
    cost = keepingCost + 1;
  else if (isa<GatherOp>(op))
    cost = readCost;
  else if (isa<arith::ConstantOp, SplatOp>(op) || View::of(op))
    cost = 0;
  else if (isa<math::ExpOp, math::LogOp, math::SinOp, math::CosOp, math::TanhOp,
               math::Atan2Op>(op))
    cost = specialCost;
  for (Value operand : op->getOperands())
    cost += costOf(operand);
  return costs[value] = std::min(cost, keepingCost + 1);
}

bool ChunkLoops::isWorthKeeping(Value value) {
  return getElementTypeOrSelf(value).isF32() && costOf(value) > keepingCost;
}

bool ChunkLoops::wouldCompute(Value value) {
  return layers.isChunked(value) && !buffers.contains(value) &&
         !(computed.contains(value) && isWorthKeeping(value));
}

Value ChunkLoops::bufferOf(Value value) {
  if (Value known = buffers.lookup(value))
    return known;
  OpBuilder builder(value.getContext());
  Location loc = value.getLoc();
  Type element = getElementTypeOrSelf(value);
  Value chunk = computed.lookup(value), column, buffer;
  if (chunk) {
    auto loop = cast<scf::ForOp>(chunk.getParentBlock()->getParentOp());
    builder.setInsertionPoint(loop);
    buffer = allocate(builder, value, element);
    builder.setInsertionPointAfterValue(chunk);
    column = loop.getInductionVar();
  } else {
    builder.setInsertionPointAfterValue(value);
    buffer = allocate(builder, value, element);
    column = createIndex(builder, loc, 0);
    int64_t width =
        llvm::alignTo(sizeOf(value.getType()), tile::narrowestChunk);
    chunk = tile::ConvertOp::create(builder, loc,
                                    tile::fragmentsType(width, element), value);
  }
  tile::StoreOp::create(builder, loc, chunk, buffer, column);
  return buffers[value] = buffer;
}

Value ChunkLoops::loadWhole(OpBuilder &builder, Value array) {
  Value buffer = buffers.at(array);
  auto type = cast<tile::BufferType>(buffer.getType());
  Location loc = array.getLoc();
  Value chunk = tile::LoadOp::create(
      builder, loc,
      tile::fragmentsType(llvm::alignTo(type.getSize(), tile::narrowestChunk),
                          type.getElementType()),
      buffer, createIndex(builder, loc, 0));
  return tile::ConvertOp::create(builder, loc, array.getType(),
                                 widened(builder, chunk, array.getType()));
}

class ChunkLoops::Body {
public:
  Body(ChunkLoops &loops, scf::ForOp loop, int64_t size)
      : loops(loops), column(loop.getInductionVar()), size(size),
        builder(
            ImplicitLocOpBuilder::atBlockEnd(loop.getLoc(), loop.getBody())) {}

  /// Gives the next value of the scalar that the root carries, if it has one.
  Value addRoot(Operation *root, Value buffer, int64_t offset, Value carried) {
    Value chunk = chunkAt(Layers::inputOf(root), 0);
    builder.setLoc(root->getLoc());
    if (auto narrow = dyn_cast<tile::NarrowOp>(root))
      return tile::PackOp::create(builder, builder.getF32Type(), chunk, buffer,
                                  column, carried, narrow.getTop(), offset);
    if (isa<SumOp>(root))
      return tile::RowSumOp::create(builder, builder.getF32Type(), chunk,
                                    column, carried, size);
    if (isa<tile::GreatestOp>(root))
      return tile::RowMaxOp::create(builder, builder.getF32Type(), chunk,
                                    column, carried, size);
    if (auto write = dyn_cast<ScatterOp>(root))
      tile::WriteOp::create(builder, write.getCombine(), write.getSink(),
                            write.getIndices(), column, chunk);
    else
      tile::StoreOp::create(builder, chunk, buffer, column);
    return {};
  }

  void finish(ValueRange carried) {
    scf::YieldOp::create(builder, carried);
    for (auto [key, chunk] : chunks)
      if (auto [value, offset] = key;
          !offset && sizeOf(value.getType()) == size &&
          value.getParentBlock() ==
              builder.getBlock()->getParentOp()->getBlock())
        loops.computed.try_emplace(value, chunk);
  }

private:
  /// The columns of `array` from `column + offset` on.
  Value chunkAt(Value array, int64_t offset) {
    if (!isa<RankedTensorType>(array.getType()))
      return broadcast(array);
    if (SplatElementsAttr same; matchPattern(array, m_Constant(&same)))
      return broadcast(arith::ConstantOp::create(
          builder, array.getLoc(), same.getSplatValue<TypedAttr>()));
    if (Value known = chunks.lookup({array, offset}))
      return known;
    Value chunk;
    if (loops.wouldCompute(array)) {
      chunk = compute(array.getDefiningOp(), offset);
    } else {
      Value buffer = loops.bufferOf(array);
      chunk = tile::LoadOp::create(
          builder, array.getLoc(),
          chunkOf(cast<tile::BufferType>(buffer.getType()).getElementType()),
          buffer, column, offset);
      chunk = widened(builder, chunk, array.getType());
    }
    return chunks[{array, offset}] = chunk;
  }

  Value broadcast(Value scalar) {
    return tile::BroadcastOp::create(builder, scalar.getLoc(),
                                     chunkOf(scalar.getType()), scalar);
  }

  Value compute(Operation *op, int64_t offset) {
    if (std::optional<View> view = View::of(op))
      return chunkAt(view->source, offset + view->start);
    Location loc = op->getLoc();
    Type type = chunkOf(op->getResult(0).getType());
    return llvm::TypeSwitch<Operation *, Value>(op)
        .Case([&](tile::MmaOp product) {
          return tile::MatmulOp::create(
              builder, loc, type, product.getMatrix(), column,
              loops.buffers.at(Layers::inputOf(product)), offset);
        })
        .Case([&](GatherOp read) {
          return tile::ReadOp::create(builder, loc, type, read.getTable(),
                                      read.getIndices(), column, offset);
        })
        .Case([&](arith::ConstantOp constant) {
          auto values = cast<DenseElementsAttr>(constant.getValue());
          return tile::LookupOp::create(builder, loc, type, values, column,
                                        offset);
        })
        .Case([&](SplatOp splat) { return broadcast(splat.getInput()); })
        .Case([&](tile::ScaleOp scale) {
          Value chunk = chunkAt(scale.getInput(), offset);
          return arith::MulFOp::create(builder, loc, chunk,
                                       broadcast(scale.getUnit()));
        })
        .Case<ConcatOp, StackOp>([&](auto) { return choosePart(op, offset); })
        .Default([&](Operation *) { return repeat(op, offset); });
  }

  Value choosePart(Operation *concat, int64_t offset) {
    if (isPaddedBuffer(concat))
      return chunkAt(concat->getOperand(0), offset);
    Value chunk;
    int64_t end = 0;
    for (Value part : concat->getOperands()) {
      int64_t start = std::exchange(end, end + sizeOf(part.getType()));
      if (end <= offset || (chunk && start >= offset + size))
        continue;
      Value own = chunkAt(part, offset - start);
      Location loc = concat->getLoc();
      chunk = !chunk ? own
                     : arith::SelectOp::create(
                           builder, loc,
                           tile::BeforeOp::create(builder, loc,
                                                  chunkOf(builder.getI1Type()),
                                                  start - offset, column),
                           chunk, own);
    }
    // A part of an outer concatenation may lie wholly beside these columns.
    return chunk ? chunk : chunkAt(concat->getOperand(0), offset);
  }

  Value repeat(Operation *elementwise, int64_t offset) {
    // Products come first, so that little else waits in registers meanwhile.
    for (Value operand : elementwise->getOperands())
      if (loops.layers.needsProduct(operand))
        chunkAt(operand, offset);
    SmallVector<Value> operands;
    for (Value operand : elementwise->getOperands())
      operands.push_back(chunkAt(operand, offset));
    Operation *copy = builder.clone(*elementwise);
    copy->setOperands(operands);
    copy->getResult(0).setType(chunkOf(copy->getResult(0).getType()));
    return copy->getResult(0);
  }

  ChunkLoops &loops;
  Value column;
  int64_t size;
  ImplicitLocOpBuilder builder;
  DenseMap<std::pair<Value, int64_t>, Value> chunks;
};

scf::ForOp ChunkLoops::add(ArrayRef<Operation *> roots, Operation *place) {
  Location loc = roots[0]->getLoc();
  OpBuilder builder(place);
  llvm::MapVector<Operation *, Value> carried;
  for (Operation *root : roots) {
    Operation *whole = layers.partOf(root).whole;
    Value input = Layers::inputOf(whole);
    if (!isa<SumOp, tile::GreatestOp, ScatterOp>(root) &&
        !buffers.contains(whole->getResult(0)))
      buffers[whole->getResult(0)] =
          allocate(builder, input,
                   isa<tile::NarrowOp>(root) ? builder.getF16Type()
                                             : getElementTypeOrSelf(input));
    if (scalars.contains(whole))
      carried[whole] = scalars.at(whole);
    else if (isa<tile::NarrowOp, SumOp, tile::GreatestOp>(root))
      carried[whole] = arith::ConstantOp::create(
          builder, loc,
          builder.getF32FloatAttr(isa<tile::GreatestOp>(root) ? -INFINITY : 0));
  }
  int64_t size = sizeOf(Layers::inputOf(roots[0]).getType());
  Value begin = createIndex(builder, loc, 0);
  Value end = createIndex(builder, loc, size);
  auto loop = scf::ForOp::create(
      builder, loc, begin, end, createIndex(builder, loc, tile::narrowestChunk),
      llvm::to_vector(carried.values()),
      [](OpBuilder &, Location, Value, ValueRange) {});
  for (auto [number, entry] : llvm::enumerate(carried)) {
    entry.second = loop.getRegionIterArg(number);
    scalars[entry.first] = loop.getResult(number);
  }

  Body body(*this, loop, size);
  for (Operation *root : roots) {
    auto [whole, offset] = layers.partOf(root);
    Value buffer =
        whole->getNumResults() ? buffers.lookup(whole->getResult(0)) : Value();
    if (Value next = body.addRoot(root, buffer, offset, carried.lookup(whole)))
      carried[whole] = next;
  }
  body.finish(llvm::to_vector(carried.values()));
  for (Operation *root : roots)
    if (carried.contains(root))
      join(root);
    else if (isa<UnrealizedConversionCastOp>(root) &&
             isWorthKeeping(root->getOperand(0)))
      buffers.try_emplace(root->getOperand(0),
                          buffers.lookup(root->getResult(0)));
  return loop;
}

void ChunkLoops::join(Operation *whole) {
  whole->getResults().back().replaceAllUsesWith(scalars.at(whole));
}

void ChunkLoops::setWidth(scf::ForOp loop, int64_t width) {
  OpBuilder builder(loop);
  loop.setStep(createIndex(builder, loop.getLoc(), width));
  for (Operation &op : *loop.getBody())
    for (Value result : op.getResults())
      if (tile::isChunk(result.getType()))
        result.setType(
            tile::fragmentsType(width, getElementTypeOrSelf(result)));
}
