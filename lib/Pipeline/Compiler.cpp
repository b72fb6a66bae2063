// From source to a plan and its kernels.

#include "phasec/Pipeline/Compiler.h"

#include "Messages.h"
#include "SourceLines.h"
#include "phasec/Conversion/Passes.h"
#include "phasec/Frontend/Lower.h"
#include "phasec/Pipeline/Passes.h"
#include "phasec/Pipeline/Scheduled.h"
#include "phasec/Schedule/ExportPlan.h"
#include "phasec/Target/CodeGen.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/ScopedPrinter.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::pipeline;

Compiled::Compiled() = default;
Compiled::Compiled(Compiled &&) noexcept = default;
Compiled::~Compiled() = default;

llvm::Error pipeline::check(const frontend::Request &request) {
  auto signatures = frontend::listSignatures(request.sources);
  if (!signatures)
    return signatures.takeError();
  frontend::Request all = request;
  all.entries.clear();
  for (const frontend::Signature &signature : *signatures)
    all.entries.push_back({signature.name});
  std::unique_ptr<MLIRContext> context = createContext();
  auto module = frontend::lower(all, *context);
  if (!module)
    return module.takeError();
  return runPasses(**module, all.sources, addReferencePasses);
}

llvm::Expected<Compiled>
pipeline::lowerKernels(ModuleOp module, const frontend::Sources &sources,
                       const TargetInfo &machine) {
  Compiled compiled;
  compiled.plan = schedule::exportPlan(module);
  compiled.plan.messages = exportMessages(module, sources);
  if (llvm::Error error =
          runPasses(module, sources, [&](OpPassManager &passes) {
            addLoweringPasses(passes, machine);
          }))
    return error;

  for (auto [kernel, function] : llvm::zip_equal(
           compiled.plan.kernels, module.getOps<LLVM::LLVMFuncOp>())) {
    kernel.symbol = function.getName();
    kernel.localBytes =
        function->getAttrOfType<IntegerAttr>(conversion::localBytesAttribute)
            .getInt();
    if (auto threads = function->getAttrOfType<DenseI32ArrayAttr>(
            NVVM::NVVMDialect::getMaxntidAttrName()))
      kernel.threads = threads[0];
  }
  if (machine.isGpu())
    attachLines(module, sources);
  compiled.context = std::make_unique<llvm::LLVMContext>();
  compiled.module =
      translateModuleToLLVMIR(module, *compiled.context, "phasec");
  if (!compiled.module)
    return llvm::createStringError("error: translation to LLVM IR failed\n");
  return compiled;
}

llvm::Expected<Compiled> pipeline::compile(const frontend::Request &request,
                                           const TargetInfo &machine) {
  llvm::Expected<Scheduled> scheduled = Scheduled::create(request, machine);
  if (!scheduled)
    return scheduled.takeError();
  return lowerKernels(*scheduled->module, request.sources, machine);
}

static std::string printModule(ModuleOp module) {
  std::string text;
  llvm::raw_string_ostream(text) << module << '\n';
  return text;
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
  if (stage == Stage::Tile) {
    llvm::Expected<Scheduled> scheduled = Scheduled::create(request, machine);
    if (!scheduled)
      return scheduled.takeError();
    return printModule(*scheduled->module);
  }

  llvm::Expected<Compiled> compiled = compile(request, machine);
  if (!compiled)
    return compiled.takeError();
  if (llvm::Error error = target::optimize(*compiled->module, machine))
    return error;
  if (stage == Stage::Ptx)
    return target::emitPtx(*compiled->module, machine);
  return llvm::to_string(*compiled->module);
}
