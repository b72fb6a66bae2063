// Takes the constant term out of an address, which drivers do not always do.

#include "Addresses.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;

namespace {

/// A sum of values, each with a factor, and of a constant.
struct AffineSum {
  SmallVector<std::pair<Value, int64_t>> terms;
  int64_t constant = 0;
  /// Whether it is taken in 32 bits, as its indices are.
  bool isNarrow = false;

  void add(Value value, int64_t factor) {
    if (std::optional<int64_t> known = getConstantIntValue(value)) {
      constant += factor * *known;
    } else if (auto step = value.getDefiningOp<LLVM::GEPOp>();
               step && !step.getDynamicIndices().empty() &&
               step.getElemType().isIntOrFloat()) {
      add(step.getBase(), factor);
      Value index = step.getDynamicIndices()[0];
      factor *= step.getElemType().getIntOrFloatBitWidth() / 8;
      if (isNarrow || index.getType().isInteger(64))
        add(index, factor);
      else
        terms.emplace_back(index, factor);
    } else if (auto wide = value.getDefiningOp<arith::ExtUIOp>();
               wide && wide.getIn().getType().isInteger(32) &&
               (isNarrow || boundOf(wide.getIn()) <= INT32_MAX)) {
      add(wide.getIn(), factor);
    } else if (auto sum = value.getDefiningOp<arith::AddIOp>()) {
      add(sum.getLhs(), factor);
      add(sum.getRhs(), factor);
    } else if (auto product = value.getDefiningOp<arith::MulIOp>();
               product && getConstantIntValue(product.getRhs())) {
      add(product.getLhs(), factor * *getConstantIntValue(product.getRhs()));
    } else {
      terms.emplace_back(value, factor);
    }
  }

  /// No less than a word without a sign, or than its sum if that wraps round.
  static double boundOf(Value word) {
    if (std::optional<int64_t> known = getConstantIntValue(word))
      return static_cast<uint32_t>(*known);
    if (auto sum = word.getDefiningOp<arith::AddIOp>())
      return boundOf(sum.getLhs()) + boundOf(sum.getRhs());
    if (auto product = word.getDefiningOp<arith::MulIOp>())
      return boundOf(product.getLhs()) * boundOf(product.getRhs());
    if (auto rest = word.getDefiningOp<arith::RemUIOp>())
      return boundOf(rest.getRhs());
    return UINT32_MAX;
  }
};

} // namespace

std::pair<Value, int64_t> conversion::splitAddress(ShaderBuilder &code,
                                                   Value pointer,
                                                   int64_t alignment) {
  Value whole = code.scalar(pointer);
  Type type = whole.getType();
  AffineSum sum{.isNarrow = type == code.i32};
  sum.add(pointer, 1);
  if (!sum.constant || sum.constant % alignment)
    return {whole, 0};
  Value base = code.zero(type);
  for (auto [term, factor] : sum.terms) {
    Value value = code.scalar(term);
    if (value.getType() != type)
      value = code.compute<spirv::SConvertOp>(type, value);
    base = code.apply<spirv::IAddOp>(base,
                                     code.apply<spirv::IMulOp>(value, factor));
  }
  return {base, sum.constant};
}
