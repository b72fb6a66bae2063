// Divides a kernel's ops into those that will work on chunks and the others,
// and finds where the loops over chunks must end.

#include "Layers.h"

#include "phasec/Analysis/BlockSums.h"
#include "phasec/Analysis/Depths.h"
#include "phasec/Dialect/Tile/ChunkOps.h"
#include "phasec/Transforms/Tiling.h"

#include "mlir/IR/Iterators.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;
using namespace phasec::transforms;

/// Each chunk of a concatenation reads all of its parts.
static constexpr size_t mostParts = 6;

static bool isWideArray(Value value) {
  return isa<RankedTensorType>(value.getType()) &&
         sizeOf(value.getType()) >= narrowestTiled;
}

bool transforms::holdsTiledBlocks(Operation *op) {
  // Nothing leaves such a branch, so its arrays never have to be whole.
  if (isa<scf::IfOp>(op) && !op->getNumResults())
    return true;
  return op->walk([](tile::MmaOp) { return WalkResult::interrupt(); })
      .wasInterrupted();
}

std::optional<View> View::of(Operation *op) {
  if (isa_and_present<ReshapeOp>(op))
    return View{op->getOperand(0)};
  if (auto slice = dyn_cast_or_null<SliceOp>(op))
    return View{slice.getInput(), static_cast<int64_t>(slice.getOffset()) *
                                      sizeOf(rowType(slice.getType()))};
  auto extract = dyn_cast_or_null<ExtractOp>(op);
  APInt index;
  if (!extract || !matchPattern(extract.getIndex(), m_ConstantInt(&index)) ||
      index.uge(shapeOf(extract.getArray().getType())[0]))
    return std::nullopt;
  return View{extract.getArray(),
              index.getSExtValue() * sizeOf(extract.getType())};
}

Value Layers::inputOf(Operation *root) {
  auto write = dyn_cast<ScatterOp>(root);
  return write ? write.getValue() : root->getOperand(0);
}

Value Layers::inputOf(tile::MmaOp product) {
  Value input = product.getInput();
  while (isa<ReshapeOp, arith::ExtFOp>(input.getDefiningOp()))
    input = input.getDefiningOp()->getOperand(0);
  return input;
}

Layers::Layers(tile::KernelOp kernel) {
  kernel.walk<WalkOrder::PostOrder, ReverseIterator>([](Operation *op) {
    if (isOpTriviallyDead(op))
      op->erase();
  });
  kernel.getBody()->walk([&](Operation *op) {
    if (!isa<GatherOp, ScatterOp, OuterAddOp, ClaimOp>(op))
      return;
    Accesses &all = accesses[tensorOf(op->getOperand(0))];
    auto write = dyn_cast<ScatterOp>(op);
    if (isa<GatherOp>(op))
      ++all.reads;
    else if (isa<OuterAddOp>(op) ||
             (write && write.getCombine() == Combine::Add))
      ++all.adds;
    else
      ++all.sets;
  });
  visit(*kernel.getBody());
}

bool Layers::isMovable(Operation *access) const {
  auto [reads, sets, adds] = accesses.lookup(tensorOf(access->getOperand(0)));
  return reads ? !sets && !adds : !sets || sets + adds == 1;
}

/// Whether this joins parts that begin at whole chunks, only to be narrowed.
static bool isOnlyNarrowed(Operation *op) {
  return isa<ConcatOp>(op) && narrowType(op).isF16() &&
         shapeOf(op->getResult(0).getType()).size() == 1 &&
         isa<RankedTensorType>(op->getOperands().back().getType()) &&
         isWideArray(op->getOperand(0)) &&
         llvm::all_of(
             op->getOperands().drop_back().getTypes(),
             [](Type part) { return sizeOf(part) % widestChunk == 0; }) &&
         llvm::all_of(op->getUsers(), [&](Operation *user) {
           return isa<tile::NarrowOp, tile::MmaOp>(user) &&
                  user->getBlock() == op->getBlock();
         });
}

void Layers::visit(Block &block) {
  tiledBlocks.push_back(&block);
  analysis::Depths depths(block);
  auto partialSums = llvm::filter_to_vector(
      llvm::make_pointer_range(block),
      [&](Operation *op) { return depths.isPartialSum(op); });
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block))) {
    if (auto concat = dyn_cast<ConcatOp>(op))
      joinShortParts(concat);
    if (isRoot(op) || (isOnlyNarrowed(op) && divided.insert(op).second))
      continue;
    if (auto product = dyn_cast<tile::MmaOp>(op))
      addProduct(product);
    else if (canEnd(op))
      addRoot(op);
    else if (canChunk(op))
      addChunked(op);
    else
      addOther(op);
    if (llvm::is_contained(partialSums, op))
      keep(op->getResult(0));
  }
}

/// A row of bits is only read and written whole.
static bool isPartOfBits(Value handle, ValueRange indices) {
  return tile::holdsBits(handle) && indices.size() > 1;
}

