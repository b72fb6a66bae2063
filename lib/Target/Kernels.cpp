// A plan's kernels, from LLVM IR to binaries and from there onto a device.

#include "phasec/Target/Kernels.h"

#include "Backend.h"
#include "Loader.h"
#include "Sim/Retarget.h"
#include "Sim/SimDevice.h"
#include "phasec/Runtime/CpuDevice.h"
#include "phasec/Runtime/CudaDevice.h"
#include "phasec/Target/Errors.h"

#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/Threading.h"
#include "llvm/Support/thread.h"

#include <atomic>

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

/// Reads one kernel, and what it may use, from the whole module's bitcode.
std::unique_ptr<Module> extract(StringRef bitcode, LLVMContext &context,
                                const runtime::Plan &plan, size_t index) {
  auto module = cantFail(getLazyBitcodeModule({bitcode, "phasec"}, context));
  Function *kernel = module->getFunction(plan.kernels[index].symbol);
  for (const runtime::Kernel &other : plan.kernels)
    if (Function *function = module->getFunction(other.symbol);
        function != kernel)
      function->deleteBody();
  cantFail(module->materializeAll());
  for (GlobalObject &object : module->global_objects())
    if (!object.isDeclaration())
      object.setLinkage(&object == kernel ? GlobalValue::ExternalLinkage
                                          : GlobalValue::InternalLinkage);
  return module;
}

/// A context serves one thread, so each kernel gets its own.
Expected<Binary> compileKernel(StringRef bitcode, const runtime::Plan &plan,
                               size_t index, const TargetInfo &machine,
                               Finish finish) {
  LLVMContext context;
  context.setDiscardValueNames(true);
  std::unique_ptr<Module> module = extract(bitcode, context, plan, index);
  Function *kernel = module->getFunction(plan.kernels[index].symbol);

  Backend backend(machine);
  if (Error error = backend.optimize(*module))
    return error;
  Expected<std::string> image = finish(backend, *kernel);
  if (!image)
    return image.takeError();
  return Binary{plan.kernels[index].symbol, std::move(*image)};
}

Expected<std::vector<Binary>> compileAll(const Module &module,
                                         const runtime::Plan &plan,
                                         const TargetInfo &machine,
                                         Finish finish) {
  // The largest kernels start first, so that the threads end together.
  std::vector<std::pair<unsigned, size_t>> queue;
  for (auto [index, kernel] : enumerate(plan.kernels)) {
    const Function *function = module.getFunction(kernel.symbol);
    size_t parameters = machine.isGpu() ? kernel.parameters.size() : 3;
    if (!function || function->isDeclaration() ||
        function->arg_size() != parameters)
      return createStringError("internal error: no function matches kernel '" +
                               kernel.symbol + "'");
    queue.emplace_back(function->getInstructionCount(), index);
  }
  sort(queue, std::greater());

  std::string bitcode = toBitcode(module);
  std::vector<Binary> binaries(queue.size());
  std::vector<std::string> errors(queue.size());
  std::atomic<size_t> next = 0;
  auto work = [&] {
    for (size_t place = next++; place < queue.size(); place = next++) {
      size_t index = queue[place].second;
      if (Error error = compileKernel(bitcode, plan, index, machine, finish)
                            .moveInto(binaries[index]))
        errors[index] = toString(std::move(error));
    }
  };
  std::vector<llvm::thread> threads;
  size_t cores = hardware_concurrency().compute_thread_count();
  while (threads.size() < std::min(cores, queue.size()))
    threads.emplace_back(std::optional(compilerStackBytes), work);
  for (llvm::thread &thread : threads)
    thread.join();

  for (auto [kernel, error] : zip_equal(plan.kernels, errors))
    if (!error.empty())
      return createStringError("kernel '" + kernel.symbol + "': " + error);
  return binaries;
}

} // namespace

std::unique_ptr<runtime::Device> openSimulator(const TargetInfo &machine) {
  return std::make_unique<sim::SimDevice>(machine);
}

Expected<std::vector<Binary>> compileKernels(const Module &module,
                                             const runtime::Plan &plan,
                                             const runtime::Device &device) {
  auto finish = [&](Backend &backend, Function &kernel) {
    Kind kind = device.info().kind;
    if (kind == Kind::CudaSim)
      return sim::emitForHost(kernel);
    Expected<std::string> image = backend.emit(*kernel.getParent());
    if (!image || kind != Kind::Cuda)
      return image;
    return toExpected(static_cast<const runtime::CudaDevice &>(device).assemble(
        std::move(*image)));
  };
  return compileAll(module, plan, device.info().target, finish);
}

Expected<std::vector<Binary>> compileKernels(const Module &module,
                                             const runtime::Plan &plan,
                                             const TargetInfo &machine) {
  auto finish = [&](Backend &backend,
                    Function &kernel) -> Expected<std::string> {
    if (machine.isGpu())
      return backend.emit(*kernel.getParent());
    return toBitcode(*kernel.getParent());
  };
  return compileAll(module, plan, machine, finish);
}

Expected<std::unique_ptr<runtime::Code>> loadKernels(ArrayRef<Binary> binaries,
                                                     const runtime::Plan &plan,
                                                     runtime::Device &device) {
  Kind kind = device.info().kind;
  if (kind == Kind::Cuda)
    return toExpected(
        static_cast<runtime::CudaDevice &>(device).load(plan, binaries));
  Expected<Library> library = loadObjects(binaries);
  if (!library)
    return library.takeError();
  if (kind == Kind::CudaSim)
    return toExpected(static_cast<sim::SimDevice &>(device).load(
        plan, library->functions<sim::Entry>(), library->owner));
  return toExpected(static_cast<runtime::CpuDevice &>(device).load(
      plan, library->functions<runtime::CpuFunction>(), library->owner));
}

} // namespace phasec::target
