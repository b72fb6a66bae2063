// The arrays of one block as multiples of units, with bounds on their sizes.

#include "Scaling.h"

#include "phasec/Analysis/BlockSums.h"

#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

#include <cmath>

using namespace mlir;
using namespace phasec;
using namespace phasec::analysis;
using namespace phasec::transforms;
using namespace phasec::phase;
using tile::ScaleOp;

/// After more products than this, elements would be too far below their bound.
static constexpr int64_t mostProducts = 2;

/// What one layer adds to a top, with its bias.
static constexpr int64_t layerGrowth = 5;

/// A shorter array is sooner measured than brought to one unit part by part.
static constexpr int64_t shortestJoined = 33;

/// A ReLU often leaves only zeros of so few elements, and they are soon
/// measured.
static constexpr int64_t longestAlwaysMeasured = 32;

/// The least slope of a leaky ReLU that is carried through.
static constexpr float leastSlope = 0x1p-7;

static bool isZeros(Value value) {
  return matchPattern(value, m_AnyZeroFloat());
}

bool transforms::isStoredHalf(Value value) {
  auto read = withoutWidening(value).getDefiningOp<GatherOp>();
  return read && getElementTypeOrSelf(read.getType()).isF16();
}

bool transforms::isSignTest(Operation *op) {
  return isa_and_present<arith::CmpFOp>(op) && isZeros(op->getOperand(1));
}

/// Whether a positive factor of all its float operands is one of its result,
/// which is no larger than they are.
static bool isHomogeneous(Operation *op) {
  return isa<arith::MaxNumFOp, arith::MinNumFOp, arith::SelectOp, arith::NegFOp,
             math::AbsFOp, ReshapeOp, SliceOp>(op);
}

static bool isJoined(Operation *op) {
  return isa<ConcatOp>(op) &&
         sizeOf(op->getResult(0).getType()) >= shortestJoined;
}

/// Whether both terms may have bounds.
static bool isBoundedSum(Operation *op) {
  return isa<arith::AddFOp, arith::SubFOp>(op) &&
         isa<ShapedType>(op->getResultTypes()[0]) &&
         llvm::all_of(op->getOperands(), [](Value term) {
           Operation *source = term.getDefiningOp();
           return source && (isa<GatherOp, ScaleOp>(source) ||
                             isHomogeneous(source) || isBoundedSum(source));
         });
}

/// The tensor that bounds a bias.
static FlatSymbolRefAttr boundingTensorOf(Value value) {
  auto read = value.getDefiningOp<GatherOp>();
  return read ? tensorOf(read.getTable())
                    ->getAttrOfType<FlatSymbolRefAttr>(tile::boundName)
              : nullptr;
}

bool Scaling::isCarriedOn(Value result) {
  SetVector<Value> reached;
  reached.insert(result);
  for (size_t next = 0; next < reached.size(); ++next)
    for (Operation *user : reached[next].getUsers()) {
      if (user->getBlock() != result.getParentBlock())
        continue;
      if (isa<tile::MmaOp, tile::NarrowOp, OuterAddOp>(user))
        return true;
      if (isa<ScaleOp>(user) || isHomogeneous(user) || isJoined(user) ||
          isBoundedSum(user))
        reached.insert(user->getResult(0));
    }
  return false;
}

Value Scaling::times(Value unit, int64_t exponent) {
  if (!exponent)
    return unit;
  Value factor = arith::ConstantOp::create(
      builder, builder.getF32FloatAttr(std::ldexp(1.F, exponent)));
  return arith::MulFOp::create(builder, unit, factor);
}

Value Scaling::cloneWith(Operation *op, ValueRange operands) {
  Operation *copy = builder.clone(*op);
  copy->setOperands(operands);
  return copy->getResult(0);
}

Value Scaling::signsOf(Value array) const {
  // Rounding keeps a ReLU's zeros, and its result is then in half the
  // registers.
  auto relu = array.getDefiningOp<arith::MaxNumFOp>();
  if (auto known = rounded.find(array);
      known != rounded.end() && relu && isZeros(relu.getRhs()))
    return known->second.elements;
  if (std::optional<Scaled> known = found.lookup(array))
    return known->elements;
  auto scale = array.getDefiningOp<ScaleOp>();
  return scale ? scale.getInput() : Value();
}

