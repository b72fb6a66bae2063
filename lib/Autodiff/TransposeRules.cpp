// The transpose rule of each linear op that has no regions.

#include "Rules.h"
#include "Transposer.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::autodiff;
using namespace phasec::phase;

static void transpose(arith::AddFOp op, Transposer &t) {
  Value cotangent = t.takeTotal(op);
  t.add(op.getLhs(), cotangent);
  t.add(op.getRhs(), cotangent);
}

static void transpose(arith::SubFOp op, Transposer &t) {
  Value cotangent = t.takeTotal(op);
  t.add(op.getLhs(), cotangent);
  t.add(op.getRhs(), arith::NegFOp::create(t.builder, cotangent));
}

static void transpose(arith::NegFOp op, Transposer &t) {
  t.add(op.getOperand(), arith::NegFOp::create(t.builder, t.takeTotal(op)));
}

static void transpose(arith::MulFOp op, Transposer &t) {
  unsigned factor = t.isLinear(op.getRhs()) ? 0 : 1;
  Value cotangent = t.takeTotal(op);
  auto product = arith::MulFOp::create(t.builder, cotangent,
                                       t.primal(op->getOperand(factor)));
  absorbIfNeeded(product, 0, t.unused(op));
  absorb(product, 1, absorption(op, factor));
  t.add(op->getOperand(1 - factor), product);
}

static void transpose(arith::DivFOp op, Transposer &t) {
  Value cotangent = t.takeTotal(op);
  auto quotient =
      arith::DivFOp::create(t.builder, cotangent, t.primal(op.getRhs()));
  absorbIfNeeded(quotient, 0, t.unused(op));
  t.add(op.getLhs(), quotient);
}

static void transpose(arith::SelectOp op, Transposer &t) {
  Value cotangent = t.takeTotal(op), condition = t.primal(op.getCondition());
  Value zero = createZero(t.builder, op.getLoc(), op.getType());
  auto choose = [&](Value ifTrue, Value ifFalse) {
    auto choice =
        arith::SelectOp::create(t.builder, condition, ifTrue, ifFalse);
    choice->setDiscardableAttrs(op->getDiscardableAttrDictionary());
    return choice;
  };
  t.add(op.getTrueValue(), choose(cotangent, zero));
  t.add(op.getFalseValue(), choose(zero, cotangent));
}

/// Adding up the terms in the input's type is the opposite conversion.
static void transposeConversion(Operation *op, Transposer &t) {
  Value input = op->getOperand(0);
  t.add(input, t.take(op->getResult(0)).total(t.builder, input.getType()));
}
static void transpose(arith::TruncFOp op, Transposer &t) {
  transposeConversion(op, t);
}
static void transpose(arith::ExtFOp op, Transposer &t) {
  transposeConversion(op, t);
}

static void transpose(DetachOp op, Transposer &t) {
  t.add(op.getInput(), t.take(op));
}

static void transpose(SplatOp op, Transposer &t) {
  Value cotangent = t.take(op).total(t.builder, widened(op.getType()));
  t.add(op.getInput(), SumOp::create(t.builder, cotangent));
}

static void transpose(SumOp op, Transposer &t) {
  Value input = op.getInput();
  t.add(input, SplatOp::create(t.builder, input.getType(), t.takeTotal(op)));
}

static void transpose(ReshapeOp op, Transposer &t) {
  Value input = op.getInput();
  t.add(input, ReshapeOp::create(t.builder, input.getType(), t.takeTotal(op)));
}

static void transpose(StackOp op, Transposer &t) {
  Cotangent terms = t.take(op);
  Value cotangent = terms.total(t.builder, op.getType());
  for (auto [at, input] : llvm::enumerate(op.getInputs()))
    if (t.isLinear(input) && !terms.isZero(at, 1))
      t.add(input, ExtractOp::create(t.builder, cotangent,
                                     createIndex(t.builder, op.getLoc(), at)));
}

static void transpose(ConcatOp op, Transposer &t) {
  Cotangent terms = t.take(op);
  Value cotangent = terms.total(t.builder, op.getType());
  int64_t offset = 0;
  for (Value input : op.getInputs()) {
    int64_t length = shapeOf(input.getType())[0];
    if (t.isLinear(input) && !terms.isZero(offset, length))
      t.add(input, SliceOp::create(t.builder, cotangent, offset, length));
    offset += length;
  }
}

static void transpose(SliceOp op, Transposer &t) {
  t.add(op.getInput(), t.takeTotal(op),
        {.kind = Place::Kind::Run,
         .offset = static_cast<int64_t>(op.getOffset()),
         .length = shapeOf(op.getType())[0]});
}

