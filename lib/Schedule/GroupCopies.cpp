// Narrow copies of the matrices that a launch's groups pick.

#include "GroupCopies.h"

#include "phasec/Dialect/Phase/Simplify.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;
using namespace phasec::schedule;

/// The elements that an item measures.
static constexpr int64_t measuredAtOnce = 32;

static constexpr int64_t mantissaBits = 23, infiniteExponent = 255;

TensorOp GroupCopies::addTensor(TensorOp master, StringRef suffix,
                                RankedTensorType type) {
  OpBuilder builder(master);
  auto tensor = TensorOp::create(builder, master.getLoc(), Role::Derived,
                                 (master.getSymName() + suffix).str(), type);
  symbols.insert(tensor);
  return tensor;
}

GroupCopies::Copy GroupCopies::of(LinearOp product) {
  TensorOp master = tensorOf(product.getMatrix());
  Key key{master, product.getTransposed()};
  wanted.insert(key);
  int64_t matrices = master.getType().getDimSize(0) + 1;
  auto blocksOf = [](Value vector) {
    return 2 * llvm::divideCeilSigned(sizeOf(vector.getType()), 16);
  };
  if (!packed.contains(key))
    packed[key] =
        addTensor(master, product.getTransposed() ? ".transposed" : ".packed",
                  RankedTensorType::get({matrices, blocksOf(product),
                                         blocksOf(product.getInput()), 8, 8},
                                        narrowType(master)));
  if (!units.contains(master) && narrowType(master).isF16())
    units[master] =
        addTensor(master, ".units", master.getType().clone({matrices}));
  return {packed.at(key), units.lookup(master)};
}

/// Raises a matrix's exponent to that of some of its finite elements.
static void measure(SlotBuilder &builder, Value index, TensorOp master,
                    TensorOp exponents) {
  RankedTensorType type = master.getType();
  int64_t size = sizeOf(rowType(type));
  int64_t items = llvm::divideCeilSigned(size, measuredAtOnce);
  Value group = builder.divide(index, items), largest = builder.index(0);
  Value table =
      TableOp::create(builder,
                      TableType::get(builder.getContext(),
                                     type.clone({type.getDimSize(0), size})),
                      master.getSymName());
  for (int64_t first = 0; first < size; first += items) {
    Value at =
        builder.add(builder.remainder(index, items), builder.index(first));
    Value bits = arith::BitcastOp::create(
        builder, builder.getI32Type(),
        GatherOp::create(builder, table, ValueRange{group, at}));
    Value exponent = builder.remainder(builder.divide(bits, 1 << mantissaBits),
                                       infiniteExponent + 1);
    largest = arith::MaxSIOp::create(
        builder, largest, builder.remainder(exponent, infiniteExponent));
  }
  builder.store(exponents, group, largest, Combine::Max);
}

/// The least power of two in which all elements are as small as a product
/// wants.
static Value unitOf(SlotBuilder &builder, Value exponent, TensorOp master) {
  RankedTensorType type = master.getType();
  int64_t room = 1 + tile::shrinkageOf(type.getDimSize(1), type.getDimSize(2));
  exponent = arith::MinSIOp::create(builder,
                                    builder.add(exponent, builder.index(room)),
                                    builder.index(infiniteExponent - 2));
  return arith::BitcastOp::create(
      builder, builder.getF32Type(),
      builder.multiply(exponent, 1 << mantissaBits));
}

/// Writes one element of a copy. What lies outside the master reads as zero.
static void pack(SlotBuilder &builder, Value index, TensorOp master,
                 bool isTransposed, GroupCopies::Copy copy,
                 TensorOp exponents) {
  ArrayRef<int64_t> shape = copy.packed.getType().getShape();
  SmallVector<Value> place(shape.size(), index);
  for (size_t axis = shape.size(); --axis;) {
    place[axis] = builder.remainder(place[0], shape[axis]);
    place[0] = builder.divide(place[0], shape[axis]);
  }
  Value output = builder.add(builder.multiply(place[1], 8), place[3]),
        input = builder.add(builder.multiply(place[2], 8), place[4]);
  if (isTransposed)
    std::swap(output, input);
  Value element = builder.load(master, {place[0], output, input}), unit;
  if (copy.units) {
    unit = unitOf(builder, builder.load(exponents, place[0]), master);
    element = tile::ScaleOp::create(
        builder, element.getType(), element,
        tile::createInverse(builder, builder.getLoc(), unit), IntegerAttr());
  }
  ScatterOp::create(
      builder, Combine::Set, SinkOp::create(builder, copy.packed), place,
      arith::TruncFOp::create(builder, narrowType(master), element));
  if (!unit)
    return;
  OpBuilder::InsertionGuard guard(builder);
  builder.enterIf(builder.atMost(builder.add(output, input), builder.index(0)));
  builder.store(copy.units, place[0], unit);
}

SmallVector<Operation *> GroupCopies::addSteps(tile::KernelOp reader) {
  SmallVector<Operation *> steps;
  SlotBuilder builder(reader.getLoc(), reader);
  llvm::MapVector<TensorOp, TensorOp> exponents;
  int64_t measuring = 0, packing = 0;
  for (Key key : wanted) {
    TensorOp master = key.first;
    RankedTensorType type = master.getType();
    packing = std::max(packing, sizeOf(TensorOp(packed.at(key)).getType()));
    if (!units.contains(master) || exponents.contains(master))
      continue;
    measuring =
        std::max(measuring, type.getDimSize(0) *
                                llvm::divideCeilSigned(sizeOf(rowType(type)),
                                                       measuredAtOnce));
    exponents[master] = TensorOp::create(
        builder, Role::Scratch, (reader.getSymName() + ".exponents").str(),
        stackedType(builder.getI32Type(), type.getDimSize(0)));
    symbols.insert(steps.emplace_back(exponents[master]));
  }
  auto begin = [&](StringRef suffix, int64_t items) {
    builder.setInsertionPoint(reader);
    tile::KernelOp launch = builder.beginLaunch(
        reader.getSymName() + suffix, items, LaunchKind::Narrow, symbols);
    steps.push_back(launch);
    return launch;
  };
  if (measuring) {
    tile::KernelOp launch = begin(".measure", measuring);
    for (auto [master, table] : exponents)
      measure(builder, launch.getIndex(), master, table);
    simplify(launch);
  }
  tile::KernelOp launch = begin(".narrow", packing);
  for (Key key : wanted.takeVector())
    pack(builder, launch.getIndex(), key.first, key.second,
         {packed.at(key), units.lookup(key.first)},
         exponents.lookup(key.first));
  simplify(launch);
  return steps;
}
