// Arrays of constants in a GPU's global memory.

#include "Constants.h"

#include "phasec/Dialect/Simt/Ops.h"

using namespace mlir;
using namespace phasec;

Value conversion::addressOfConstants(IrBuilder &code, DenseElementsAttr values,
                                     Type word) {
  int64_t size = values.size();
  Type element = values.getElementType();
  values = values.reshape(RankedTensorType::get(size, element));
  values =
      isa<FloatType>(element)
          ? values.mapValues(
                code.builder.getIntegerType(word.getIntOrFloatBitWidth()),
                [](const APFloat &x) { return x.bitcastToAPInt(); })
          : values.mapValues(word, [](const APInt &x) { return x.zext(32); });

  auto function =
      code.builder.getBlock()->getParent()->getParentOfType<LLVM::LLVMFuncOp>();
  size_t count = 0;
  for (auto known : function->getBlock()->getOps<LLVM::GlobalOp>()) {
    if (known.getValueOrNull() == values)
      return code.create<LLVM::AddressOfOp>(known);
    ++count;
  }
  OpBuilder builder(function);
  return code.create<LLVM::AddressOfOp>(LLVM::GlobalOp::create(
      builder, code.loc,
      LLVM::LLVMArrayType::get(values.getElementType(), size),
      /*isConstant=*/true, LLVM::Linkage::Internal,
      (function.getName() + "_constant" + Twine(count)).str(), values,
      /*alignment=*/16, simt::globalSpace));
}
