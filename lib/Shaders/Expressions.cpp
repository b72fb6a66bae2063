// Values as expressions.

#include "Expressions.h"

#include "Bounds.h"
#include "Elementwise.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace phasec::shaders {

/// In a shader these change nothing: arrays are flat, and all floats are f32.
static bool isIdentity(Operation *op) {
  return isa_and_present<phase::ReshapeOp, arith::ExtFOp, arith::TruncFOp>(op);
}

static Format resultFormat(Operation *op) {
  return formatOf(op->getResult(0).getType());
}

/// Whether a constant can be a global. One with an infinity among other numbers
/// cannot, in WGSL.
static bool isPlainConstant(arith::ConstantOp op) {
  auto floats = dyn_cast<DenseFPElementsAttr>(op.getValue());
  return !floats || floats.isSplat() ||
         llvm::all_of(floats, [](const APFloat &x) { return x.isFinite(); });
}

bool Expressions::isView(Operation *op) {
  if (auto constant = dyn_cast<arith::ConstantOp>(op))
    return isPlainConstant(constant);
  if (isa<phase::GatherOp>(op))
    return resultFormat(op).isArray();
  if (auto extract = dyn_cast<phase::ExtractOp>(op))
    return matchPattern(extract.getIndex(), m_Constant()) && isExpression(op);
  return isIdentity(op) || isa<phase::SplatOp, phase::SliceOp>(op);
}

bool Expressions::isExpression(Operation *op) {
  if (auto constant = dyn_cast<arith::ConstantOp>(op))
    return isPlainConstant(constant);
  if (auto extract = dyn_cast<phase::ExtractOp>(op))
    return isWithin(extract.getIndex(),
                    extract.getArray().getType().getDimSize(0));
  if (isa<phase::StackOp, phase::ConcatOp>(op))
    return !resultFormat(op).isArray();
  if (isa<phase::SumOp>(op))
    return !formatOf(op->getOperand(0).getType()).isArray();
  return isView(op) || isa<phase::GatherOp>(op) ||
         op->hasTrait<OpTrait::Elementwise>();
}

const Variable *Expressions::variableOf(Value value) const {
  if (auto found = variables.find(value); found != variables.end())
    return &found->second;
  Operation *op = value.getDefiningOp();
  return isIdentity(op) ? variableOf(op->getOperand(0)) : nullptr;
}

bool Expressions::reads(Value value, const Variable &variable) const {
  if (const Variable *own = variableOf(value))
    return own->name == variable.name;
  return llvm::any_of(value.getDefiningOp()->getOperands(),
                      [&](Value operand) { return reads(operand, variable); });
}

Expression Expressions::literal(Attribute number) {
  if (auto real = dyn_cast<FloatAttr>(number))
    return preamble.real(real.getValueAsDouble());
  APInt bits = cast<IntegerAttr>(number).getValue();
  if (bits.getBitWidth() == 1)
    return {bits.isOne() ? "true" : "false"};
  return integer(bits.getSExtValue());
}

Expression Expressions::constantElement(arith::ConstantOp op,
                                        const Offset &at) {
  auto array = dyn_cast<DenseElementsAttr>(op.getValue());
  if (!array)
    return literal(op.getValue());
  auto numbers = array.getValues<Attribute>();
  if (array.isSplat() || at.terms.empty())
    return literal(numbers[array.isSplat() ? 0 : at.constant]);
  auto elements = llvm::map_to_vector(
      numbers, [&](Attribute number) { return literal(number); });
  return subscript(
      preamble.constant(names.suggest(op), resultFormat(op), elements), at);
}

Expression Expressions::apply(Operation *op, ArrayRef<Expression> operands,
                              int64_t size) {
  std::optional<Expression> result =
      spellElementwise(op, operands, size, spelling, preamble);
  if (!result && !unknown)
    unknown = op;
  return result.value_or(Expression());
}

/// Whether all of a value's elements are one number.
static bool isUniform(Value value) {
  SplatElementsAttr splat;
  return value.getDefiningOp<phase::SplatOp>() ||
         matchPattern(value, m_Constant(&splat));
}

