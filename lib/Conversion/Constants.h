// Constant arrays in global memory, for indices that are known only at run
// time.

#ifndef PHASEC_CONVERSION_CONSTANTS_H
#define PHASEC_CONVERSION_CONSTANTS_H

#include "IrBuilder.h"

namespace phasec::conversion {

class Constants {
public:
  /// They are defined beside `function`.
  Constants(IrBuilder &code, mlir::LLVM::LLVMFuncOp function)
      : code(code), function(function) {}

  /// Of the elements in row-major order. A condition takes a word.
  Value addressOf(mlir::Attribute elements);

private:
  IrBuilder &code;
  mlir::LLVM::LLVMFuncOp function;
  llvm::DenseMap<mlir::Attribute, Value> addresses;
};

} // namespace phasec::conversion

#endif // PHASEC_CONVERSION_CONSTANTS_H