std::optional<Scaled> Scaling::deriveHomogeneous(Operation *op) {
  std::optional<Scaled> result;
  SmallVector<Value> operands(op->getOperands());
  for (Value &operand : operands) {
    if (!isFloat(operand.getType()) || isZeros(operand))
      continue;
    std::optional<Scaled> part = find(operand);
    // The gentle side of a leaky ReLU.
    APFloat slope(0.F);
    if (auto product = operand.getDefiningOp<arith::MulFOp>();
        part && product && isa<arith::SelectOp, arith::MaxNumFOp>(op) &&
        matchPattern(product.getRhs(), m_ConstantFloat(&slope)) &&
        slope.convertToFloat() >= leastSlope && slope.convertToFloat() <= 1)
      part->top = find(product.getLhs())->top;
    if (!part || (result && result->unit != part->unit))
      return std::nullopt;
    operand = part->elements;
    if (result && result->top && part->top)
      part->top = std::max(*result->top, *part->top);
    else if (result)
      part->top.reset();
    result = part;
    result->covered = nullptr;
  }
  if (!result)
    return std::nullopt;
  Operation *test = operands[0].getDefiningOp();
  if (Value signs = isSignTest(test) ? signsOf(test->getOperand(0)) : Value())
    operands[0] = cloneWith(test, {signs, test->getOperand(1)});
  // What passes through a dead layer's mask is dead too.
  Value layer = isSignTest(test) && isZeros(operands.back()) &&
                        cast<arith::CmpFOp>(test).getPredicate() ==
                            arith::CmpFPredicate::OGT
                    ? test->getOperand(0)
                    : Value();
  if (Value isLive = liveness.lookup(layer)) {
    result->unit = arith::MulFOp::create(builder, result->unit, isLive);
    result->diesWith = rounded.at(layer).source;
  } else if (llvm::any_of(operands, isZeros) &&
             !(layer && result->diesWith &&
               rounded.lookup(layer).source == result->diesWith)) {
    result->mayBeDead = true;
  }
  result->elements = cloneWith(op, operands);
  return result;
}

/// The least unit in which a bias is below 2^top.
Value Scaling::unitFor(Value bias, int64_t top) {
  auto type = TableType::get(builder.getContext(),
                             RankedTensorType::get({}, builder.getF32Type()));
  Value bound =
      TableOp::create(builder, type, boundingTensorOf(bias).getValue());
  return times(GatherOp::create(builder, bound, ValueRange()), -top);
}

Value Scaling::ratioOf(Value unit, Value larger) {
  return arith::MulFOp::create(
      builder, unit, tile::createInverse(builder, builder.getLoc(), larger));
}

/// The terms are brought to the unit of the one with the larger bound.
std::optional<Scaled> Scaling::deriveSum(Operation *op) {
  SmallVector<Value> terms(op->getOperands());
  SmallVector<std::optional<Scaled>> parts;
  Scaled result;
  for (Value term : terms) {
    std::optional<Scaled> &part = parts.emplace_back(find(term));
    if (part ? !part->top || part->products > mostProducts
             : !boundingTensorOf(term))
      return std::nullopt;
    if (part) {
      result.top = std::max(result.top, part->top);
      result.products = std::max(result.products, part->products);
    }
  }
  if (!result.top || *result.top >= tile::highestTop)
    return std::nullopt;
  for (unsigned side : {0, 1}) {
    const std::optional<Scaled> &part = parts[side], &other = parts[1 - side];
    if (other && other->covered == terms[side])
      continue;
    Value least = part ? times(part->unit, *part->top - *result.top)
                       : unitFor(terms[side], *result.top);
    result.unit = result.unit
                      ? arith::MaxNumFOp::create(builder, result.unit, least)
                      : least;
  }
  Value inverse = tile::createInverse(builder, builder.getLoc(), result.unit);
  for (auto [term, part] : llvm::zip_equal(terms, parts))
    if (part && part->unit == result.unit)
      term = part->elements;
    else
      term = ScaleOp::create(
          builder, term.getType(), part ? part->elements : term,
          part ? arith::MulFOp::create(builder, part->unit, inverse) : inverse,
          IntegerAttr());
  result.elements = cloneWith(op, terms);
  result.mayBeDead = llvm::all_of(parts, [](const std::optional<Scaled> &part) {
    return part && part->mayBeDead;
  });
  ++*result.top;
  return result;
}

