// Translates the ops that only compute.
//
// Upstream's patterns would do for most. But they give `maxnumf`, `remsi` and
// conversions of `f16` the meanings of SPIR-V, and keep vectors of any length.

#include "Floats.h"
#include "StandIns.h"
#include "Translate.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;

namespace {

/// One element of an elementwise op.
class ElementTranslator {
public:
  ElementTranslator(ShaderBuilder &code, Operation *op, ArrayRef<Value> all)
      : code(code), op(op), all(all), x(all.front()), y(all.back()),
        type(code.elementType(op->getResult(0).getType())) {}

  /// Null for an op that is not known here.
  Value translate() {
    return llvm::TypeSwitch<Operation *, Value>(op)
        .Case<arith::AddIOp>(as<spirv::IAddOp>())
        .Case<arith::SubIOp>(as<spirv::ISubOp>())
        .Case<arith::MulIOp>(as<spirv::IMulOp>())
        .Case<arith::DivUIOp>(as<spirv::UDivOp>())
        .Case<arith::DivSIOp>(as<spirv::SDivOp>())
        .Case<arith::RemUIOp>(as<spirv::UModOp>())
        .Case<arith::MinUIOp>(as<spirv::GLUMinOp>())
        .Case<arith::MaxUIOp>(as<spirv::GLUMaxOp>())
        .Case<arith::MinSIOp>(as<spirv::GLSMinOp>())
        .Case<arith::MaxSIOp, LLVM::SMaxOp>(as<spirv::GLSMaxOp>())
        .Case<arith::ShLIOp>(as<spirv::ShiftLeftLogicalOp>())
        .Case<arith::ShRUIOp>(as<spirv::ShiftRightLogicalOp>())
        .Case<arith::ShRSIOp>(as<spirv::ShiftRightArithmeticOp>())
        .Case<arith::AndIOp>(
            bitwise<spirv::BitwiseAndOp, spirv::LogicalAndOp>())
        .Case<arith::OrIOp>(bitwise<spirv::BitwiseOrOp, spirv::LogicalOrOp>())
        .Case<arith::XOrIOp>(
            bitwise<spirv::BitwiseXorOp, spirv::LogicalNotEqualOp>())
        .Case<math::CtPopOp>(as<spirv::BitCountOp>())
        .Case<arith::AddFOp>(as<spirv::FAddOp>())
        .Case<arith::SubFOp>(as<spirv::FSubOp>())
        .Case<arith::MulFOp>(as<spirv::FMulOp>())
        .Case<arith::DivFOp>(as<spirv::FDivOp>())
        .Case<arith::NegFOp>(as<spirv::FNegateOp>())
        .Case<math::AbsFOp, LLVM::FAbsOp>(as<spirv::GLFAbsOp>())
        .Case<math::FloorOp>(as<spirv::GLFloorOp>())
        .Case<math::RoundEvenOp>(as<spirv::GLRoundEvenOp>())
        .Case<arith::SIToFPOp>(as<spirv::ConvertSToFOp>())
        .Case<arith::SelectOp, LLVM::SelectOp>(as<spirv::SelectOp>())
        .Case<LLVM::FMAOp>(as<spirv::GLFmaOp>())
        .Case<arith::MaxNumFOp, LLVM::MaxNumOp>(as<NMaxOp>())
        .Case<arith::MinNumFOp>(as<NMinOp>())
        .Case<arith::RemSIOp, math::CountLeadingZerosOp,
              math::CountTrailingZerosOp, arith::CmpIOp, arith::CmpFOp,
              math::FmaOp, math::SqrtOp, math::CopySignOp, arith::UIToFPOp,
              arith::FPToSIOp, arith::FPToUIOp, arith::ExtFOp, arith::TruncFOp>(
            [&](auto known) { return translate(known); })
        .Case<arith::ExtUIOp, arith::TruncIOp, arith::IndexCastUIOp,
              LLVM::PtrToIntOp>([&](auto) { return code.resize(type, x); })
        .Default(Value());
  }

private:
  using Translation = std::function<Value(Operation *)>;

  template <typename Op>
  Translation as() {
    return [this](Operation *) { return code.compute<Op>(type, all); };
  }
  template <typename OnBits, typename OnTruths>
  Translation bitwise() {
    return type == code.boolean ? as<OnTruths>() : as<OnBits>();
  }

  // Vulkan leaves `SRem` of a negative number undefined.
  Value translate(arith::RemSIOp) {
    Value quotient = code.apply<spirv::SDivOp>(x, y);
    return code.apply<spirv::ISubOp>(x, code.apply<spirv::IMulOp>(quotient, y));
  }

