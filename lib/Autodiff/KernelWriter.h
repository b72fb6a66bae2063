// A builder for the tensors, kernels and programs that autodiff adds to a
// module.

#ifndef PHASEC_LIB_AUTODIFF_KERNELWRITER_H
#define PHASEC_LIB_AUTODIFF_KERNELWRITER_H

#include "phasec/Dialect/Phase/Ops.h"

namespace phasec::autodiff {

class KernelWriter : public mlir::ImplicitLocOpBuilder {
public:
  KernelWriter(mlir::ModuleOp module, mlir::Location loc)
      : ImplicitLocOpBuilder(loc, module.getContext()), module(module),
        symbols(module) {}

  /// The host knows it by `label`.
  phase::TensorOp addTensor(phase::Role role, const llvm::Twine &label,
                            llvm::ArrayRef<int64_t> shape, mlir::Type element);
  /// Adds an argument or a result, and appends it to a program's `list`.
  phase::TensorOp addRows(phase::Role role, const llvm::Twine &label,
                          mlir::Type row,
                          llvm::SmallVectorImpl<mlir::Attribute> &list);
  void addProgram(llvm::StringRef name, llvm::ArrayRef<mlir::Attribute> kernels,
                  llvm::ArrayRef<mlir::Attribute> inputs = {},
                  llvm::ArrayRef<mlir::Attribute> outputs = {});

  mlir::Value number(float value);
  /// The sum of a value's elements.
  mlir::Value total(mlir::Value value);
  mlir::Value times(mlir::Value value, mlir::Value scalar);
  /// Rounds or widens floats.
  mlir::Value convert(mlir::Value value, mlir::Type element);

  /// The item's row, as f32.
  mlir::Value readRow(phase::TensorOp rows, phase::KernelOp kernel);
  void writeRow(phase::TensorOp rows, phase::KernelOp kernel,
                mlir::Value value);

  using Formula = llvm::function_ref<mlir::Value(mlir::Value, mlir::Value)>;
  /// `value(a, b)`, whose tangent is `rule(da, b)`.
  mlir::Value withRule(mlir::Value a, mlir::Value b, Formula value,
                       Formula rule);

  /// Puts what `build` makes from a value in the value's place, and gives it.
  mlir::Value intercept(mlir::Value value,
                        llvm::function_ref<mlir::Value()> build);

  mlir::ModuleOp module;
  mlir::SymbolTable symbols;
};

} // namespace phasec::autodiff

#endif // PHASEC_LIB_AUTODIFF_KERNELWRITER_H
