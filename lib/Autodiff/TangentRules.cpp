// The tangent rule of each op.

#include "EditRegions.h"
#include "Rules.h"
#include "Tangents.h"
#include "Usage.h"
#include "phasec/Dialect/Phase/Origins.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::autodiff;
using namespace phasec::phase;

/// Whether a `select` chooses each unit of a layer by that unit's own sign, and
/// so is another way to write a `max`.
static bool isRelu(arith::SelectOp op) {
  constexpr int64_t narrowestLayer = 8;
  auto compare = op.getCondition().getDefiningOp<arith::CmpFOp>();
  if (!compare || sizeOf(compare.getType()) < narrowestLayer ||
      !matchPattern(compare.getRhs(), m_AnyZeroFloat()) ||
      !llvm::is_contained(op->getOperands(), compare.getLhs()))
    return false;
  Value layer = compare.getLhs();
  if (auto biased = layer.getDefiningOp<arith::AddFOp>())
    layer = biased.getLhs();
  return layer.getDefiningOp<LinearOp>();
}

namespace {

/// The rules of ops with one result. In their arithmetic, null is zero.
class Formulas {
public:
  explicit Formulas(Tangents &tangents)
      : tangents(tangents), builder(tangents.builder) {}

  Value rule(TableOp op) {
    return TangentOp::create(builder, op.getType(), op);
  }
  Value rule(arith::AddFOp op) { return add(d(op.getLhs()), d(op.getRhs())); }
  Value rule(arith::SubFOp op) { return sub(d(op.getLhs()), d(op.getRhs())); }
  Value rule(arith::MulFOp op) { return bilinear(op); }
  Value rule(LinearOp op) { return bilinear(op); }

  Value rule(arith::DivFOp op) {
    // Where the dividend absorbs, it is zero and so is the quotient.
    Unused unused = absorption(op, 0);
    Value change = mul(d(op.getRhs()), op);
    if (change)
      absorb(change.getDefiningOp(), 1, unused);
    Value tangent = div(sub(d(op.getLhs()), change), op.getRhs());
    if (tangent)
      absorb(tangent.getDefiningOp(), 0, unused);
    return tangent;
  }
  Value rule(arith::SelectOp op) {
    Value tangent = rule(op.getOperation());
    if (isRelu(op))
      tangent.getDefiningOp()->setAttr(clipsName, builder.getUnitAttr());
    return tangent;
  }
  Value rule(arith::MaxNumFOp op) {
    return extremum(op, arith::CmpFPredicate::OGT, arith::CmpFPredicate::UGT);
  }
  Value rule(arith::MinNumFOp op) {
    return extremum(op, arith::CmpFPredicate::OLT, arith::CmpFPredicate::ULT);
  }

  Value rule(math::ExpOp op) { return mul(d(op.getOperand()), op); }
  Value rule(math::LogOp op) {
    return div(d(op.getOperand()), op.getOperand());
  }
  Value rule(math::SqrtOp op) { return div(d(op.getOperand()), add(op, op)); }
  Value rule(math::TanhOp op) {
    return mul(d(op.getOperand()), sub(constant(1, op), mul(op, op)));
  }
  Value rule(math::SinOp op) {
    Value x = op.getOperand();
    return mul(d(x), math::CosOp::create(builder, x));
  }
  Value rule(math::CosOp op) {
    Value x = op.getOperand();
    return sub({}, mul(d(x), math::SinOp::create(builder, x)));
  }
  Value rule(math::AbsFOp op) {
    Value x = op.getOperand();
    Value negative = arith::CmpFOp::create(builder, arith::CmpFPredicate::OLT,
                                           x, constant(0, x));
    Value down = constant(-1, x), up = constant(1, x);
    return mul(d(x), arith::SelectOp::create(builder, negative, down, up));
  }
  Value rule(math::Atan2Op op) {
    Value y = op.getLhs(), x = op.getRhs();
    Value xx = mul(x, x), squared = add(xx, mul(y, y));
    Value rise = mul(d(y), x);
    return div(sub(rise, mul(d(x), y)), squared);
  }

  /// An op that is linear in all its floats and tables is its own tangent.
  Value rule(Operation *op) {
    SmallVector<Value> operands(op->getOperands());
    for (Value &operand : operands)
      if (isFloat(operand.getType()) || d(operand))
        operand = tangents.orZero(operand);
    Operation *copy = builder.clone(*op);
    copy->setLoc(builder.getLoc());
    copy->setOperands(operands);
    return copy->getResult(0);
  }

private:
  Value d(Value value) { return tangents.of(value); }