  // Both searches give -1 for zero.
  Value translate(math::CountLeadingZerosOp) {
    return code.apply<spirv::ISubOp>(code.word(31),
                                     code.apply<spirv::GLFindUMsbOp>(x));
  }
  Value translate(math::CountTrailingZerosOp) {
    return code.apply<spirv::GLUMinOp>(code.apply<spirv::GLFindILsbOp>(x), 32);
  }

  Value translate(arith::CmpIOp compare) {
    using enum arith::CmpIPredicate;
    // With a sign, true is -1.
    if (x.getType() == code.boolean)
      for (Value *side : {&x, &y})
        *side = code.select(*side, code.word(-1), code.word(0));
    switch (compare.getPredicate()) {
      // clang-format off
    case eq: return code.test<spirv::IEqualOp>(x, y);
    case ne: return code.test<spirv::INotEqualOp>(x, y);
    case slt: return code.test<spirv::SLessThanOp>(x, y);
    case sle: return code.test<spirv::SLessThanEqualOp>(x, y);
    case sgt: return code.test<spirv::SGreaterThanOp>(x, y);
    case sge: return code.test<spirv::SGreaterThanEqualOp>(x, y);
    case ult: return code.test<spirv::ULessThanOp>(x, y);
    case ule: return code.test<spirv::ULessThanEqualOp>(x, y);
    case ugt: return code.test<spirv::UGreaterThanOp>(x, y);
    case uge: return code.test<spirv::UGreaterThanEqualOp>(x, y);
      // clang-format on
    }
    llvm_unreachable("every predicate has a case");
  }

  Value translate(arith::CmpFOp compare) {
    using enum arith::CmpFPredicate;
    auto unordered = [&] {
      Value first = code.test<spirv::IsNanOp>(x);
      return code.test<spirv::LogicalOrOp>(first, code.test<spirv::IsNanOp>(y));
    };
    switch (compare.getPredicate()) {
      // clang-format off
    case OEQ: return code.test<spirv::FOrdEqualOp>(x, y);
    case ONE: return code.test<spirv::FOrdNotEqualOp>(x, y);
    case OLT: return code.test<spirv::FOrdLessThanOp>(x, y);
    case OLE: return code.test<spirv::FOrdLessThanEqualOp>(x, y);
    case OGT: return code.test<spirv::FOrdGreaterThanOp>(x, y);
    case OGE: return code.test<spirv::FOrdGreaterThanEqualOp>(x, y);
    case UEQ: return code.test<spirv::FUnordEqualOp>(x, y);
    case UNE: return code.test<spirv::FUnordNotEqualOp>(x, y);
    case ULT: return code.test<spirv::FUnordLessThanOp>(x, y);
    case ULE: return code.test<spirv::FUnordLessThanEqualOp>(x, y);
    case UGT: return code.test<spirv::FUnordGreaterThanOp>(x, y);
    case UGE: return code.test<spirv::FUnordGreaterThanEqualOp>(x, y);
    case UNO: return unordered();
    case ORD: return code.test<spirv::LogicalNotOp>(unordered());
    case AlwaysFalse: return code.constant(code.builder.getBoolAttr(false));
    case AlwaysTrue: return code.constant(code.builder.getBoolAttr(true));
      // clang-format on
    }
    llvm_unreachable("every predicate has a case");
  }

  Value translate(math::FmaOp) {
    return op->hasAttr(simt::cancelsAttribute) && !code.machine.hasIeeeRounding
               ? floats::residual(code, x, all[1], y)
               : code.compute<spirv::GLFmaOp>(type, all);
  }

  Value translate(math::SqrtOp) {
    return floats::approximate(code, simt::Function::Sqrt, x);
  }

  Value translate(math::CopySignOp) {
    Value size =
        code.apply<spirv::BitwiseAndOp>(code.bitcast(code.i32, x), INT32_MAX);
    Value sign =
        code.apply<spirv::BitwiseAndOp>(code.bitcast(code.i32, y), INT32_MIN);
    return code.bitcast(type, code.apply<spirv::BitwiseOrOp>(size, sign));
  }

  Value translate(arith::UIToFPOp) {
    return code.compute<spirv::ConvertUToFOp>(
        type, x.getType() == code.boolean ? code.resize(code.i32, x) : x);
  }
  Value translate(arith::FPToSIOp) {
    return floats::toInteger(code, x, /*isUnsigned=*/false);
  }
  Value translate(arith::FPToUIOp) {
    return floats::toInteger(code, x, /*isUnsigned=*/true);
  }

