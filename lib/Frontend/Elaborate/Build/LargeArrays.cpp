// Replaces the arrays that no item could or should hold by the parts it reads.
//
// An expression on a whole tensor is first emitted as if an item held all of
// it. Each read of a row is then moved up through the ops that made the array,
// until it reads the tensors themselves.

#include "Elaborate/Build/LargeArrays.h"

#include "Elaborate/Build/WholeArrays.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Iterators.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

#include <cmath>
#include <numeric>

using namespace phasec;
using namespace phasec::frontend;

/// An item may compute an array of this size whole, for the sake of one part.
static constexpr int64_t mostRecomputed = 2048;

bool frontend::isLargeArray(mlir::Value value) {
  auto type = llvm::dyn_cast<mlir::RankedTensorType>(value.getType());
  return type && type.getNumElements() > maxArraySize;
}

static int64_t rowSizeOf(mlir::Value array) {
  return phase::sizeOf(phase::rowType(array.getType()));
}

/// Whether each element of its results follows from the same element of its
/// operands, as in a `with_tangent` of elementwise functions.
static bool worksByElement(mlir::Operation *root) {
  ArrayRef<int64_t> shape = phase::shapeOf(root->getResult(0).getType());
  auto fits = [&](mlir::Type type) {
    return !isa<mlir::ShapedType>(type) || phase::shapeOf(type) == shape;
  };
  return !root->walk([&](mlir::Operation *op) {
                mlir::DenseElementsAttr elements;
                bool isUniform =
                    isa<arith::ConstantOp>(op) &&
                    (!mlir::matchPattern(op, mlir::m_Constant(&elements)) ||
                     elements.isSplat());
                bool works =
                    (isUniform || op->hasTrait<mlir::OpTrait::Elementwise>() ||
                     isa<phase::SplatOp, phase::DetachOp, phase::CustomOp,
                         phase::YieldOp>(op)) &&
                    llvm::all_of(op->getOperandTypes(), fits) &&
                    llvm::all_of(op->getResultTypes(), fits);
                return works ? mlir::WalkResult::advance()
                             : mlir::WalkResult::interrupt();
              })
              .wasInterrupted();
}

/// Gives every array within such an op another shape.
static void setShape(mlir::Operation *root, ArrayRef<int64_t> shape) {
  auto reshape = [&](mlir::Value value) {
    if (auto type = dyn_cast<mlir::ShapedType>(value.getType()))
      value.setType(type.clone(shape));
  };
  root->walk([&](mlir::Operation *op) {
    llvm::for_each(op->getResults(), reshape);
    for (mlir::Region &region : op->getRegions())
      llvm::for_each(region.getArguments(), reshape);
    auto constant = dyn_cast<arith::ConstantOp>(op);
    if (auto splat = dyn_cast_if_present<mlir::SplatElementsAttr>(
            constant ? constant.getValue() : nullptr))
      constant.setValueAttr(cast<mlir::TypedAttr>(
          splat.resizeSplat(cast<mlir::ShapedType>(constant.getType()))));
  });
}

namespace {

/// Computes part of an array without the rest. The array's elements, in their
/// order, are cut into parts of one shape, which has at least one axis. A part
/// is named by its number, which must be in range. Each function gives null if
/// a large array cannot be taken apart.
class PartMaker {
public:
  /// Where a part does not fit an array's rows, a maker that `cutsFiner` makes
  /// it of smaller ones. Any other takes it from the whole array.
  PartMaker(mlir::ImplicitLocOpBuilder &builder, Budget &budget,
            const WholeArrays &wholes, bool cutsFiner)
      : builder(builder), budget(budget), wholes(wholes), cutsFiner(cutsFiner) {
  }

  /// What `read`, an extract or a slice, gives.
  mlir::Value replace(mlir::Operation *read) {
    mlir::Type type = read->getResult(0).getType();
    Shape shape(phase::shapeOf(type));
    if (shape.empty())
      shape = {1};
    return reshaped(descend(read->getResult(0), constant(0), shape), type);
  }

private:
  mlir::Value partOf(mlir::Value array, mlir::Value number,
                     ArrayRef<int64_t> shape) {
    mlir::Type type = typeOfPart(array, shape);
    if (phase::sizeOf(array.getType()) == sizeOf(shape))
      return reshaped(array, type);
    if (mlir::Value known = parts.lookup({array, number, type}))
      return known;
    if (!budget.spend(16))
      return {};
    mlir::Value part = descend(array, number, shape);
    if (!part && !isLargeArray(array))
      part = phase::ExtractOp::create(
          builder,
          reshaped(array, phase::stackedType(type, countParts(array, shape))),
          number);
    return parts[{array, number, type}] = part;
  }

