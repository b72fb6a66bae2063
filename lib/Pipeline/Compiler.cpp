// From source to a plan and its kernels.

#include "phasec/Pipeline/Compiler.h"

#include "Isolate.h"
#include "Messages.h"
#include "SourceLines.h"
#include "phasec/Conversion/Passes.h"
#include "phasec/Conversion/Spirv.h"
#include "phasec/Dialect/Simt/Kinds.h"
#include "phasec/Dialect/Tile/Ops.h"
#include "phasec/Frontend/Lower.h"
#include "phasec/Pipeline/Passes.h"
#include "phasec/Pipeline/Scheduled.h"
#include "phasec/Schedule/ExportPlan.h"
#include "phasec/Target/CodeGen.h"
#include "phasec/Target/Parallel.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/AsmState.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/ScopedPrinter.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::pipeline;

static llvm::Expected<std::unique_ptr<llvm::Module>>
translate(ModuleOp module, llvm::LLVMContext &context) {
  if (auto translated = translateModuleToLLVMIR(module, context, "phasec"))
    return translated;
  return llvm::createStringError("error: translation to LLVM IR failed\n");
}

static void copySizes(Operation *function, runtime::Kernel &kernel) {
  kernel.localBytes =
      function->getAttrOfType<IntegerAttr>(conversion::localBytesAttribute)
          .getInt();
  if (auto threads =
          function->getAttrOfType<IntegerAttr>(simt::threadsAttribute))
    kernel.threads = threads.getInt();
}

/// Gives the bitcode or the SPIR-V of an isolated launch, and sets the kernel's
/// sizes.
static llvm::Expected<std::string>
lowerLaunch(const runtime::Binary &launch, MLIRContext &context,
            const frontend::Sources &sources, const TargetInfo &machine,
            const CompileOptions &options, runtime::Kernel &kernel) {
  Block parsed;
  if (failed(readBytecodeFile({launch.image, launch.entry}, &parsed,
                              {&context, /*verifyAfterParse=*/false})))
    return llvm::createStringError("error: a launch cannot be read back\n");
  auto module = cast<ModuleOp>(parsed.front());
  if (llvm::Error error =
          runPasses(module, sources, [&](OpPassManager &passes) {
            addLoweringPasses(passes, machine, options.isSimulated);
          }))
    return error;

  if (machine.isVulkan() && !options.isSimulated) {
    copySizes(conversion::nameShader(module, launch.entry), kernel);
    return conversion::serializeShaders(module);
  }
  for (auto function : module.getOps<LLVM::LLVMFuncOp>()) {
    if (!function->hasAttr(conversion::localBytesAttribute))
      continue;
    function.setName(launch.entry);
    copySizes(function, kernel);
  }
  if (machine.isGpu() && options.hasLines && !options.isSimulated)
    attachLines(module, sources);

  llvm::LLVMContext llvmContext;
  auto translated = translate(module, llvmContext);
  if (!translated)
    return translated.takeError();
  std::string bitcode;
  llvm::raw_string_ostream stream(bitcode);
  llvm::WriteBitcodeToFile(**translated, stream);
  return bitcode;
}

static llvm::Error layOut(ModuleOp module, const frontend::Sources &sources,
                          const TargetInfo &machine) {
  return runPasses(module, sources, [&](OpPassManager &passes) {
    addLayoutPasses(passes, machine);
  });
}

llvm::Expected<Compiled>
pipeline::lowerKernels(ModuleOp module, const frontend::Sources &sources,
                       const TargetInfo &machine,
                       const CompileOptions &options) {
  // The plan has each kernel's tensors in the order of their first use.
  if (llvm::Error error = layOut(module, sources, machine))
    return error;
  Compiled compiled;
  compiled.plan = schedule::exportPlan(module);
  compiled.plan.messages = exportMessages(module, sources);
  std::vector<runtime::Kernel> &kernels = compiled.plan.kernels;
  for (auto [number, kernel] : llvm::enumerate(module.getOps<tile::KernelOp>()))
    kernels[number].symbol =
        conversion::kernelSymbol(kernel.getSymName(), number);
  auto kernelOf = [&](const runtime::Binary &launch) -> runtime::Kernel & {
    return *std::ranges::find(kernels, launch.entry, &runtime::Kernel::symbol);
  };

  // A context serves one thread.
  std::vector<std::unique_ptr<MLIRContext>> contexts(kernels.size());
  auto lower = [&](const runtime::Binary &launch, size_t worker) {
    if (!contexts[worker])
      contexts[worker] = createContext();
    return lowerLaunch(launch, *contexts[worker], sources, machine, options,
                       kernelOf(launch));
  };
  if (llvm::Error error =
          target::convertInParallel(isolateLaunches(module), "lowering",
                                    options.progress, lower)
              .moveInto(compiled.bitcode))
    return error;
  for (auto [kernel, launch] : llvm::zip_equal(kernels, compiled.bitcode)) {
    kernel.localBytes = kernelOf(launch).localBytes;
    kernel.threads = kernelOf(launch).threads;
  }
  return compiled;
}