  Value translate(arith::ExtFOp) {
    return x.getType().isInteger() ? floats::widen(code, x)
                                   : code.compute<spirv::FConvertOp>(type, x);
  }
  Value translate(arith::TruncFOp) {
    return type.isInteger() ? floats::narrow(code, x)
                            : code.compute<spirv::FConvertOp>(type, x);
  }

  ShaderBuilder &code;
  Operation *op;
  ArrayRef<Value> all;
  Value x, y;
  Type type;
};

} // namespace

static Scalars translateConstant(ShaderBuilder &code, TypedAttr value) {
  Type type = code.elementType(value.getType());
  auto translate = [&](Attribute element) {
    auto real = dyn_cast<FloatAttr>(element);
    if (real && type.isInteger())
      element = IntegerAttr::get(type, real.getValue().bitcastToAPInt());
    return code.constant(cast<TypedAttr>(element));
  };
  if (auto vector = dyn_cast<DenseElementsAttr>(value))
    return code.repack(
        code.scalarType(value.getType()),
        llvm::map_to_vector<4>(vector.getValues<Attribute>(), translate));
  return {translate(value)};
}

/// Empty unless the op only makes, moves or renames scalars.
static Scalars arrange(ShaderBuilder &code, Operation *any) {
  Type type = any->getResult(0).getType();
  auto position = [](Value index) -> std::optional<uint64_t> {
    APInt known;
    if (!matchPattern(index, m_ConstantInt(&known)))
      return std::nullopt;
    return known.getZExtValue();
  };
  return llvm::TypeSwitch<Operation *, Scalars>(any)
      .Case([&](arith::ConstantOp op) {
        return translateConstant(code, op.getValue());
      })
      .Case<LLVM::PoisonOp, ub::PoisonOp>([&](auto) {
        return Scalars(ShaderBuilder::countScalars(type),
                       code.zero(code.scalarType(type)));
      })
      .Case<LLVM::BitcastOp, arith::BitcastOp>([&](auto) {
        return code.repack(code.scalarType(type),
                           code.values.at(any->getOperand(0)));
      })
      .Case([&](LLVM::ExtractElementOp op) {
        std::optional<uint64_t> at = position(op.getPosition());
        return at ? Scalars{code.elementsOf(op.getVector())[*at]} : Scalars();
      })
      .Case([&](LLVM::InsertElementOp op) {
        std::optional<uint64_t> at = position(op.getPosition());
        if (!at)
          return Scalars();
        Scalars vector = code.elementsOf(op.getVector());
        vector[*at] = code.scalar(op.getValue());
        return code.repack(code.scalarType(type), vector);
      })
      .Case([&](LLVM::ShuffleVectorOp op) {
        Scalars both = code.elementsOf(op.getV1()), picked;
        both.append(code.elementsOf(op.getV2()));
        for (int32_t at : op.getMask())
          picked.push_back(both[at]);
        return code.repack(code.scalarType(type), picked);
      })
      .Case<arith::SelectOp, LLVM::SelectOp>([&](auto op) {
        Scalars chosen;
        if (op.getCondition().getType() == code.boolean)
          for (auto [a, b] :
               llvm::zip_equal(code.values.at(op.getTrueValue()),
                               code.values.at(op.getFalseValue())))
            chosen.push_back(code.select(code.scalar(op.getCondition()), a, b));
        return chosen;
      })
      .Default([](Operation *) { return Scalars(); });
}

/// Empty unless the op is elementwise, and known here.
static Scalars computeElements(ShaderBuilder &code, Operation *op) {
  SmallVector<Scalars> all;
  for (Value operand : op->getOperands())
    all.push_back(code.elementsOf(operand));
  Scalars result;
  for (size_t at = 0; !all.empty() && at < all[0].size(); ++at) {
    Scalars operands;
    for (const Scalars &elements : all)
      operands.push_back(elements[at % elements.size()]);
    result.push_back(ElementTranslator(code, op, operands).translate());
    if (!result.back())
      return {};
  }
  return result.empty()
             ? result
             : code.repack(code.scalarType(op->getResult(0).getType()), result);
}

LogicalResult conversion::translateArithmetic(ShaderBuilder &code,
                                              Operation *op) {
  if (op->getNumResults() != 1)
    return op->emitOpError("has no translation to SPIR-V");
  Scalars result = arrange(code, op);
  if (result.empty())
    result = computeElements(code, op);
  if (result.empty())
    return op->emitOpError("has no translation to SPIR-V");
  code.values[op->getResult(0)] = std::move(result);
  return success();
}