  /// From the operands of the op that gives the array.
  mlir::Value descend(mlir::Value array, mlir::Value number,
                      ArrayRef<int64_t> shape) {
    mlir::Operation *source = array.getDefiningOp();
    if (!source || wholes.staysWhole(source))
      return {};
    int64_t size = sizeOf(shape);
    if (isa<phase::ReshapeOp>(source))
      return partOf(source->getOperand(0), number, shape);
    if (auto gather = dyn_cast<phase::GatherOp>(source))
      return partOfTensor(gather, number, shape);
    if (auto row = dyn_cast<phase::ExtractOp>(source))
      return partOfRow(row, number, shape);
    if (auto slice = dyn_cast<phase::SliceOp>(source)) {
      mlir::Value whole = slice.getInput();
      int64_t first = int64_t(slice.getOffset()) * rowSizeOf(whole);
      int64_t piece =
          std::gcd(std::gcd(size, first), phase::sizeOf(whole.getType()));
      if (piece == size)
        return partOf(whole, affine(number, 1, constant(first / size)), shape);
      return cutsFiner ? inPieces(array, number, shape, piece) : mlir::Value();
    }
    if (auto map = dyn_cast<phase::MapOp>(source))
      return mlir::isMemoryEffectFree(map)
                 ? partOfMap(map, cast<mlir::OpResult>(array), number, shape)
                 : mlir::Value();
    if (!worksByElement(source))
      return {};
    mlir::IRMapping copies;
    for (mlir::Value operand : source->getOperands()) {
      if (!isa<mlir::ShapedType>(operand.getType()))
        continue;
      mlir::Value part = partOf(operand, number, shape);
      if (!part)
        return {};
      copies.map(operand, part);
    }
    setShape(builder.clone(*source, copies), shape);
    return copies.lookup(array);
  }

  mlir::Value partOfTensor(phase::GatherOp gather, mlir::Value number,
                           ArrayRef<int64_t> shape) {
    SmallVector<mlir::Value> indices(gather.getIndices());
    auto table = gather.getTable().getDefiningOp<phase::TableOp>();
    mlir::RankedTensorType contents = phase::contentsOf(table);
    Shape layout(contents.getShape().take_front(indices.size()));
    layout.push_back(countParts(gather, shape));
    layout.append(shape.begin(), shape.end());
    table = phase::TableOp::create(
        builder,
        phase::TableType::get(builder.getContext(), contents.clone(layout)),
        table.getTensor());
    indices.push_back(number);
    return phase::GatherOp::create(builder, table, indices);
  }

  /// A row that is out of range has zeros.
  mlir::Value partOfRow(phase::ExtractOp row, mlir::Value number,
                        ArrayRef<int64_t> shape) {
    mlir::Value index = row.getIndex(), inRange;
    int64_t rows = phase::shapeOf(row.getArray().getType())[0];
    if (!isBelow(index, rows)) {
      inRange = arith::CmpIOp::create(builder, arith::CmpIPredicate::ult, index,
                                      constant(rows));
      index = arith::SelectOp::create(builder, inRange, index, constant(0));
    }
    mlir::Value part = partOf(
        row.getArray(), affine(index, countParts(row, shape), number), shape);
    if (!part || !inRange)
      return part;
    return arith::SelectOp::create(
        builder, inRange, part,
        phase::createZero(builder, builder.getLoc(), part.getType()));
  }

  mlir::Value partOfMap(phase::MapOp map, mlir::OpResult array,
                        mlir::Value number, ArrayRef<int64_t> shape) {
    auto partOfIteration = [&](PartMaker &maker, mlir::Value index,
                               mlir::Value within) {
      mlir::IRMapping copies;
      copies.map(map.getIndex(), index);
      for (mlir::Operation &op : map.getBody()->without_terminator())
        builder.clone(op, copies);
      budget.charge(4 * int64_t(copies.getOperationMap().size()));
      return maker.partOf(copies.lookupOrDefault(map.getYield()->getOperand(
                              array.getResultNumber())),
                          within, shape);
    };
    if (array.getResultNumber() >= map.getNumStacked())
      return cutsFiner
                 ? createLoop(map.getCount(), map.getBound(), /*stacks=*/0,
                              [&](PartMaker &inner, mlir::Value index) {
                                return partOfIteration(inner, index, number);
                              })
                 : mlir::Value();
    if (!map.runsInFull())
      return {};
    int64_t size = sizeOf(shape), row = rowSizeOf(array);
    if (row == size)
      return partOfIteration(*this, number, constant(0));
    if (row % size)
      return cutsFiner || size % row == 0
                 ? inPieces(array, number, shape, std::gcd(size, row))
                 : mlir::Value();
    mlir::Value perRow = constant(row / size);
    mlir::Value index = arith::DivUIOp::create(builder, number, perRow);
    return partOfIteration(*this, index,
                           arith::RemUIOp::create(builder, number, perRow));
  }