llvm::Expected<Compiled> pipeline::compile(const frontend::Request &request,
                                           const TargetInfo &machine,
                                           const CompileOptions &options) {
  llvm::Expected<Scheduled> scheduled = Scheduled::create(request, machine);
  if (!scheduled)
    return scheduled.takeError();
  return lowerKernels(*scheduled->module, request.sources, machine, options);
}

static std::string printModule(Operation *module) {
  std::string text;
  llvm::raw_string_ostream(text) << *module << '\n';
  return text;
}

/// For a listing, all launches stay in one module.
static llvm::Expected<std::string> emitLowered(ModuleOp module,
                                               const frontend::Sources &sources,
                                               const TargetInfo &machine,
                                               Stage stage) {
  if (llvm::Error error =
          runPasses(module, sources, [&](OpPassManager &passes) {
            if (stage == Stage::Simt)
              passes.addPass(conversion::createLowerKernelsPass({machine}));
            else
              addLoweringPasses(passes, machine, /*isSimulated=*/false);
          }))
    return error;
  if (stage == Stage::Simt)
    return printModule(module);
  if (stage == Stage::Spirv)
    return conversion::serializeShaders(module);

  if (machine.isGpu())
    attachLines(module, sources);
  llvm::LLVMContext context;
  auto translated = translate(module, context);
  if (!translated)
    return translated.takeError();
  if (llvm::Error error = target::optimize(**translated, machine))
    return error;
  if (stage == Stage::Ptx)
    return target::emitPtx(**translated, machine);
  return llvm::to_string(**translated);
}

llvm::Expected<std::string> pipeline::emit(const frontend::Request &request,
                                           const TargetInfo &machine,
                                           Stage stage) {
  if (stage == Stage::Phase) {
    std::unique_ptr<MLIRContext> context = createContext();
    auto module = frontend::lower(request, *context);
    if (!module)
      return module.takeError();
    return printModule(**module);
  }
  llvm::Expected<Scheduled> scheduled = Scheduled::create(request, machine);
  if (!scheduled)
    return scheduled.takeError();
  if (llvm::Error error = layOut(*scheduled->module, request.sources, machine))
    return error;
  if (stage == Stage::Tile)
    return printModule(*scheduled->module);
  return emitLowered(*scheduled->module, request.sources, machine, stage);
}

/// A GPU without a back end goes to the simulator.
static void addListedLowering(OpPassManager &passes,
                              const TargetInfo &machine) {
  addLayoutPasses(passes, machine);
  addLoweringPasses(passes, machine,
                    machine.kind == TargetInfo::Kind::Portable);
}

/// The names of the passes that a program goes through, in order.
static llvm::SetVector<StringRef> passNames(const TargetInfo &machine,
                                            bool isLowering) {
  OpPassManager passes;
  costmodel::Chooser chooser(machine);
  if (isLowering)
    addListedLowering(passes, machine);
  else
    addSchedulePasses(passes, chooser);
  llvm::SetVector<StringRef> names;
  for (const Pass &pass : passes.getPasses())
    names.insert(pass.getArgument());
  return names;
}

llvm::Expected<std::string>
pipeline::emitAfter(const frontend::Request &request, const TargetInfo &machine,
                    const std::string &pass) {
  llvm::SetVector<StringRef> early = passNames(machine, /*isLowering=*/false),
                             late = passNames(machine, /*isLowering=*/true);
  bool isLate = pass == "all" || late.contains(pass);
  if (!isLate && !early.contains(pass))
    return llvm::createStringError("error: no pass '" + pass + "' runs for " +
                                   machine.name() + "; the passes are " +
                                   llvm::join(early, ", ") + ", " +
                                   llvm::join(late, ", ") + "\n");

  std::string text;
  auto print = [&](StringRef name, Operation *module) {
    // Each is a chunk for `phasec-opt --split-input-file`.
    if (pass == "all" || pass == name)
      text += (text.empty() ? "// After " : "// -----\n// After ") +
              name.str() + "\n" + printModule(module);
  };
  llvm::Expected<Scheduled> scheduled =
      Scheduled::create(request, machine, print);
  if (!scheduled)
    return scheduled.takeError();
  auto addLowering = [&](OpPassManager &passes) {
    addListedLowering(passes, machine);
  };
  if (isLate)
    if (llvm::Error error =
            runPasses(*scheduled->module, request.sources, addLowering, print))
      return error;
  return text;
}
