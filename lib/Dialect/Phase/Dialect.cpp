// Registers the phase dialect, and defines its types.

#include "phasec/Dialect/Phase/Ops.h"
#include "phasec/Dialect/Phase/Transforms.h"

#include "mlir/IR/DialectImplementation.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;

#include "Phase/Dialect.cpp.inc"
#include "Phase/Enums.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "Phase/Types.cpp.inc"

#define GET_OP_CLASSES
#include "Phase/Ops.cpp.inc"

#define GET_OP_CLASSES
#include "Phase/Transforms.cpp.inc"

void PhaseDialect::initialize() {
  addTypes<TableType, SinkType>();
  addOperations<GradOp, JvpOp>();
  addOperations<
#define GET_OP_LIST
#include "Phase/Ops.cpp.inc"
      >();
}

Operation *PhaseDialect::materializeConstant(OpBuilder &builder,
                                             Attribute value, Type type,
                                             Location loc) {
  return arith::ConstantOp::materialize(builder, value, type, loc);
}

template <typename Handle>
static Type parseHandle(AsmParser &parser) {
  SmallVector<int64_t> shape;
  Type element;
  if (parser.parseLess() || parser.parseDimensionList(shape) ||
      parser.parseType(element) || parser.parseGreater())
    return {};
  return Handle::get(parser.getContext(),
                     RankedTensorType::get(shape, element));
}

static void printHandle(AsmPrinter &printer, RankedTensorType contents) {
  printer << '<';
  printer.printDimensionList(contents.getShape());
  printer << (contents.getRank() ? "x" : "") << contents.getElementType()
          << '>';
}

Type TableType::parse(AsmParser &parser) {
  return parseHandle<TableType>(parser);
}
Type SinkType::parse(AsmParser &parser) {
  return parseHandle<SinkType>(parser);
}
void TableType::print(AsmPrinter &printer) const {
  printHandle(printer, getContents());
}
void SinkType::print(AsmPrinter &printer) const {
  printHandle(printer, getContents());
}

ArrayRef<int64_t> phase::shapeOf(Type type) {
  auto array = dyn_cast<RankedTensorType>(type);
  return array ? array.getShape() : ArrayRef<int64_t>();
}

int64_t phase::sizeOf(Type type) {
  return ShapedType::getNumElements(shapeOf(type));
}

Type phase::valueType(ArrayRef<int64_t> shape, Type element) {
  return shape.empty() ? element : RankedTensorType::get(shape, element);
}

Type phase::rowType(Type array, size_t indices) {
  return valueType(shapeOf(array).drop_front(indices),
                   getElementTypeOrSelf(array));
}

RankedTensorType phase::stackedType(Type row, int64_t length) {
  SmallVector<int64_t> shape{length};
  llvm::append_range(shape, shapeOf(row));
  return RankedTensorType::get(shape, getElementTypeOrSelf(row));
}

bool phase::isFloat(Type type) {
  return isa<FloatType>(getElementTypeOrSelf(type));
}

Value phase::createZero(OpBuilder &builder, Location loc, Type type) {
  return arith::ConstantOp::create(builder, loc, builder.getZeroAttr(type));
}

Value phase::createIndex(OpBuilder &builder, Location loc, int64_t value) {
  return arith::ConstantOp::create(builder, loc,
                                   builder.getI32IntegerAttr(value));
}
