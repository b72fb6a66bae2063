// A plan's kernels, from LLVM IR to binaries and from there onto a device.

#ifndef PHASEC_TARGET_KERNELS_H
#define PHASEC_TARGET_KERNELS_H

#include "phasec/Runtime/Device.h"
#include "phasec/TargetInfo/TargetInfo.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

namespace phasec::target {

class Progress;
struct Platform;

/// The device that runs GPU code on the host, and checks what it does.
std::unique_ptr<runtime::Device> openSimulator(const TargetInfo &machine);

/// Optimises and compiles each kernel's LLVM bitcode, on all cores. Kernels
/// with the same entry are compiled once. For Vulkan, they are SPIR-V already.
llvm::Expected<std::vector<runtime::Binary>>
compileKernels(llvm::ArrayRef<runtime::Binary> bitcode,
               const runtime::Device &device, Progress *progress = nullptr);

/// The same with no device at hand: PTX for a GPU, and bitcode for a CPU.
llvm::Expected<std::vector<runtime::Binary>>
compileKernels(llvm::ArrayRef<runtime::Binary> bitcode,
               const TargetInfo &machine, const Platform &platform,
               Progress *progress = nullptr);

/// Takes what `compileKernels` gave for a device like this one.
llvm::Expected<std::unique_ptr<runtime::Code>>
loadKernels(llvm::ArrayRef<runtime::Binary> binaries, const runtime::Plan &plan,
            runtime::Device &device);

} // namespace phasec::target

#endif // PHASEC_TARGET_KERNELS_H
