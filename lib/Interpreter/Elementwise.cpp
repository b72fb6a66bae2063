// The meaning of the `arith` and `math` ops that Phase uses.

#include "Decoder.h"
#include "phasec/Dialect/Phase/Accuracy.h"

#include "mlir/IR/TypeUtilities.h"

#include <algorithm>
#include <cmath>

using namespace mlir;
using namespace phasec;
using namespace phasec::interpreter;

/// The nearest integer of type `T`, as the i32 with its bits.
template <typename T>
static double saturate(double x) {
  using Limits = std::numeric_limits<T>;
  x = std::isnan(x) ? 0 : std::clamp<double>(x, Limits::min(), Limits::max());
  return static_cast<int32_t>(static_cast<T>(x));
}

namespace {

/// Makes steps out of functions of one element.
class Mapper {
public:
  Mapper(Operation *op, ArrayRef<Storage> operands, Storage result)
      : operands(operands), result(result),
        takesBits(getElementTypeOrSelf(op->getOperand(0)).isInteger(1)) {}

  template <typename Function>
  Step unary(Function f) const {
    return [f, x = operands[0].data(), out = result] {
      for (size_t i = 0; i < out.size(); ++i)
        out[i] = f(x[i]);
    };
  }

  template <typename Function>
  Step binary(Function f) const {
    return [f, x = operands[0].data(), y = operands[1].data(), out = result] {
      for (size_t i = 0; i < out.size(); ++i)
        out[i] = f(x[i], y[i]);
    };
  }

  /// Reads the operands as `T`, and wraps the result. `f` gets them in 64 bits,
  /// where nothing overflows. A true `i1` has all bits set.
  template <typename T, typename Function>
  Step integer(Function f) const {
    using Wide = std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>;
    return binary([f, bits = takesBits](double x, double y) {
      auto read = [&](double value) -> Wide {
        return static_cast<T>(toInteger(bits ? -value : value));
      };
      auto wrapped = static_cast<int32_t>(f(read(x), read(y)));
      return bits ? wrapped & 1 : wrapped;
    });
  }

  Step compare(arith::CmpIPredicate predicate) const {
    using enum arith::CmpIPredicate;
    switch (predicate) {
    case eq:
      return binary(std::equal_to());
    case ne:
      return binary(std::not_equal_to());
    case slt:
      return integer<int32_t>(std::less());
    case sle:
      return integer<int32_t>(std::less_equal());
    case sgt:
      return integer<int32_t>(std::greater());
    case sge:
      return integer<int32_t>(std::greater_equal());
    case ult:
      return integer<uint32_t>(std::less());
    case ule:
      return integer<uint32_t>(std::less_equal());
    case ugt:
      return integer<uint32_t>(std::greater());
    case uge:
      return integer<uint32_t>(std::greater_equal());
    }
    llvm_unreachable("unknown predicate");
  }

  /// Two floats stand in one of four relations, so four answers define this.
  Step compare(arith::CmpFPredicate predicate) const {
    auto answer = [&](double x) {
      return arith::applyCmpPredicate(predicate, APFloat(x), APFloat(0.0));
    };
    return binary([less = answer(-1), equal = answer(0), greater = answer(1),
                   unordered = answer(NAN)](double x, double y) {
      return x < y ? less : x == y ? equal : x > y ? greater : unordered;
    });
  }

  Step select() const {
    return [condition = operands[0], x = operands[1].data(),
            y = operands[2].data(), out = result] {
      for (size_t i = 0; i < out.size(); ++i)
        out[i] = condition[condition.size() == 1 ? 0 : i] != 0 ? x[i] : y[i];
    };
  }

  Step toSigned() const {
    return unary([bits = takesBits](double x) { return bits ? 0 - x : x; });
  }

private:
  ArrayRef<Storage> operands;
  Storage result;
  bool takesBits;
};

} // namespace

static bool absorbs(Operation *op, unsigned operand) {
  return phase::absorption(op, operand) != phase::Unused::Nothing;
}