Expression Expressions::applyToVectors(Operation *op) {
  bool mayBeScalar = broadcasts(op);
  SmallVector<Expression> operands;
  for (Value operand : op->getOperands())
    operands.push_back(isUniform(operand) && std::exchange(mayBeScalar, false)
                           ? element(operand, {})
                           : whole(operand));
  return apply(op, operands, resultFormat(op).size);
}

Expression Expressions::sumOf(Value vector) {
  int64_t size = phase::sizeOf(vector.getType());
  if (auto product = vector.getDefiningOp<arith::MulFOp>();
      product && size > 1 && !variableOf(vector) && takesVectors(product))
    return call("dot", {whole(product.getLhs()), whole(product.getRhs())});
  Expression sum = element(vector, {});
  for (int64_t i = 1; i < size; ++i)
    sum = infix(sum, "+", element(vector, {"", i}));
  return sum;
}

Expression Expressions::read(phase::GatherOp op, std::optional<Offset> at) {
  auto indices = llvm::map_to_vector(op.getIndices(),
                                     [&](Value index) { return whole(index); });
  if (at)
    indices.push_back({at->text()});
  return call(preamble.reader(op), indices);
}

Expression Expressions::whole(Value value) {
  Format format = formatOf(value.getType());
  if (format.size == 1)
    return element(value, {});
  if (const Variable *variable = variableOf(value))
    return variable->format.scalar == Scalar::Uint
               ? spelling.toSigned({variable->name}, format.size)
               : Expression{variable->name};

  Operation *op = value.getDefiningOp();
  if (isIdentity(op))
    return whole(op->getOperand(0));
  if (isUniform(value))
    return spelling.splat(format, element(value, {}));
  if (auto gather = dyn_cast<phase::GatherOp>(op))
    return read(gather, std::nullopt);
  if (op->hasTrait<OpTrait::Elementwise>() && takesVectors(op))
    return applyToVectors(op);
  SmallVector<Expression> parts;
  if (isa<phase::StackOp, phase::ConcatOp>(op))
    for (Value part : op->getOperands())
      parts.push_back(whole(part));
  else
    for (int64_t i = 0; i < format.size; ++i)
      parts.push_back(element(value, {"", i}));
  return spelling.construct(format, parts);
}

Expression Expressions::element(Value value, const Offset &given) {
  Format format = formatOf(value.getType());
  Offset at = format.size == 1 ? Offset() : given;
  if (const Variable *variable = variableOf(value))
    return variable->format.scalar == Scalar::Uint
               ? spelling.toSigned(subscript(*variable, at))
               : subscript(*variable, at);

  Operation *op = value.getDefiningOp();
  if (isIdentity(op) || isa<phase::SplatOp>(op))
    return element(op->getOperand(0), at);
  if (auto constant = dyn_cast<arith::ConstantOp>(op))
    return constantElement(constant, at);
  if (auto slice = dyn_cast<phase::SliceOp>(op)) {
    int64_t rowSize = phase::sizeOf(phase::rowType(slice.getType()));
    return element(slice.getInput(),
                   at + Offset{"", int64_t(slice.getOffset()) * rowSize});
  }
  if (auto extract = dyn_cast<phase::ExtractOp>(op))
    return element(extract.getArray(),
                   rowAt(extract.getIndex(), format.size) + at);
  if (auto gather = dyn_cast<phase::GatherOp>(op))
    return format.isArray()
               ? read(gather, at)
               : subscript({read(gather, std::nullopt).text, format}, at);
  if (isa<phase::SumOp>(op))
    return sumOf(op->getOperand(0));
  if (isa<phase::StackOp, phase::ConcatOp>(op)) {
    assert(at.terms.empty());
    for (Value part : op->getOperands()) {
      if (at.constant < phase::sizeOf(part.getType()))
        return element(part, at);
      at.constant -= phase::sizeOf(part.getType());
    }
  }
  return apply(
      op,
      llvm::map_to_vector(op->getOperands(),
                          [&](Value operand) { return element(operand, at); }),
      1);
}

} // namespace phasec::shaders