  Value constant(double number, Value like) {
    TypedAttr value = builder.getFloatAttr(getElementTypeOrSelf(like), number);
    if (auto array = dyn_cast<ShapedType>(like.getType()))
      value = DenseElementsAttr::get(array, value);
    return arith::ConstantOp::create(builder, value);
  }

  Value add(Value a, Value b) {
    if (a && b)
      return arith::AddFOp::create(builder, a, b);
    return a ? a : b;
  }
  Value sub(Value a, Value b) {
    if (a && b)
      return arith::SubFOp::create(builder, a, b);
    return b ? arith::NegFOp::create(builder, b) : a;
  }
  Value mul(Value a, Value b) {
    return a ? arith::MulFOp::create(builder, a, b) : a;
  }
  Value div(Value a, Value b) {
    return a ? arith::DivFOp::create(builder, a, b) : a;
  }

  Value bilinear(Operation *op) {
    Value sum;
    for (unsigned number : {1, 0})
      if (Value tangent = d(op->getOperand(number))) {
        Operation *term = builder.clone(*op);
        term->setLoc(builder.getLoc());
        term->setOperand(number, tangent);
        sum = add(sum, term->getResult(0));
      }
    return sum;
  }

  /// Compares the result rather than the operand, so that a ReLU's output
  /// is all that its backward pass needs. A tie goes to the other operand, and
  /// the unordered comparison is for when that one is NaN.
  Value extremum(Operation *op, arith::CmpFPredicate ordered,
                 arith::CmpFPredicate unordered) {
    Value x = op->getOperand(0), other = op->getOperand(1);
    if (!d(x))
      std::swap(x, other);
    Value wins = arith::CmpFOp::create(
        builder, matchPattern(other, m_Constant()) ? ordered : unordered,
        op->getResult(0), other);
    Value otherwise = tangents.orZero(other);
    auto tangent =
        arith::SelectOp::create(builder, wins, tangents.orZero(x), otherwise);
    tangent->setAttr(clipsName, builder.getUnitAttr());
    return tangent;
  }

  Tangents &tangents;
  ImplicitLocOpBuilder &builder;
};

/// The results of one kind (stacked, summed, carried) that vary.
class Group {
public:
  Group(ResultRange results, Tangents &tangents) : tangents(tangents) {
    for (OpResult result : results)
      if (tangents.varies(result))
        numbers.push_back(result.getResultNumber());
  }

  /// The tangents of what `block` yields for them.
  SmallVector<Value> yieldedIn(Block &block) {
    tangents.builder.setInsertionPoint(&block.back());
    return llvm::map_to_vector(numbers, [&](unsigned number) {
      return tangents.orZero(block.back().getOperand(number));
    });
  }

  /// Records that their tangents are the results of `op` from `position` on,
  /// now that they themselves lie `shift` places later.
  void bind(Operation *op, unsigned position, unsigned shift = 0) {
    for (unsigned number : numbers)
      tangents.set(op->getResult(number + shift), op->getResult(position++));
  }

  SmallVector<unsigned> numbers;

private:
  Tangents &tangents;
};

} // namespace

template <typename Op>
static LogicalResult makeTangents(Op op, Tangents &tangents) {
  tangents.set(op, Formulas(tangents).rule(op));
  return success();
}

static LogicalResult makeTangents(scf::IfOp branch, Tangents &tangents) {
  Group results(branch.getResults(), tangents);
  unsigned end = branch.getNumResults();
  SmallVector<Value> yielded;
  for (Block *side : {branch.thenBlock(), branch.elseBlock()}) {
    if (failed(tangents.differentiate(*side)))
      return failure();
    yielded = results.yieldedIn(*side);
    side->back().insertOperands(end, yielded);
  }
  results.bind(insertResults(branch, end, ValueRange(yielded).getTypes()), end);
  return success();
}

static LogicalResult makeTangents(MapOp map, Tangents &tangents) {
  Group stacked(map.getStacked(), tangents), summed(map.getSummed(), tangents);
  Block &body = *map.getBody();
  if (failed(tangents.differentiate(body)))
    return failure();
  SmallVector<Value> rows = stacked.yieldedIn(body);
  SmallVector<Value> terms = summed.yieldedIn(body);
  unsigned numStacked = map.getNumStacked(), end = map.getNumResults();
  body.back().insertOperands(end, terms);
  Operation *op = insertResults(map, end, ValueRange(terms).getTypes());
  op = insertStacked(op, numStacked, rows);
  stacked.bind(op, numStacked);
  summed.bind(op, end + rows.size(), rows.size());
  return success();
}

