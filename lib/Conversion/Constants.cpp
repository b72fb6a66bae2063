// Constant arrays in global memory, for indices that are known only at run
// time.

#include "Constants.h"

#include "phasec/Dialect/Simt/Kinds.h"

using namespace mlir;
using namespace phasec::conversion;

Value Constants::addressOf(Attribute elements) {
  Value &address = addresses[elements];
  if (address)
    return address;
  auto values = cast<DenseElementsAttr>(elements);
  Type element = values.getElementType();
  values = values.reshape(RankedTensorType::get(values.size(), element));
  Type word = code.builder.getIntegerType(
      element.isInteger(1) ? 32 : element.getIntOrFloatBitWidth());
  values =
      isa<FloatType>(element)
          ? values.mapValues(
                word, [](const APFloat &x) { return x.bitcastToAPInt(); })
          : values.mapValues(word, [](const APInt &x) { return x.zext(32); });
  OpBuilder builder(function);
  auto global = LLVM::GlobalOp::create(
      builder, code.loc, LLVM::LLVMArrayType::get(word, values.size()),
      /*isConstant=*/true, LLVM::Linkage::Internal,
      (function.getName() + "_constant" + Twine(addresses.size())).str(),
      values,
      /*alignment=*/16, code.isSimd() ? 0 : simt::globalSpace);
  code.atEntry([&] { address = code.create<LLVM::AddressOfOp>(global); });
  return address;
}