/// Each part is rounded by itself, and then brought to the largest unit.
std::optional<Scaled> Scaling::deriveConcat(ConcatOp op) {
  if (llvm::none_of(op.getInputs(), [&](Value input) {
        std::optional<Scaled> part = find(input);
        return part && part->top;
      }))
    return std::nullopt;
  SmallVector<Value> inputs(op.getInputs());
  SmallVector<Scaled> parts;
  Scaled result;
  for (Value input : inputs) {
    if (isZeros(input))
      continue;
    narrowed(input, tile::highestTop, true);
    Scaled &part = parts.emplace_back(weighed(input, nullptr));
    result.top = std::max(result.top, part.top);
    result.products = std::max(result.products, part.products);
    result.unit =
        result.unit ? arith::MaxNumFOp::create(builder, result.unit, part.unit)
                    : part.unit;
  }
  const Scaled *part = parts.begin();
  for (Value &input : inputs)
    if (!isZeros(input)) {
      input = tile::ShrinkOp::create(builder, input.getType(), part->elements,
                                     ratioOf(part->unit, result.unit));
      ++part;
    }
  result.elements = cloneWith(op, inputs);
  return result;
}

std::optional<Scaled> Scaling::derive(Operation *op) {
  if (auto scale = dyn_cast<ScaleOp>(op)) {
    // What a launch stored for sums alone may be as far below its bound as any.
    std::optional<int64_t> top = scale.getTop();
    return Scaled{scale.getInput(), scale.getUnit(), top,
                  top > tile::tightTop ? mostProducts : 0};
  }
  if (op->getBlock() != &block)
    return std::nullopt;
  if (isHomogeneous(op))
    return deriveHomogeneous(op);
  if (isBoundedSum(op))
    return deriveSum(op);
  if (isJoined(op))
    return deriveConcat(cast<ConcatOp>(op));
  if (!isa<arith::MulFOp>(op))
    return std::nullopt;
  for (unsigned side : {0, 1}) {
    // A sum that is also a slope's argument would be computed in both forms.
    if (op->getOperand(side).getDefiningOp<arith::AddFOp>() &&
        !matchPattern(op->getOperand(1 - side), m_Constant()))
      continue;
    if (std::optional<Scaled> factor = find(op->getOperand(side))) {
      SmallVector<Value> operands(op->getOperands());
      operands[side] = factor->elements;
      // The other factor then need not be kept in both forms.
      if (std::optional<Scaled> other = found.lookup(operands[1 - side]);
          other && other->top) {
        operands[1 - side] = other->elements;
        factor->unit =
            arith::MulFOp::create(builder, factor->unit, other->unit);
      }
      return Scaled{cloneWith(op, operands), factor->unit, std::nullopt,
                    factor->products};
    }
  }
  return std::nullopt;
}

std::optional<Scaled> Scaling::find(Value array) {
  if (auto known = found.find(array); known != found.end())
    return known->second;
  Operation *op = array.getDefiningOp();
  // Across the edge of a region, only what is in memory stays as it is.
  auto scale = dyn_cast_or_null<ScaleOp>(op);
  if (!op ||
      (scale && op->getBlock() != &block && !isStoredHalf(scale.getInput())))
    return std::nullopt;
  std::optional<Scaled> result = derive(op);
  return found[array] = result;
}