static LogicalResult makeTangents(ScanOp scan, Tangents &tangents) {
  Group carried(scan.getFinals(), tangents),
      stacked(scan.getStacked(), tangents);
  Block &body = *scan.getBody();
  unsigned numCarried = scan.getInits().size(), end = scan.getNumResults() - 1;
  tangents.builder.setInsertionPoint(scan);
  for (unsigned number : carried.numbers) {
    Value init = tangents.orZero(scan.getInits()[number]);
    scan.getInitsMutable().append(init);
    Value tangent = body.addArgument(init.getType(), scan.getLoc());
    tangents.set(scan.getCarried()[number], tangent);
  }
  if (failed(tangents.differentiate(body)))
    return failure();
  SmallVector<Value> next = carried.yieldedIn(body);
  Operation *op = insertStacked(scan, end, stacked.yieldedIn(body));
  body.back().insertOperands(numCarried, next);
  op = insertResults(op, numCarried, ValueRange(next).getTypes());
  carried.bind(op, numCarried);
  stacked.bind(op, end + next.size(), next.size());
  return success();
}

/// The values of a rule that depend on its tangents. A function that the rule
/// applies to those is only a function, whatever rule it has itself.
static Dependence exposeLinearPart(CustomOp custom) {
  Block &rule = custom.getTangent().front();
  for (;;) {
    Dependence linear(rule.getArguments().drop_front(custom.getNumOperands()));
    SmallVector<CustomOp> calls;
    rule.walk([&](CustomOp call) {
      if (linear.containsAny(call.getInputs()))
        calls.push_back(call);
    });
    if (calls.empty())
      return linear;
    llvm::for_each(calls, inlinePrimal);
  }
}

static LogicalResult verifyRule(CustomOp custom, Tangents &tangents) {
  if (llvm::any_of(custom.getPrimal().front().back().getOperands(),
                   [&](Value result) { return tangents.varies(result); }))
    return emitError(custom.getLoc())
           << "this function reads a trained tensor that its derivative rule "
              "does not cover; pass what it reads as an argument, or detach it";

  Block &rule = custom.getTangent().front();
  Dependence linear = exposeLinearPart(custom);
  Operation *culprit = findNonlinear(rule, linear);
  if (!culprit)
    culprit = findAffine(rule, linear);
  if (culprit)
    return emitError(culprit->getLoc())
           << "a derivative rule must be linear in its tangents, and this is "
              "not; tangents may be added to each other, and scaled or "
              "selected "
              "by values that are not tangents";
  for (Value result : rule.back().getOperands())
    if (!isLinearOrZero(result, linear))
      return emitError(result.getLoc())
             << "a derivative rule must be linear in its tangents, but this "
                "result does not use them; multiply the derivative by the "
                "tangent";
  return success();
}

static LogicalResult makeTangents(CustomOp custom, Tangents &tangents) {
  if (failed(verifyRule(custom, tangents)))
    return failure();
  SmallVector<Value> arguments(custom.getInputs());
  for (Value input : custom.getInputs())
    if (isFloat(input.getType()))
      arguments.push_back(tangents.orZero(input));
  Block &rule = custom.getTangent().front();
  IRMapping mapping;
  mapping.map(rule.getArguments(), arguments);
  StringRef origin = originOf(tangents.builder.getLoc());
  for (Operation &op : rule.without_terminator())
    tangents.builder.clone(op, mapping)->walk([&](Operation *copy) {
      copy->setLoc(withOrigin(copy->getLoc(), origin));
    });
  auto yielded = rule.back().operand_begin();
  for (Value result : custom.getResults())
    if (isFloat(result.getType()))
      tangents.set(result, mapping.lookup(*yielded++));
  return success();
}

namespace {
template <typename Op>
struct TangentModel : TangentRule::ExternalModel<TangentModel<Op>, Op> {
  LogicalResult makeTangents(Operation *op, Tangents &tangents) const {
    return ::makeTangents(cast<Op>(op), tangents);
  }
};
} // namespace

template <typename... Ops>
static void attachTangents(MLIRContext &context) {
  (Ops::template attachInterface<TangentModel<Ops>>(context), ...);
}

void autodiff::attachTangentRules(MLIRContext &context) {
  attachTangents<TableOp, LinearOp, arith::AddFOp, arith::SubFOp, arith::MulFOp,
                 arith::DivFOp, arith::MaxNumFOp, arith::MinNumFOp, math::ExpOp,
                 math::LogOp, math::SqrtOp, math::TanhOp, math::SinOp,
                 math::CosOp, math::AbsFOp, math::Atan2Op, arith::SelectOp>(
      context);
  // Their own tangents.
  attachTangents<GatherOp, SplatOp, SumOp, StackOp, ConcatOp, SliceOp,
                 ReshapeOp, ExtractOp, InsertOp, arith::NegFOp, arith::TruncFOp,
                 arith::ExtFOp>(context);
  attachTangents<scf::IfOp, MapOp, ScanOp, CustomOp>(context);
}
