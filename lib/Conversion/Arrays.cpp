// Emits the ops that make arrays and take them apart, and keeps arrays on the
// stack where an index is only known at run time.

#include "Emitter.h"

#include "phasec/Dialect/Tile/ChunkOps.h"

#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;

LazyValue Emitter::filled(int64_t size, Value value) {
  auto array = std::make_shared<Array>(
      size, [value](Array &, int64_t) { return value; });
  if (IrBuilder::isConstant(value))
    array->window = [this, value](Value, int64_t, int64_t size, Value valid) {
      return filled(size, code.orZero(valid, value));
    };
  return array;
}

LazyValue Emitter::join(ArrayRef<LazyValue> parts) {
  SmallVector<int64_t> starts{0};
  for (const LazyValue &part : parts)
    starts.push_back(starts.back() + part->size);
  return std::make_shared<Array>(
      starts.back(), [parts = SmallVector<LazyValue>(parts),
                      starts](Array &, int64_t position) {
        size_t which = llvm::upper_bound(starts, position) - starts.begin() - 1;
        return parts[which]->at(position - starts[which]);
      });
}

LazyValue Emitter::part(const LazyValue &array, int64_t first, int64_t size) {
  if (array->window && size >= 8)
    return array->window(code.i32(first), first, size, code.boolean(true));
  return std::make_shared<Array>(size, [array, first](Array &, int64_t at) {
    return array->at(first + at);
  });
}

LazyValue Emitter::row(LazyValue array, Value index, int64_t size) {
  int64_t rows = array->size / size;
  if (std::optional<int64_t> known = IrBuilder::asInteger(index);
      known && *known < rows)
    return part(array, *known * size, size);
  if (!array->window && (rows <= 4 || array->size <= 8))
    return std::make_shared<Array>(size, [=, this](Array &, int64_t at) {
      Value chosen = code.zero(getElementTypeOrSelf(array->at(at)));
      for (int64_t each = 0; each < rows; ++each)
        chosen = code.select(code.equal(index, code.i32(each)),
                             array->at(each * size + at), chosen);
      return chosen;
    });
  if (!array->window) {
    if (!array->inMemory)
      array->inMemory =
          array->values ? readConstant(array->values) : spill(array);
    array = LazyValue(array->inMemory);
  }
  Value valid = code.less(index, rows);
  return array->window(code.mul(code.orZero(valid, index), size), size, size,
                       valid);
}

LazyValue Emitter::emitArrayOp(Operation *op, ArrayRef<LazyValue> operands) {
  Type type = op->getResult(0).getType();
  int64_t size = phase::sizeOf(type);
  auto widened = [this](Attribute element) {
    auto real = dyn_cast<FloatAttr>(element);
    return real ? code.f32(real.getValueAsDouble())
                : code.constant(cast<TypedAttr>(element));
  };
  return llvm::TypeSwitch<Operation *, LazyValue>(op)
      .Case([&](arith::ConstantOp constant) -> LazyValue {
        auto dense = dyn_cast<DenseElementsAttr>(constant.getValue());
        if (!dense)
          return Array::of(widened(constant.getValue()));
        if (dense.isSplat())
          return filled(size, widened(dense.getSplatValue<Attribute>()));
        auto array = std::make_shared<Array>(size, [=](Array &, int64_t at) {
          return widened(dense.getValues<Attribute>()[at]);
        });
        if (!tile::isHalf(type))
          array->values = dense;
        return array;
      })
      .Case([&](phase::SplatOp) { return filled(size, operands[0]->at(0)); })
      .Case([&](phase::SumOp) {
        Value total = operands[0]->at(0);
        for (int64_t at = 1; at < operands[0]->size; ++at)
          total = code.add(total, operands[0]->at(at));
        return Array::of(total);
      })
      .Case<phase::StackOp, phase::ConcatOp>(
          [&](auto) { return join(operands); })
      .Case([&](phase::SliceOp slice) {
        int64_t rowSize = phase::sizeOf(phase::rowType(type));
        return part(operands[0], slice.getOffset() * rowSize, size);
      })
      .Case([&](phase::ExtractOp) {
        return row(operands[0], operands[1]->at(0), size);
      })
      .Case([&](phase::InsertOp) {
        return std::make_shared<Array>(
            size, [this, value = operands[0], array = operands[1],
                   index = operands[2]->at(0)](Array &, int64_t at) {
              Value here = code.equal(index, code.i32(at / value->size));
              if (IrBuilder::asInteger(here) == 0)
                return array->at(at);
              Value inserted = value->at(at % value->size);
              return IrBuilder::isTrue(here)
                         ? inserted
                         : code.select(here, inserted, array->at(at));
            });
      })
      .Default(nullptr);
}