Scaled Scaling::measure(Value array, const std::optional<Scaled> &known) {
  Value elements = known ? known->elements : array;
  bool fits = isStoredHalf(elements) ||
              (known && known->top && *known->top <= tile::highestTop &&
               known->products <= mostProducts);
  auto narrow = tile::NarrowOp::create(
      builder, array.getType(), builder.getF32Type(), elements,
      known ? known->unit : Value(), tile::tightTop, fits);
  return {narrow.getResult(), narrow.getUnit(), tile::tightTop};
}

Scaled Scaling::narrowed(Value array, int64_t top, bool isRoomy) {
  std::optional<Scaled> known;
  if (auto earlier = rounded.find(array); earlier != rounded.end())
    known = earlier->second;
  else
    known = find(array);
  bool serves =
      known && known->top &&
      *known->top <= std::min(top, tile::highestTop - isRoomy * layerGrowth) &&
      known->products + isRoomy <= mostProducts;
  if (serves && known->mayBeDead &&
      sizeOf(array.getType()) <= longestAlwaysMeasured)
    serves = false;
  Scaled result = serves ? *known : measure(array, known);
  return rounded[array] = result;
}

Scaled Scaling::weighed(Value array, const Scaled *other) {
  Scaled result = rounded.at(array);
  // If this layer is dead, so are those that follow from it.
  if (!result.mayBeDead ||
      (other && other->diesWith && other->diesWith == result.source))
    return result;
  Value &isLive = liveness[array];
  if (!isLive)
    isLive =
        tile::NarrowOp::create(builder, array.getType(), builder.getF32Type(),
                               result.elements, Value(), tile::highestTop,
                               /*fits=*/true)
            .getUnit();
  result.unit = arith::MulFOp::create(builder, result.unit, isLive);
  return result;
}

void Scaling::multiply(tile::MmaOp product, Value array, const Scaled &input) {
  product.getInputMutable().assign(input.elements);
  auto own = dyn_cast<ScaleOp>(*product->user_begin());
  OpBuilder::InsertionGuard guard(builder);
  if (!own || !product->hasOneUse() || own->getBlock() != &block) {
    builder.setInsertionPointAfter(product);
    auto scale = ScaleOp::create(builder, product.getType(), product,
                                 input.unit, IntegerAttr());
    product.getResult().replaceAllUsesExcept(scale, scale);
    return;
  }
  int64_t inputs = sizeOf(input.elements.getType());
  int64_t top = *input.top + llvm::Log2_64_Ceil(inputs) -
                tile::shrinkageOf(inputs, sizeOf(product.getType()));
  Scaled result{product, nullptr, top, input.products + 1};
  result.mayBeDead = input.mayBeDead;
  result.diesWith = input.diesWith;
  result.source = input.source ? input.source : input.unit;
  Operation *sum = own->hasOneUse() ? *own->user_begin() : nullptr;
  auto read = own.getUnit().getDefiningOp<GatherOp>();
  if (isa_and_present<arith::AddFOp>(sum) && read && isCarriedOn(own))
    if (Value bias = sum->getOperand(sum->getOperand(0) == own.getResult());
        boundingTensorOf(bias))
      result.covered = bias;

  if (result.covered) {
    // Where the bias is the larger term, the input gives way. So each sum of
    // the product takes one instruction, as it would with no units.
    Value table = builder.clone(*read.getTable().getDefiningOp())->getResult(0);
    Value least = arith::MulFOp::create(builder, weighed(array, nullptr).unit,
                                        cloneWith(read, table));
    result.unit =
        arith::MaxNumFOp::create(builder, least, unitFor(result.covered, top));
    product.getInputMutable().assign(
        tile::ShrinkOp::create(builder, input.elements.getType(),
                               input.elements, ratioOf(least, result.unit)));
  } else {
    builder.setInsertionPoint(own);
    // The matrices' units are the same for all items, and are multiplied first.
    Value unit = input.unit, common = own.getUnit();
    if (auto earlier = unit.getDefiningOp<arith::MulFOp>();
        earlier && input.products == 1) {
      unit = earlier.getLhs();
      common = arith::MulFOp::create(builder, earlier.getRhs(), common);
    }
    result.unit = arith::MulFOp::create(builder, unit, common);
  }
  own.getUnitMutable().assign(result.unit);
  found[own] = result;
}
