// LLVM's back ends, set up for a machine.

#ifndef PHASEC_LIB_TARGET_BACKEND_H
#define PHASEC_LIB_TARGET_BACKEND_H

#include "phasec/Target/Platform.h"

#include "llvm/Support/CodeGen.h"
#include "llvm/Support/Error.h"

#include <memory>

namespace llvm {
class Module;
class TargetMachine;
} // namespace llvm

namespace phasec::target {

/// LLVM recurses along chains of instructions, and unrolled ones are long.
inline constexpr unsigned compilerStackBytes = 128 << 20;

class Backend {
public:
  explicit Backend(const TargetInfo &machine,
                   llvm::CodeGenOptLevel level = llvm::CodeGenOptLevel::Default,
                   const Platform &platform = Platform::host());
  ~Backend();

  /// Sets the triple and the data layout.
  void adopt(llvm::Module &module) const;
  llvm::Error optimize(llvm::Module &module);
  /// PTX for a GPU, and an object for a CPU.
  llvm::Expected<std::string> emit(llvm::Module &module);

private:
  TargetInfo machine;
  bool gpu;
  std::unique_ptr<llvm::TargetMachine> target;
};

} // namespace phasec::target

#endif // PHASEC_LIB_TARGET_BACKEND_H