  /// A loop over smaller parts, of `piece` elements each.
  mlir::Value inPieces(mlir::Value array, mlir::Value number,
                       ArrayRef<int64_t> shape, int64_t piece) {
    int64_t count = sizeOf(shape) / piece;
    mlir::Value pieces = createLoop(
        constant(count), count, /*stacks=*/1,
        [&](PartMaker &inner, mlir::Value index) {
          return inner.partOf(array, affine(number, count, index), piece);
        });
    return reshaped(pieces, typeOfPart(array, shape));
  }

  /// The body has a maker of its own, since its values end with it.
  mlir::Value
  createLoop(mlir::Value count, int64_t bound, size_t stacks,
             function_ref<mlir::Value(PartMaker &, mlir::Value)> row) {
    auto body = std::make_unique<mlir::Block>();
    mlir::Block *block = body.get();
    {
      mlir::OpBuilder::InsertionGuard guard(builder);
      builder.setInsertionPointToEnd(block);
      PartMaker inner(builder, budget, wholes, cutsFiner);
      mlir::Value made = row(
          inner, block->addArgument(builder.getI32Type(), builder.getLoc()));
      if (!made)
        return {};
      phase::YieldOp::create(builder, made);
    }
    return phase::createMap(builder, builder.getLoc(), count, bound, stacks,
                            std::move(body))
        .getResult(0);
  }

  static bool isBelow(mlir::Value index, int64_t end) {
    if (std::optional<int64_t> known = mlir::getConstantIntValue(index))
      return *known >= 0 && *known < end;
    auto argument = dyn_cast<mlir::BlockArgument>(index);
    if (!argument || argument.getArgNumber())
      return false;
    mlir::Operation *loop = argument.getOwner()->getParentOp();
    if (auto map = dyn_cast_if_present<phase::MapOp>(loop))
      return int64_t(map.getBound()) <= end;
    if (auto scan = dyn_cast_if_present<phase::ScanOp>(loop))
      return int64_t(scan.getBound()) <= end;
    auto kernel = dyn_cast_if_present<phase::KernelOp>(loop);
    return kernel && kernel.getMaxItems().value_or(UINT64_MAX) <= uint64_t(end);
  }

  static mlir::Type typeOfPart(mlir::Value array, ArrayRef<int64_t> shape) {
    return phase::valueType(shape, mlir::getElementTypeOrSelf(array));
  }

  static int64_t countParts(mlir::Value array, ArrayRef<int64_t> shape) {
    return phase::sizeOf(array.getType()) / sizeOf(shape);
  }

  mlir::Value constant(int64_t value) {
    return phase::createIndex(builder, builder.getLoc(), value);
  }

  /// `index * scale + offset`.
  mlir::Value affine(mlir::Value index, int64_t scale, mlir::Value offset) {
    mlir::Value scaled =
        builder.createOrFold<arith::MulIOp>(index, constant(scale));
    return builder.createOrFold<arith::AddIOp>(scaled, offset);
  }

  mlir::Value reshaped(mlir::Value value, mlir::Type type) {
    if (!value || value.getType() == type)
      return value;
    if (!isa<mlir::ShapedType>(value.getType()))
      return phase::SplatOp::create(builder, type, value);
    if (isa<mlir::ShapedType>(type))
      return phase::ReshapeOp::create(builder, type, value);
    if (auto splat = value.getDefiningOp<phase::SplatOp>())
      return splat.getInput();
    mlir::Value flat = reshaped(value, phase::stackedType(type, 1));
    return phase::ExtractOp::create(builder, flat, constant(0));
  }

  mlir::ImplicitLocOpBuilder &builder;
  Budget &budget;
  const WholeArrays &wholes;
  bool cutsFiner;
  llvm::DenseMap<std::tuple<mlir::Value, mlir::Value, mlir::Type>, mlir::Value>
      parts;
};

} // namespace

/// Values of discarded code may refer to those ops, so they join that code.
static void removeUnusedLargeArrays(phase::KernelOp kernel,
                                    IrBuilder &builder) {
  mlir::Block *keeper = nullptr;
  kernel.walk<mlir::WalkOrder::PostOrder, mlir::ReverseIterator>(
      [&](mlir::Operation *op) {
        if (llvm::none_of(op->getResults(), isLargeArray) ||
            !mlir::isMemoryEffectFree(op) ||
            llvm::any_of(op->getUsers(), [&](mlir::Operation *user) {
              return kernel->isAncestor(user);
            }))
          return;
        if (!keeper)
          keeper = &builder.keepDiscarded(std::make_unique<mlir::Block>());
        op->moveBefore(keeper, keeper->end());
      });
}

