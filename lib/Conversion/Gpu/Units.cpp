// Finds the units of arrays in the plain layout, and multiplies by them.

#include "Units.h"

#include "GpuEmitter.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;

static Value powerOfTwo(IrBuilder &code, Value exponent) {
  return code.convert<arith::BitcastOp>(
      code.mul(code.add(exponent, 127), 1 << 23), code.builder.getF32Type());
}

std::pair<Value, Value> conversion::scaleFor(IrBuilder &code, Value peak,
                                             int64_t digits, int64_t bias) {
  // The factor must itself be a normal number of that format.
  Value exponent = code.binary<arith::MaxUIOp>(code.div(peak, 1 << digits),
                                               code.i32(tile::tightTop));
  // What is not finite must not make a unit so, for a select may yet drop it.
  Value excess = code.orZero(code.less(exponent, 2 * bias + 1),
                             code.add(exponent, 1 - bias - tile::tightTop));
  return {powerOfTwo(code, code.sub(code.i32(0), excess)),
          code.orZero(code.less(code.i32(0), peak), powerOfTwo(code, excess))};
}

Value conversion::largerSize(IrBuilder &code, Value largest, Value element) {
  Value size = code.create<LLVM::FAbsOp>(element);
  return largest ? code.create<LLVM::MaxNumOp>(largest, size) : size;
}

LazyValue GpuEmitter::scaled(const LazyValue &array, const LazyValue &unit) {
  auto result = std::make_shared<Array>(array->size, nullptr);
  // An array in memory may be copied into a region, and then shares nothing
  // with what is outside. So it reads afresh.
  std::function<LazyValue()> source = [=] { return array; },
                             factor = [=] { return unit; };
  if (array->window) {
    Value own = unit->at(0);
    auto window = array->window;
    factor = [=] { return Array::of(own); };
    source = [=, this, size = array->size] {
      return window(code.i32(0), 0, size, code.boolean(true));
    };
    result->window = [=, this](Value first, int64_t alignment, int64_t size,
                               Value valid) {
      return scaled(window(first, alignment, size, valid), Array::of(own));
    };
  }
  result->compute = [=, this, isFresh = bool(array->window)](Array &self,
                                                             int64_t at) {
    LazyValue from = source();
    Value own = factor()->at(0);
    int64_t first = isFresh ? at - at % 8 : at;
    int64_t end = isFresh ? std::min(first + 8, self.size) : at + 1;
    for (int64_t each = first; each < end; ++each)
      self.known[each] = code.mul(from->at(each), own);
    return self.known[at];
  };
  return result;
}

void GpuEmitter::emitNarrow(tile::NarrowOp op) {
  SmallVector<Value> elements = held(op.getInput())->elements();
  if (tile::onlyTestsForZeros(op)) {
    Value isLive = code.boolean(false);
    for (Value element : elements)
      isLive = code.binary<arith::OrIOp>(
          isLive,
          code.compare(arith::CmpFPredicate::UNE, element, code.f32(0)));
    bind(op.getResult(), held(op.getInput()));
    return bind(op.getUnit(), Array::of(code.orZero(isLive, code.f32(1))));
  }
  Value peak;
  for (Value element : elements)
    peak = largerSize(code, peak, element);
  auto [scale, unit] = scaleFor(
      code, code.convert<arith::BitcastOp>(peak, code.builder.getI32Type()), 23,
      127);
  for (Value &element : elements)
    element = code.mul(element, scale);
  if (op.getGiven())
    unit = code.mul(unit, scalar(op.getGiven()));
  bind(op.getResult(), Array::of(elements));
  bind(op.getUnit(), Array::of(unit));
}
