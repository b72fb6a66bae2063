// Local rules that give an op's result more simply.

#include "Rewrites.h"
#include "phasec/Dialect/Phase/Accuracy.h"

#include "mlir/IR/Matchers.h"
#include "llvm/ADT/APSInt.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;

static Attribute constantOf(Value value) {
  auto constant = value.getDefiningOp<arith::ConstantOp>();
  return constant ? constant.getValue() : Attribute();
}

static std::optional<int64_t> constantIndex(Value value) {
  if (auto index = dyn_cast_if_present<IntegerAttr>(constantOf(value)))
    return index.getInt();
  return std::nullopt;
}

static int64_t lengthOf(Value array) { return shapeOf(array.getType())[0]; }

static bool isZero(Value value) {
  return matchPattern(value, m_AnyZeroFloat()) || matchPattern(value, m_Zero());
}

/// Whether `index` is sure to name a row of `array`.
static bool isInRange(Value index, Value array) {
  if (std::optional<int64_t> at = constantIndex(index))
    return *at >= 0 && *at < lengthOf(array);
  auto argument = dyn_cast<BlockArgument>(index);
  if (!argument || argument.getArgNumber() != 0)
    return false;
  return TypeSwitch<Operation *, bool>(argument.getOwner()->getParentOp())
      .Case<MapOp, ScanOp>([&](auto loop) {
        return static_cast<int64_t>(loop.getBound()) <= lengthOf(array);
      })
      .Default(false);
}

/// Whether `gather` would read the same at `later`, given that a kernel must
/// read a tensor before it writes it.
static bool canDelay(GatherOp gather, Operation *later) {
  auto table = gather.getTable().getDefiningOp<TableOp>();
  if (!table)
    return false;
  Operation *last = gather->getBlock()->findAncestorOpInBlock(*later);
  auto writesTable = [&](Operation *op) {
    auto sink = isa<ScatterOp, OuterAddOp>(op)
                    ? op->getOperand(0).getDefiningOp<SinkOp>()
                    : SinkOp();
    return sink && sink.getTensorAttr() == table.getTensorAttr()
               ? WalkResult::interrupt()
               : WalkResult::advance();
  };
  for (Operation *op = gather; op != last->getNextNode();
       op = op->getNextNode())
    if (op->walk(writesTable).wasInterrupted())
      return false;
  return true;
}

namespace {

class Folder {
public:
  explicit Folder(Operation *op)
      : builder(op->getLoc(), op), type(op->getResult(0).getType()) {}

  Value fold(SplatOp op) {
    Attribute scalar = constantOf(op.getInput());
    return scalar ? constant(scalar) : Value();
  }

  Value fold(SumOp op) { return isZero(op.getInput()) ? zero() : Value(); }

  Value fold(StackOp op) {
    if (Value joined = joinConstants(op.getInputs()))
      return joined;
    // The rows of one array, in order, are that array.
    Value array;
    for (auto [at, input] : llvm::enumerate(op.getInputs())) {
      auto row = input.getDefiningOp<ExtractOp>();
      if (!row || constantIndex(row.getIndex()) != static_cast<int64_t>(at) ||
          (array && array != row.getArray()))
        return {};
      array = row.getArray();
    }
    return array.getType() == type ? array : Value();
  }

  Value fold(ConcatOp op) {
    if (op.getInputs().size() == 1)
      return op.getInputs()[0];
    if (Value joined = joinConstants(op.getInputs()))
      return joined;
    // The pieces of one array, in order, are that array.
    Value array;
    int64_t end = 0;
    auto comesNext = [&](Value source, std::optional<int64_t> first,
                         int64_t length) {
      array = array ? array : source;
      return source == array && first == std::exchange(end, end + length);
    };
    auto isNextRow = [&](Value input) {
      auto row = input.getDefiningOp<ExtractOp>();
      return row && comesNext(row.getArray(), constantIndex(row.getIndex()), 1);
    };
    for (Value input : op.getInputs()) {
      auto slice = input.getDefiningOp<SliceOp>();
      auto stack = input.getDefiningOp<StackOp>();
      if (slice
              ? !comesNext(slice.getInput(), slice.getOffset(), lengthOf(slice))
              : !stack || !llvm::all_of(stack.getInputs(), isNextRow))
        return {};
    }
    return array.getType() == type ? array : Value();
  }