// A vector of i1 has no addressable lanes, so conditions are kept as words.
static Type slotType(Type element) {
  return element.isInteger(1) ? IntegerType::get(element.getContext(), 32)
                              : element;
}

Local Emitter::allocate(Type source) {
  Type element = registerType(source);
  bool isLaidOut = tile::isInFragments(source);
  int64_t size = isLaidOut ? wordsOfFragments(source) : phase::sizeOf(source);
  return {code.allocate(code.perItem(slotType(element)), size), element, size,
          isLaidOut};
}

Local Emitter::zeros(Type source) {
  Local local = allocate(source);
  Value zero = code.zero(local.element);
  if (!code.isSimd() || local.size < longArray) {
    initialize(local, SmallVector<Value>(local.size, zero));
    return local;
  }
  llvm::SaveAndRestore everyItem(mask, code.boolean(true));
  code.forRange(local.size, [&](Value at) { assign(local, at, zero); });
  return local;
}

void Emitter::assign(const Local &local, Value first, ArrayRef<Value> values) {
  Type slot = slotType(local.element), type = code.perItem(slot);
  for (auto [at, value] : llvm::enumerate(values)) {
    Value pointer = code.advance(local.pointer, type, code.add(first, at));
    Value stored = code.broadcast(toStorage(value, slot));
    if (!IrBuilder::isTrue(mask))
      stored = code.select(local.holdsFragments ? maskOfWord(at) : mask, stored,
                           code.load(type, pointer));
    code.store(stored, pointer);
  }
}

void Emitter::assign(const Local &local, Value first, Array &array,
                     Value changes) {
  auto put = [&](Value at, ArrayRef<Value> values) {
    llvm::SaveAndRestore items(mask, changes);
    assign(local, code.add(first, at), values);
  };
  if (isCopiedInLoop(array))
    code.forRange(array.size, [&](Value at) {
      put(at, array.window(at, 1, 1, code.boolean(true))->at(0));
    });
  else if (array.size < longArray || local.holdsFragments)
    put(code.i32(0), array.elements());
  else
    for (int64_t at = 0; at < array.size; ++at)
      put(code.i32(at), array.at(at));
}

Value Emitter::gatherLocal(const Local &, Value) {
  llvm_unreachable("only SIMD values vary");
}

LazyValue Emitter::view(const Local &local, Value first, int64_t size,
                        Value end) {
  auto array = std::make_shared<Array>(size, [=, this](Array &, int64_t at) {
    Local slots{local.pointer, slotType(local.element), local.size};
    Type type = code.perItem(slots.element);
    Value offset = code.add(first, at);
    Value value =
        code.varies(offset)
            ? gatherLocal(slots, offset)
            : code.load(type, code.advance(local.pointer, type, offset));
    return code.orZero(code.less(offset, end),
                       fromStorage(value, local.element));
  });
  array->window = [=, this](Value offset, int64_t, int64_t size, Value valid) {
    return view(local, code.add(first, offset), size, code.orZero(valid, end));
  };
  return array;
}

LazyValue Emitter::view(const Local &local) {
  return view(local, code.i32(0), local.size, code.i32(local.size));
}

SmallVector<LazyValue> Emitter::views(ArrayRef<Local> locals) {
  return llvm::map_to_vector(locals,
                             [&](const Local &one) { return view(one); });
}

LazyValue Emitter::readConstant(DenseElementsAttr values) {
  Type element = values.getElementType();
  return Emitter::read({.base = constants.addressOf(values),
                        .storage = slotType(element),
                        .start = code.i32(0),
                        .first = code.i32(0),
                        .valid = code.boolean(true),
                        .readOnly = true},
                       values.size(), element);
}

LazyValue Emitter::spill(const LazyValue &array) {
  SmallVector<Value> elements = array->elements();
  Local local = allocate(
      phase::stackedType(getElementTypeOrSelf(elements[0]), array->size));
  initialize(local, elements);
  return view(local);
}

void Emitter::initialize(const Local &local, ArrayRef<Value> values) {
  llvm::SaveAndRestore everyItem(mask, code.boolean(true));
  assign(local, code.i32(0), values);
}
