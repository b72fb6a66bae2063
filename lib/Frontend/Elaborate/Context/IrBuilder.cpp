// Makes ops at the place that is being evaluated.

#include "Elaborate/Context/IrBuilder.h"

#include "mlir/IR/TypeUtilities.h"

using namespace phasec;
using namespace phasec::frontend;

static constexpr int64_t stepsPerOp = 16;

IrBuilder::~IrBuilder() {
  for (const std::unique_ptr<mlir::Block> &block : discarded) {
    block->dropAllReferences();
    block->dropAllDefinedValueUses();
  }
}

mlir::Location IrBuilder::locationForNewOp() {
  budget.abandonFolding();
  budget.charge(stepsPerOp);
  return location();
}

mlir::Type IrBuilder::irType(Element element, ArrayRef<int64_t> shape) {
  mlir::Type scalar = getI32Type();
  if (element == Element::Bool)
    scalar = getI1Type();
  else if (isFloat(element))
    scalar = element == Element::F16 ? getF16Type() : getF32Type();
  return phase::valueType(shape, scalar);
}

mlir::Value IrBuilder::toIr(const Numeric &number) {
  if (number.ir)
    return number.ir;
  mlir::Type type = irType(number.element, number.shape);
  mlir::Type scalar = mlir::getElementTypeOrSelf(type);
  ArrayRef<Scalar> known = *number.known;
  auto bitsOf = [](Scalar x) { return std::bit_cast<int64_t>(x); };
  if (llvm::all_equal(llvm::map_range(known, bitsOf)))
    known = known.take_front();
  SmallVector<mlir::Attribute> elements;
  for (Scalar x : known) {
    if (isFloat(number.element))
      elements.push_back(getF32FloatAttr(float(x.real)));
    else
      elements.push_back(
          getIntegerAttr(scalar, llvm::APInt(scalar.getIntOrFloatBitWidth(),
                                             uint32_t(x.integer))));
  }
  budget.charge(elements.size() + number.known->size() / 256);
  if (number.isScalar())
    return emit<mlir::arith::ConstantOp>(
        llvm::cast<mlir::TypedAttr>(elements[0]));
  return emit<mlir::arith::ConstantOp>(mlir::DenseElementsAttr::get(
      llvm::cast<mlir::ShapedType>(type), elements));
}

mlir::Block &IrBuilder::keepDiscarded(std::unique_ptr<mlir::Block> block) {
  return *discarded.emplace_back(std::move(block));
}

void IrBuilder::forgetDiscarded() {
  for (const std::unique_ptr<mlir::Block> &block : discarded)
    block->dropAllReferences();
}

OpenBlock::OpenBlock(IrBuilder &builder)
    : builder(builder), block(std::make_unique<mlir::Block>()),
      guard(std::in_place, builder) {
  builder.setInsertionPointToEnd(block.get());
}

OpenBlock::~OpenBlock() {
  if (block)
    builder.keepDiscarded(std::move(block));
}

Numeric OpenBlock::addArgument(Element element, ArrayRef<int64_t> shape) {
  return Numeric::runTime(
      element,
      block->addArgument(builder.irType(element, shape), builder.location()));
}

std::unique_ptr<mlir::Block> OpenBlock::take() {
  close();
  return std::move(block);
}