static Step decodeFloat(Operation *op, const Mapper &map) {
  using namespace arith;
  using namespace math;
  if (op->hasAttr(phase::absorbsName))
    return map.binary([left = absorbs(op, 0), right = absorbs(op, 1),
                       divides = isa<DivFOp>(op)](double x, double y) {
      if ((left && x == 0) || (right && y == 0))
        return 0.0;
      return divides ? x / y : x * y;
    });
  if (isa<AddFOp>(op))
    return map.binary(std::plus());
  if (isa<SubFOp>(op))
    return map.binary(std::minus());
  if (isa<MulFOp>(op))
    return map.binary(std::multiplies());
  if (isa<DivFOp>(op))
    return map.binary(std::divides());
  if (isa<NegFOp>(op))
    return map.unary(std::negate());
  if (isa<MaxNumFOp>(op))
    return map.binary([](double x, double y) { return std::fmax(x, y); });
  if (isa<MinNumFOp>(op))
    return map.binary([](double x, double y) { return std::fmin(x, y); });
  if (isa<Atan2Op>(op))
    return map.binary([](double y, double x) { return std::atan2(y, x); });
  if (isa<ExpOp>(op))
    return map.unary([](double x) { return std::exp(x); });
  if (isa<LogOp>(op))
    return map.unary([](double x) { return std::log(x); });
  if (isa<SinOp>(op))
    return map.unary([](double x) { return std::sin(x); });
  if (isa<CosOp>(op))
    return map.unary([](double x) { return std::cos(x); });
  if (isa<TanhOp>(op))
    return map.unary([](double x) { return std::tanh(x); });
  if (isa<SqrtOp>(op))
    return map.unary([](double x) { return std::sqrt(x); });
  if (isa<AbsFOp>(op))
    return map.unary([](double x) { return std::fabs(x); });
  if (isa<FloorOp>(op))
    return map.unary([](double x) { return std::floor(x); });
  if (isa<FPToSIOp>(op))
    return map.unary(saturate<int32_t>);
  if (isa<FPToUIOp>(op))
    return map.unary(saturate<uint32_t>);
  if (auto compare = dyn_cast<CmpFOp>(op))
    return map.compare(compare.getPredicate());
  return {};
}

static Step decodeInteger(Operation *op, const Mapper &map) {
  using namespace arith;
  // The front end rules out a zero divisor; other IR must not end the process.
  auto divide = [](auto x, auto y) { return y ? x / y : 0; };
  auto remainder = [](auto x, auto y) { return y ? x % y : 0; };
  auto shiftRight = [](auto x, auto y) { return x >> (y & 31); };
  auto max = [](auto x, auto y) { return std::max(x, y); };
  auto min = [](auto x, auto y) { return std::min(x, y); };
  if (isa<AddIOp>(op))
    return map.integer<uint32_t>(std::plus());
  if (isa<SubIOp>(op))
    return map.integer<uint32_t>(std::minus());
  if (isa<MulIOp>(op))
    return map.integer<uint32_t>(std::multiplies());
  if (isa<AndIOp>(op))
    return map.integer<uint32_t>(std::bit_and());
  if (isa<OrIOp>(op))
    return map.integer<uint32_t>(std::bit_or());
  if (isa<XOrIOp>(op))
    return map.integer<uint32_t>(std::bit_xor());
  if (isa<ShLIOp>(op))
    return map.integer<uint32_t>([](auto x, auto y) { return x << (y & 31); });
  if (isa<ShRSIOp>(op))
    return map.integer<int32_t>(shiftRight);
  if (isa<ShRUIOp>(op))
    return map.integer<uint32_t>(shiftRight);
  if (isa<DivSIOp>(op))
    return map.integer<int32_t>(divide);
  if (isa<DivUIOp>(op))
    return map.integer<uint32_t>(divide);
  if (isa<RemSIOp>(op))
    return map.integer<int32_t>(remainder);
  if (isa<RemUIOp>(op))
    return map.integer<uint32_t>(remainder);
  if (isa<MaxSIOp>(op))
    return map.integer<int32_t>(max);
  if (isa<MaxUIOp>(op))
    return map.integer<uint32_t>(max);
  if (isa<MinSIOp>(op))
    return map.integer<int32_t>(min);
  if (isa<MinUIOp>(op))
    return map.integer<uint32_t>(min);
  if (isa<SIToFPOp>(op))
    return map.toSigned();
  if (isa<UIToFPOp, ExtUIOp>(op))
    return map.unary(
        [](double x) { return static_cast<uint32_t>(toInteger(x)); });
  if (auto compare = dyn_cast<CmpIOp>(op))
    return map.compare(compare.getPredicate());
  return {};
}

Step interpreter::decodeElementwise(Operation *op, ArrayRef<Storage> operands,
                                    Storage result) {
  Mapper map(op, operands, result);
  if (isa<arith::SelectOp>(op))
    return map.select();
  return phase::isFloat(op->getOperand(0).getType()) ? decodeFloat(op, map)
                                                     : decodeInteger(op, map);
}
