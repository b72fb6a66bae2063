// Makes kernels and programs, and checks each kernel once it is whole.

#ifndef PHASEC_FRONTEND_ELABORATE_BUILD_KERNELBUILDER_H
#define PHASEC_FRONTEND_ELABORATE_BUILD_KERNELBUILDER_H

#include "Elaborate/Context/Context.h"

namespace phasec::frontend {

struct KernelBuilderPeers {
  class Converter &converter;
  class Lapses &lapses;
};

class KernelBuilder : Part<KernelBuilderPeers> {
public:
  using Part::Part;

  phase::KernelOp emitKernel(const Twine &name,
                             function_ref<void(const Numeric &item)> body);
  void emitCount(phase::KernelOp kernel, int64_t maxItems,
                 function_ref<Value()> count);
  void discard(phase::KernelOp kernel);
  /// Finds the errors that show only in a whole kernel, and in its sweeps.
  void checkKernel(phase::KernelOp kernel);
  void tidyKernels();
  void emitProgram(StringRef name, ArrayRef<phase::KernelOp> kernels,
                   ArrayRef<mlir::Attribute> inputs = {},
                   ArrayRef<mlir::Attribute> outputs = {});

  /// The sweeps of each kernel, in their order.
  llvm::DenseMap<phase::KernelOp, std::vector<phase::KernelOp>> sweepsOf;
  llvm::DenseSet<mlir::Operation *> whileLoops;

private:
  /// The errors that `checkKernel` has found, which leave the IR whole.
  size_t numKernelErrors = 0;
};

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_ELABORATE_BUILD_KERNELBUILDER_H