  Value fold(SliceOp op) {
    Value input = op.getInput();
    int64_t offset = op.getOffset(), length = lengthOf(op);
    if (input.getType() == type)
      return input;
    if (Value rows = uniformOrConstantRows(input, offset))
      return rows;
    if (auto slice = input.getDefiningOp<SliceOp>())
      return SliceOp::create(builder, slice.getInput(),
                             slice.getOffset() + offset, length);
    if (auto stack = input.getDefiningOp<StackOp>())
      return StackOp::create(builder, stack.getInputs().slice(offset, length));
    if (auto concat = input.getDefiningOp<ConcatOp>()) {
      auto [part, within] = locate(concat, offset);
      if (within + length <= lengthOf(part))
        return SliceOp::create(builder, part, within, length);
    }
    return {};
  }

  Value fold(ReshapeOp op) {
    Value input = op.getInput();
    if (input.getType() == type)
      return input;
    if (auto reshape = input.getDefiningOp<ReshapeOp>())
      return ReshapeOp::create(builder, type, reshape.getInput());
    return uniformOrConstantRows(input, 0);
  }

  Value fold(ExtractOp op) {
    Value array = op.getArray();
    std::optional<int64_t> at = constantIndex(op.getIndex());
    bool inRange = isInRange(op.getIndex(), array);
    if (isZero(array) || (at && !inRange))
      return zero();
    if (Value row = inRange ? uniformOrConstantRows(array, at) : Value())
      return row;
    if (auto gather = array.getDefiningOp<GatherOp>();
        gather && array.hasOneUse() && canDelay(gather, op)) {
      SmallVector<Value> indices(gather.getIndices());
      indices.push_back(op.getIndex());
      return GatherOp::create(builder, gather.getTable(), indices);
    }
    return at ? extractAt(array, *at) : Value();
  }

  Value fold(InsertOp op) {
    std::optional<int64_t> at = constantIndex(op.getIndex());
    if (at && !isInRange(op.getIndex(), op.getArray()))
      return op.getArray();
    auto stack = op.getArray().getDefiningOp<StackOp>();
    if (!at || !stack)
      return {};
    SmallVector<Value> rows(stack.getInputs());
    rows[*at] = op.getValue();
    return StackOp::create(builder, rows);
  }

  Value fold(DetachOp op) {
    return constantOf(op.getInput()) ? op.getInput() : Value();
  }

  /// Upstream keeps `x + 0` for the sake of the sign of zero.
  Value fold(arith::AddFOp op) {
    return isZero(op.getRhs()) ? op.getLhs() : foldUpstream(op);
  }

  /// Upstream would move a constant to the right, away from its absorption.
  Value foldAbsorbing(Operation *op) {
    for (unsigned side : {0, 1})
      if (absorption(op, side) != Unused::Nothing &&
          isZero(op->getOperand(side)))
        return zero();
    if (matchPattern(op->getOperand(1), m_OneFloat()))
      return op->getOperand(0);
    if (isa<arith::MulFOp>(op) && matchPattern(op->getOperand(0), m_OneFloat()))
      return op->getOperand(1);
    return {};
  }

  Value fold(arith::FPToSIOp op) { return saturate(op.getIn(), true); }
  Value fold(arith::FPToUIOp op) { return saturate(op.getIn(), false); }

  /// Unlike canonicalisation patterns, folders never make ops of new kinds.
  Value foldUpstream(Operation *op) {
    SmallVector<OpFoldResult, 1> results;
    if (failed(op->fold(results)))
      return {};
    if (results.empty())
      return op->getResult(0);
    if (auto value = dyn_cast<Value>(results[0]))
      return value.getType() == type ? value : Value();
    // This gives null for poison.
    auto folded = arith::ConstantOp::materialize(
        builder, cast<Attribute>(results[0]), type, builder.getLoc());
    return folded ? folded.getResult() : Value();
  }

private:
  Value zero() { return createZero(builder, builder.getLoc(), type); }

  /// A constant of all its elements, or of one that is repeated.
  Value constant(ArrayRef<Attribute> elements) {
    auto array = dyn_cast<ShapedType>(type);
    return arith::ConstantOp::create(
        builder, cast<TypedAttr>(array ? DenseElementsAttr::get(array, elements)
                                       : elements[0]));
  }

