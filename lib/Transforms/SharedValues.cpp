// The values that all of a kernel's items have alike, which a sweep could give.

#include "SharedValues.h"

#include "phasec/Analysis/Depths.h"
#include "phasec/Analysis/WrittenTensors.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;
using transforms::SharedValues;

bool transforms::mayBeTrained(TensorOp tensor) {
  return tensor.getGradient() || tensor.getRole() == Role::Scratch;
}

SharedValues::SharedValues(KernelOp kernel)
    : written(analysis::writtenTensors(kernel)) {}

SharedValues::Kind SharedValues::kindOf(Value value) {
  Operation *op = value.getDefiningOp();
  if (!op || !isMemoryEffectFree(op))
    return Kind::Own;
  if (auto known = kinds.find(op); known != kinds.end())
    return known->second;
  Kind kind = Kind::Fixed;
  op->walk([&](Operation *inner) {
    auto table = dyn_cast<TableOp>(inner);
    if (isa<LinearOp>(inner) || (table && isWritten(tensorOf(table))))
      kind = Kind::Own;
    else if (table && mayBeTrained(tensorOf(table)))
      kind = std::max(kind, Kind::Trained);
  });
  for (Value used : analysis::valuesUsedBy(op))
    if (kind != Kind::Own)
      kind = std::max(kind, kindOf(used));
  return kinds[op] = kind;
}

namespace {

class ElementCopier {
public:
  ElementCopier(OpBuilder &builder, Value index)
      : builder(builder), index(index) {}

  Value elementOf(Value vector) {
    if (!isa<ShapedType>(vector.getType()))
      return whole(vector);
    if (!elements.contains(vector)) {
      Value element = compute(vector);
      elements[vector] = element;
    }
    return elements.at(vector);
  }

private:
  void copyOperands(Operation *op) {
    for (Value used : analysis::valuesUsedBy(op))
      whole(used);
  }

  Value whole(Value value) {
    if (!copies.contains(value)) {
      copyOperands(value.getDefiningOp());
      builder.clone(*value.getDefiningOp(), copies);
    }
    return copies.lookup(value);
  }

  Value pick(Value array) {
    Location loc = array.getLoc();
    for (int64_t rows : llvm::to_vector(shapeOf(array.getType()))) {
      Value row = builder.createOrFold<arith::DivUIOp>(
          loc, index,
          createIndex(builder, loc, sizeOf(array.getType()) / rows));
      row = arith::RemUIOp::create(builder, loc, row,
                                   createIndex(builder, loc, rows));
      array = ExtractOp::create(builder, loc, array, row);
    }
    return array;
  }

  Value compute(Value vector) {
    Operation *op = vector.getDefiningOp();
    if (auto map = dyn_cast<MapOp>(op);
        map && map.runsInFull() && shapeOf(vector.getType()).size() == 1 &&
        llvm::is_contained(map.getStacked(), vector)) {
      copyOperands(map);
      IRMapping mapping = copies;
      mapping.map(map.getIndex(), index);
      for (Operation &inner : map.getBody()->without_terminator())
        builder.clone(inner, mapping);
      return mapping.lookup(
          map.getYield()->getOperand(cast<OpResult>(vector).getResultNumber()));
    }
    if (!op->hasTrait<OpTrait::Elementwise>())
      return pick(whole(vector));
    IRMapping mapping;
    for (Value operand : op->getOperands())
      mapping.map(operand, elementOf(operand));
    Value element = builder.clone(*op, mapping)->getResult(0);
    element.setType(getElementTypeOrSelf(element));
    return element;
  }

  OpBuilder &builder;
  Value index;
  IRMapping copies;
  DenseMap<Value, Value> elements;
};

} // namespace

Value transforms::computeElement(OpBuilder &builder, Value vector,
                                 Value index) {
  return ElementCopier(builder, index).elementOf(vector);
}