/// Unless the new ops would take more than `mostWork`.
static void replaceRead(mlir::Operation *read, Budget &budget,
                        const WholeArrays &wholes, double mostWork = INFINITY) {
  mlir::Operation *before = read->getPrevNode();
  mlir::ImplicitLocOpBuilder builder(read->getLoc(), read);
  PartMaker maker(builder, budget, wholes,
                  mostWork < INFINITY ||
                      phase::sizeOf(read->getOperand(0).getType()) >
                          mostRecomputed);
  mlir::Value part = maker.replace(read);
  llvm::DenseSet<mlir::Operation *> added;
  for (mlir::Operation *op = read; (op = op->getPrevNode()) != before;)
    added.insert(op);
  if (part && workOf(part, *read->getBlock(), [&](mlir::Operation *op) {
                return added.contains(op);
              }) <= mostWork) {
    read->getResult(0).replaceAllUsesWith(part);
    return read->erase();
  }
  while (read->getPrevNode() != before)
    read->getPrevNode()->erase();
}

static mlir::Value beforeReshaping(mlir::Value array) {
  while (auto reshape = array.getDefiningOp<phase::ReshapeOp>())
    array = reshape.getInput();
  return array;
}

static void computeOnlyOwnRows(phase::KernelOp sweep, Budget &budget) {
  // What takes a read's place may hold more such reads.
  llvm::DenseSet<mlir::Value> tried;
  for (bool changed = true; std::exchange(changed, false);) {
    llvm::DenseSet<mlir::Value> earlier = tried;
    for (auto read :
         llvm::to_vector(sweep.getBody()->getOps<phase::ExtractOp>())) {
      mlir::Value array = beforeReshaping(read.getArray());
      ArrayRef<int64_t> shape = phase::shapeOf(read.getArray().getType());
      if (read.getIndex() != sweep.getItem() || shape.size() < 2 ||
          uint64_t(shape[0]) < *sweep.getMaxItems() || isLargeArray(read) ||
          earlier.contains(array))
        continue;
      tried.insert(array);
      replaceRead(read, budget, WholeArrays());
      changed = true;
    }
  }
}

/// A loop that reads one row at a time.
static void sumByRows(phase::SumOp sum) {
  mlir::Value array = sum.getInput();
  ArrayRef<int64_t> shape = phase::shapeOf(array.getType());
  if (shape.size() < 2)
    return;
  auto body = std::make_unique<mlir::Block>();
  mlir::ImplicitLocOpBuilder builder(sum.getLoc(), sum.getContext());
  builder.setInsertionPointToEnd(body.get());
  mlir::Value row = phase::ExtractOp::create(
      builder, array, body->addArgument(builder.getI32Type(), sum.getLoc()));
  mlir::Operation *part = builder.clone(*sum);
  part->setOperand(0, row);
  phase::YieldOp::create(builder, part->getResult(0));
  builder.setInsertionPoint(sum);
  mlir::Value count = phase::createIndex(builder, sum.getLoc(), shape[0]);
  sum.replaceAllUsesWith(phase::createMap(builder, sum.getLoc(), count,
                                          shape[0], 0, std::move(body))
                             .getResult(0));
  sum.erase();
}

void frontend::takeArraysApart(phase::KernelOp kernel, bool isSweep,
                               IrBuilder &builder, Budget &budget) {
  removeUnusedLargeArrays(kernel, builder);
  WholeArrays wholes(kernel);
  kernel.walk([&](phase::SumOp sum) {
    if (wholes.isWorthTakingApart(sum.getInput()))
      sumByRows(sum);
  });
  wholes = WholeArrays(kernel);
  // In this order, a loop's reads have been replaced before the loop is copied.
  SmallVector<std::pair<mlir::Operation *, double>> reads;
  kernel.walk([&](mlir::Operation *op) {
    if (!isa<phase::ExtractOp, phase::SliceOp>(op) ||
        isLargeArray(op->getResult(0)))
      return;
    if (isLargeArray(op->getOperand(0)))
      reads.emplace_back(op, INFINITY);
    else if (std::optional<double> work = wholes.allowanceFor(op))
      reads.emplace_back(op, *work);
  });
  WholeArrays none;
  for (auto [read, mostWork] : reads)
    replaceRead(read, budget, mostWork < INFINITY ? wholes : none, mostWork);
  if (isSweep)
    computeOnlyOwnRows(kernel, budget);
  removeUnusedLargeArrays(kernel, builder);
}