  /// The elements of the constants among `values`; nothing if there are others.
  static SmallVector<Attribute> elementsOf(ValueRange values) {
    SmallVector<Attribute> elements;
    if (!llvm::all_of(values, constantOf))
      return elements;
    for (Value value : values)
      if (auto array = dyn_cast<DenseElementsAttr>(constantOf(value)))
        llvm::append_range(elements, array.getValues<Attribute>());
      else
        elements.push_back(constantOf(value));
    return elements;
  }

  Value joinConstants(ValueRange values) {
    SmallVector<Attribute> elements = elementsOf(values);
    return elements.empty() ? Value() : constant(elements);
  }

  /// The part of `array` from row `first` on, if it is a splat or a constant.
  Value uniformOrConstantRows(Value array, std::optional<int64_t> first) {
    if (auto splat = array.getDefiningOp<SplatOp>())
      return isa<ShapedType>(type)
                 ? Value(SplatOp::create(builder, type, splat.getInput()))
                 : splat.getInput();
    auto elements = dyn_cast_if_present<DenseElementsAttr>(constantOf(array));
    if (elements && elements.isSplat())
      return constant(elements.getSplatValue<Attribute>());
    if (!elements || !first)
      return {};
    auto begin = elements.value_begin<Attribute>() +
                 *first * sizeOf(rowType(array.getType()));
    return constant(SmallVector<Attribute>(begin, begin + sizeOf(type)));
  }

  /// The input of `concat` that holds a row, and the row's place in it.
  static std::pair<Value, int64_t> locate(ConcatOp concat, int64_t row) {
    auto part = concat.getInputs().begin();
    while (row >= lengthOf(*part))
      row -= lengthOf(*part++);
    return {*part, row};
  }

  Value extractAt(Value array, int64_t at) {
    auto extract = [&](Value from, int64_t row) {
      return ExtractOp::create(builder, from,
                               createIndex(builder, builder.getLoc(), row));
    };
    if (auto stack = array.getDefiningOp<StackOp>())
      return stack.getInputs()[at];
    if (auto slice = array.getDefiningOp<SliceOp>())
      return extract(slice.getInput(), slice.getOffset() + at);
    if (auto concat = array.getDefiningOp<ConcatOp>())
      return std::apply(extract, locate(concat, at));
    if (auto insert = array.getDefiningOp<InsertOp>())
      if (std::optional<int64_t> inserted = constantIndex(insert.getIndex()))
        return *inserted == at ? insert.getValue()
                               : Value(extract(insert.getArray(), at));
    return {};
  }

  Value saturate(Value input, bool isSigned) {
    SmallVector<Attribute> elements = elementsOf(input);
    for (Attribute &element : elements) {
      // APFloat gives the nearest integer that exists, and zero for NaN.
      llvm::APSInt integer(32, !isSigned);
      bool exact = false;
      cast<FloatAttr>(element).getValue().convertToInteger(
          integer, APFloat::rmTowardZero, &exact);
      element = builder.getIntegerAttr(builder.getI32Type(), integer);
    }
    return elements.empty() ? Value() : constant(elements);
  }

  ImplicitLocOpBuilder builder;
  /// The type of the value that is wanted.
  Type type;
};

} // namespace

Value phase::foldValue(Operation *op) {
  if (op->getNumResults() != 1 || isa<arith::ConstantOp>(op))
    return {};
  Folder folder(op);
  if (op->hasAttr(absorbsName) && !isa<LinearOp>(op))
    return folder.foldAbsorbing(op);
  if (auto compare = dyn_cast<arith::CmpFOp>(op))
    if (Value ofWords = compareWords(compare))
      return ofWords;
  return TypeSwitch<Operation *, Value>(op)
      .Case<SplatOp, SumOp, StackOp, ConcatOp, SliceOp, ReshapeOp, ExtractOp,
            InsertOp, DetachOp, arith::AddFOp, arith::FPToSIOp,
            arith::FPToUIOp>([&](auto known) { return folder.fold(known); })
      .Default([&](Operation *other) { return folder.foldUpstream(other); });
}