static void transpose(ExtractOp op, Transposer &t) {
  Value cotangent = t.takeTotal(op);
  t.add(op.getArray(), cotangent, Place::row(t.primal(op.getIndex())));
}

static void transpose(InsertOp op, Transposer &t) {
  Value cotangent = t.takeTotal(op), index = t.primal(op.getIndex());
  Value zero = createZero(t.builder, op.getLoc(), op.getValue().getType());
  t.add(op.getValue(), ExtractOp::create(t.builder, cotangent, index));
  t.add(op.getArray(),
        InsertOp::create(t.builder, op.getType(), zero, cotangent, index));
}

/// The gradient behind a tangent table, in the same view.
static Value createSink(Value tangent, Transposer &t) {
  TensorOp tensor = tensorOf(tangent);
  return SinkOp::create(
      t.builder, SinkType::get(tangent.getContext(), contentsOf(tangent)),
      tensor.getGradientAttr());
}

/// Whether this is a kernel's one read of an argument, and of its whole row.
/// Nothing else then adds to that row's gradient.
static bool ownsRow(GatherOp op) {
  auto kernel = dyn_cast<KernelOp>(op->getParentOp());
  if (!kernel || contentsOf(op.getTable()).hasStaticShape() ||
      op.getIndices().size() != 1)
    return false;
  auto tensorRead = [](GatherOp read) {
    auto tangent = read.getTable().getDefiningOp<TangentOp>();
    return tangent ? tensorOf(tangent.getTable()) : TensorOp();
  };
  WalkResult others = kernel.walk([&](GatherOp other) -> WalkResult {
    return success(other == op || tensorRead(other) != tensorRead(op));
  });
  return !others.wasInterrupted();
}

static void transpose(GatherOp op, Transposer &t) {
  Value cotangent = t.takeTotal(op);
  auto indices = llvm::map_to_vector(
      op.getIndices(), [&](Value index) { return t.primal(index); });
  ScatterOp::create(t.builder, ownsRow(op) ? Combine::Set : Combine::Add,
                    createSink(op.getTable(), t), indices, cotangent);
}

static void transpose(LinearOp op, Transposer &t) {
  Value cotangent = t.takeTotal(op);
  // An input that is not finite spoils every output, so none may be used.
  Unused unused = t.unused(op) == Unused::All ? Unused::All : Unused::Nothing;
  auto indices = llvm::map_to_vector(
      op.getIndices(), [&](Value index) { return t.primal(index); });
  if (t.isLinear(op.getInput())) {
    auto product = LinearOp::create(t.builder, t.primal(op.getMatrix()),
                                    cotangent, indices, !op.getTransposed());
    absorb(product, 1, unused);
    return t.add(op.getInput(), product);
  }
  Value rows = cotangent, columns = t.primal(op.getInput());
  if (op.getTransposed())
    std::swap(rows, columns);
  auto outer = OuterAddOp::create(t.builder, createSink(op.getMatrix(), t),
                                  rows, columns, indices);
  absorb(outer, op.getTransposed() ? 2 : 1, unused);
  absorb(outer, op.getTransposed() ? 1 : 2, absorption(op, 1));
}

namespace {
template <typename Op>
struct Model : TransposeRule::ExternalModel<Model<Op>, Op> {
  /// The other ops add or move their floats.
  static constexpr bool isProduct =
      llvm::is_one_of<Op, arith::MulFOp, arith::DivFOp, LinearOp>::value;

  bool isLinearIn(Operation *op, const Dependence &linear) const {
    return !isProduct || !linear.contains(op->getOperand(1)) ||
           !(linear.contains(op->getOperand(0)) || isa<arith::DivFOp>(op));
  }

  SmallVector<Value> getTerms(Operation *op, const Dependence &) const {
    return llvm::filter_to_vector(op->getOperands(), [](Value operand) {
      return !isProduct && isFloat(operand.getType());
    });
  }

  void transpose(Operation *op, Transposer &transposer) const {
    ::transpose(cast<Op>(op), transposer);
  }
};
} // namespace

template <typename... Ops>
static void attach(MLIRContext &context) {
  (Ops::template attachInterface<Model<Ops>>(context), ...);
}

void autodiff::attachTransposeRules(MLIRContext &context) {
  attach<arith::AddFOp, arith::SubFOp, arith::NegFOp, arith::MulFOp,
         arith::DivFOp, arith::SelectOp, arith::TruncFOp, arith::ExtFOp,
         DetachOp, SplatOp, SumOp, ReshapeOp, StackOp, ConcatOp, SliceOp,
         ExtractOp, InsertOp, GatherOp, LinearOp>(context);
}