bool Layers::canChunk(Operation *op) const {
  if (op->getNumResults() != 1 || !isWideArray(op->getResult(0)))
    return false;
  if (auto read = dyn_cast<GatherOp>(op))
    return isMovable(op) && !tensorOf(read.getTable()).getBands() &&
           !isPartOfBits(read.getTable(), read.getIndices());
  if (isa<ConcatOp, StackOp>(op))
    return op->getNumOperands() <= mostParts &&
           llvm::any_of(op->getOperands(), isWideArray);
  return isa<arith::ConstantOp, SplatOp, tile::ScaleOp>(op) || View::of(op) ||
         op->hasTrait<OpTrait::Elementwise>();
}

bool Layers::canEnd(Operation *op) const {
  if (!isa<tile::NarrowOp, SumOp, tile::GreatestOp, ScatterOp>(op))
    return false;
  auto write = dyn_cast<ScatterOp>(op);
  // A sum over the items would otherwise keep a register for each element.
  bool isBias = write && write.getCombine() == Combine::Add &&
                sizeOf(write.getValue().getType()) > 8 &&
                llvm::all_of(write.getIndices(), [](Value index) {
                  return matchPattern(index, m_Constant());
                });
  if (!isBias && !isWideArray(inputOf(op)))
    return false;
  bool isReal = getElementTypeOrSelf(inputOf(op)).isF32();
  if (!write)
    return isReal;
  if (write.getCombine() == Combine::Set)
    return !isPartOfBits(write.getSink(), write.getIndices());
  // A bias goes with its layer's weight gradient.
  return write.getCombine() == Combine::Add && isReal &&
         (!write.getIndices().empty() ||
          llvm::none_of(write.getValue().getUsers(),
                        analysis::isSharedGradient));
}

/// So that an encoding's many scalars are one part.
void Layers::joinShortParts(ConcatOp concat) {
  if (llvm::none_of(concat.getInputs(), isWideArray))
    return;
  OpBuilder builder(concat);
  SmallVector<Value> parts, run;
  auto endRun = [&] {
    if (run.size() > 1)
      run = {ConcatOp::create(builder, concat.getLoc(), run)};
    parts.append(std::exchange(run, {}));
  };
  for (Value part : concat.getInputs()) {
    if (isWideArray(part)) {
      endRun();
      parts.push_back(part);
    } else {
      run.push_back(needsProduct(part) ? keep(part) : part);
    }
  }
  endRun();
  concat->setOperands(parts);
}

void Layers::addChunked(Operation *op) {
  std::optional<View> view = View::of(op);
  for (OpOperand &use : op->getOpOperands()) {
    Value operand = use.get();
    Anchors anchors = chunked.lookup(operand);
    if (operand.getParentBlock() != op->getBlock())
      keepIfComputed(operand);
    else if (isa<ConcatOp, StackOp>(op) && !isInMemory(operand))
      use.set(addKeep(operand));
    else if (view && ((anchors.products && view->start % 8) ||
                      (anchors.bits && view->start)))
      keep(operand);
  }
  Anchors anchors;
  for (Value operand : op->getOperands()) {
    anchors.products |= chunked.lookup(operand).products;
    anchors.bits |= chunked.lookup(operand).bits;
  }
  if (auto read = dyn_cast<GatherOp>(op))
    anchors.bits = tile::holdsBits(read.getTable());
  chunked[op->getResult(0)] = anchors;
}

void Layers::addRoot(Operation *op) {
  if (hasParts(op) && !isRoot(op)) {
    auto whole = cast<tile::NarrowOp>(op);
    OpBuilder builder(op);
    Operation *concat = builder.clone(*whole.getInput().getDefiningOp());
    builder.setInsertionPoint(concat);
    int64_t offset = 0;
    for (OpOperand &use : concat->getOpOperands()) {
      Type type = use.get().getType();
      auto part = tile::NarrowOp::create(builder, op->getLoc(), type,
                                         builder.getF32Type(), use.get(),
                                         Value(), whole.getTop());
      parts[part] = {op, std::exchange(offset, offset + sizeOf(type))};
      addRoot(part);
      use.set(part.getResult());
    }
    divided.insert(concat);
    narrows[{whole.getInput(), op->getBlock()}] = whole;
    whole.getInputMutable().assign(concat->getResult(0));
  }
  if (inputOf(op).getParentBlock() != op->getBlock())
    keepIfComputed(inputOf(op));
  roots.insert(op);
}

void Layers::addOther(Operation *op) {
  for (OpOperand &use : op->getOpOperands())
    keepForWholeUse(use.get());
  if (holdsTiledBlocks(op)) {
    for (Region &region : op->getRegions())
      for (Block &block : region)
        visit(block);
    return;
  }
  SetVector<Value> captured;
  getUsedValuesDefinedAbove(op->getRegions(), captured);
  for (Value value : captured)
    keepForWholeUse(value);
}

