// A plan's kernels, from LLVM IR to binaries and from there onto a device.

#include "phasec/Target/Kernels.h"

#include "Backend.h"
#include "Loader.h"
#include "Sim/Arithmetic.h"
#include "Sim/Fiber.h"
#include "Sim/Retarget.h"
#include "Sim/SimDevice.h"
#include "phasec/Runtime/CpuDevice.h"
#include "phasec/Runtime/CudaDevice.h"
#include "phasec/Runtime/VulkanDevice.h"
#include "phasec/Target/Errors.h"
#include "phasec/Target/Parallel.h"

#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace phasec::target {
namespace {

using runtime::Binary;
using Kind = runtime::Device::Kind;

/// Makes an optimised kernel's image.
using Finish = function_ref<Expected<std::string>(Backend &, Function &)>;

std::string toBitcode(const Module &module) {
  std::string bitcode;
  raw_string_ostream stream(bitcode);
  WriteBitcodeToFile(module, stream);
  return bitcode;
}

/// A context serves one thread, so each kernel gets its own.
Expected<std::string> compileKernel(const Binary &bitcode,
                                    const TargetInfo &machine,
                                    const Platform &platform, Finish finish) {
  LLVMContext context;
  context.setDiscardValueNames(true);
  std::unique_ptr<Module> module =
      cantFail(parseBitcodeFile({bitcode.image, "phasec"}, context));
  Function *kernel = module->getFunction(bitcode.entry);
  if (!kernel || kernel->isDeclaration())
    return createStringError("internal error: it has no function");
  // Several kernels' objects are linked together, each with its own constants.
  for (GlobalObject &object : module->global_objects())
    if (!object.isDeclaration() && &object != kernel)
      object.setLinkage(GlobalValue::InternalLinkage);

  Backend backend(machine, CodeGenOptLevel::Default, platform);
  if (Error error = backend.optimize(*module))
    return error;
  return finish(backend, *kernel);
}

Expected<std::vector<Binary>> compileAll(ArrayRef<Binary> bitcode,
                                         const TargetInfo &machine,
                                         const Platform &platform,
                                         Progress *progress, Finish finish) {
  return convertInParallel(
      bitcode, "making machine code", progress,
      [&](const Binary &kernel, size_t) -> Expected<std::string> {
        Expected<std::string> image =
            compileKernel(kernel, machine, platform, finish);
        if (image)
          return image;
        return createStringError("kernel '" + kernel.entry +
                                 "': " + toString(image.takeError()));
      });
}

} // namespace

std::unique_ptr<runtime::Device> openSimulator(const TargetInfo &machine) {
  return std::make_unique<sim::SimDevice>(machine);
}

Expected<std::vector<Binary>> compileKernels(ArrayRef<Binary> bitcode,
                                             const runtime::Device &device,
                                             Progress *progress) {
  if (device.info().kind == Kind::Vulkan)
    return convertInParallel(
        bitcode, "making machine code", progress,
        [&](const Binary &spirv, size_t) {
          return toExpected(
              static_cast<const runtime::VulkanDevice &>(device).assemble(
                  spirv));
        });
  auto finish = [&](Backend &backend, Function &kernel) {
    Kind kind = device.info().kind;
    if (kind == Kind::CudaSim)
      return sim::emitForHost(kernel, device.info().target);
    Expected<std::string> image = backend.emit(*kernel.getParent());
    if (!image || kind != Kind::Cuda)
      return image;
    return toExpected(static_cast<const runtime::CudaDevice &>(device).assemble(
        std::move(*image)));
  };
  return compileAll(bitcode, device.info().target, Platform::host(), progress,
                    finish);
}

Expected<std::vector<Binary>> compileKernels(ArrayRef<Binary> bitcode,
                                             const TargetInfo &machine,
                                             const Platform &platform,
                                             Progress *progress) {
  if (machine.isVulkan())
    return bitcode.vec();
  auto finish = [&](Backend &backend,
                    Function &kernel) -> Expected<std::string> {
    if (machine.isGpu())
      return backend.emit(*kernel.getParent());
    return toBitcode(*kernel.getParent());
  };
  return compileAll(bitcode, machine, platform, progress, finish);
}

Expected<std::unique_ptr<runtime::Code>> loadKernels(ArrayRef<Binary> binaries,
                                                     const runtime::Plan &plan,
                                                     runtime::Device &device) {
  Kind kind = device.info().kind;
  if (kind == Kind::Cuda)
    return toExpected(
        static_cast<runtime::CudaDevice &>(device).load(plan, binaries));
  if (kind == Kind::Vulkan)
    return toExpected(static_cast<runtime::VulkanDevice &>(device).load(
        plan, binaries, device.info().target));
  std::vector<sim::Export> exports;
  if (kind == Kind::CudaSim) {
    exports = sim::threadFunctions();
    append_range(exports, sim::arithmeticFunctions());
  }
  Expected<Library> library = loadObjects(binaries, exports);
  if (!library)
    return library.takeError();
  if (kind == Kind::CudaSim)
    return toExpected(static_cast<sim::SimDevice &>(device).load(
        plan, library->functions<sim::Entry>(), library->owner));
  return toExpected(static_cast<runtime::CpuDevice &>(device).load(
      plan, library->functions<runtime::CpuFunction>(), library->owner));
}

} // namespace phasec::target