/// Whether a chunk of it costs about one read, at any offset.
bool Layers::isInMemory(Value value) const {
  if (!isChunked(value))
    return true;
  Operation *op = value.getDefiningOp();
  if (isa<arith::ExtFOp, tile::ScaleOp>(op) || View::of(op))
    return isInMemory(op->getOperand(0));
  return isa<arith::ConstantOp, SplatOp, GatherOp>(op) &&
         !chunked.at(value).bits;
}

Value Layers::addKeep(Value value) {
  for (Operation *user : value.getUsers())
    if (isa<UnrealizedConversionCastOp>(user))
      return user->getResult(0);
  OpBuilder builder(value.getContext());
  builder.setInsertionPointAfterValue(value);
  auto kept = UnrealizedConversionCastOp::create(builder, value.getLoc(),
                                                 value.getType(), value);
  roots.insert(kept);
  return kept.getResult(0);
}

Value Layers::keep(Value value) {
  Value kept = addKeep(value);
  value.replaceAllUsesExcept(kept, kept.getDefiningOp());
  return kept;
}

void Layers::keepIfComputed(Value value) {
  if (!isInMemory(value))
    keep(value);
}

void Layers::keepForWholeUse(Value value) {
  if (!needsProduct(value))
    return;
  if (getElementTypeOrSelf(value).isF32()) {
    keep(value);
    return;
  }
  // A comparison or a conversion is made again from the whole floats.
  for (OpOperand &use : value.getDefiningOp()->getOpOperands())
    keepForWholeUse(use.get());
}

/// Null unless the array was read as `f16`.
std::pair<Value, Value> Layers::withoutUnit(OpBuilder &builder, Value array) {
  Operation *op = array.getDefiningOp();
  if (auto widening = dyn_cast_or_null<arith::ExtFOp>(op);
      widening && getElementTypeOrSelf(widening.getIn()).isF16() &&
      widening.getIn().getDefiningOp<GatherOp>())
    return {array, nullptr};
  auto scale = dyn_cast_or_null<tile::ScaleOp>(op);
  if (!scale && !View::of(op))
    return {};
  auto [halves, unit] = withoutUnit(builder, op->getOperand(0));
  if (!halves || (scale && unit))
    return {};
  if (scale)
    return {halves, scale.getUnit()};
  Operation *view = builder.clone(*op);
  view->setOperand(0, halves);
  if (canChunk(view))
    addChunked(view);
  return {view->getResult(0), unit};
}

std::pair<Value, Value> Layers::narrowed(Value array, tile::MmaOp product) {
  ImplicitLocOpBuilder builder(product.getLoc(), product);
  Type half = narrowType(product);
  auto [halves, unit] =
      half.isF16() ? withoutUnit(builder, array) : std::pair(array, Value());
  if (halves) {
    Operation *rounding = arith::TruncFOp::create(
        builder, valueType(shapeOf(array.getType()), half), halves);
    if (canChunk(rounding))
      addChunked(rounding);
    else
      addOther(rounding);
    return {arith::ExtFOp::create(builder, array.getType(),
                                  keep(rounding->getResult(0))),
            unit};
  }

  // A layer that is also stored is narrowed once.
  tile::NarrowOp narrow = narrows.lookup(std::pair(array, product->getBlock()));
  for (Operation *user : array.getUsers())
    if (isa<tile::NarrowOp>(user) && !parts.contains(user) &&
        user->getBlock() == product->getBlock() && isWideArray(array))
      narrow = cast<tile::NarrowOp>(user);
  if (!narrow)
    narrow = tile::NarrowOp::create(builder, array.getType(),
                                    builder.getF32Type(), array, Value(),
                                    tile::tightTop + tile::packingRoom);
  else if (product->isBeforeInBlock(narrow))
    narrow->moveBefore(product);
  addRoot(narrow);
  return {narrow.getResult(), narrow.getUnit()};
}

void Layers::addProduct(tile::MmaOp product) {
  Value array = product.getInput();
  while (auto reshape = array.getDefiningOp<ReshapeOp>())
    array = reshape.getInput();
  std::pair key(array, product->getBlock());
  if (!operands.contains(key))
    operands[key] = narrowed(array, product);
  auto [halves, unit] = operands.at(key);

  ImplicitLocOpBuilder builder(product.getLoc(), product);
  product.getInputMutable().assign(
      ReshapeOp::create(builder, product.getInput().getType(), halves));
  chunked[product] = {.products = true};
  if (!unit)
    return;
  // The matrix has a unit too, and one multiplication serves for both.
  auto scale = dyn_cast<tile::ScaleOp>(*product->user_begin());
  if (scale && product->hasOneUse()) {
    builder.setInsertionPoint(scale);
    scale.getUnitMutable().assign(
        arith::MulFOp::create(builder, unit, scale.getUnit()));
    return;
  }
  builder.setInsertionPointAfter(product);
  scale = tile::ScaleOp::create(builder, product.getType(), product, unit,
                                IntegerAttr());
  product.getResult().replaceAllUsesExcept(scale, scale);
  if (canChunk(scale))
    addChunked(scale);
  else
    addOther(scale);
}
