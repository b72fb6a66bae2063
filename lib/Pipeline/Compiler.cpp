// From source to a plan and its kernels.

#include "phasec/Pipeline/Compiler.h"

#include "phasec/Conversion/Passes.h"
#include "phasec/Frontend/Lower.h"
#include "phasec/Pipeline/Passes.h"
#include "phasec/Schedule/ExportPlan.h"
#include "phasec/Target/CodeGen.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/ScopedPrinter.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::pipeline;

Compiled::Compiled() = default;
Compiled::Compiled(Compiled &&) noexcept = default;
Compiled::~Compiled() = default;

/// Runs the front end and the passes that `add` adds, and then calls `use`.
template <typename Use>
static auto withModule(const frontend::Request &request,
                       function_ref<void(OpPassManager &)> add, Use use)
    -> decltype(use(ModuleOp())) {
  DialectRegistry registry;
  registerDialects(registry);
  registerBuiltinDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
  registerNVVMDialectTranslation(registry);
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  auto module = frontend::lower(request, context);
  if (!module)
    return module.takeError();
  if (llvm::Error error = runPasses(**module, request.sources, add))
    return error;
  return use(**module);
}

llvm::Error pipeline::check(const frontend::Request &request) {
  auto signatures = frontend::listSignatures(request.sources);
  if (!signatures)
    return signatures.takeError();
  frontend::Request all = request;
  all.entries.clear();
  for (const frontend::Signature &signature : *signatures)
    all.entries.push_back({signature.name});
  return withModule(all, addReferencePasses, [](ModuleOp) -> llvm::Error {
    return llvm::Error::success();
  });
}

static llvm::Expected<Compiled> lower(ModuleOp module,
                                      const frontend::Sources &sources,
                                      target::Machine machine) {
  Compiled compiled;
  compiled.plan = schedule::exportPlan(module);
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
  compiled.context = std::make_unique<llvm::LLVMContext>();
  compiled.module =
      translateModuleToLLVMIR(module, *compiled.context, "phasec");
  if (!compiled.module)
    return llvm::createStringError("error: translation to LLVM IR failed\n");
  return compiled;
}

llvm::Expected<Compiled> pipeline::compile(const frontend::Request &request,
                                           target::Machine machine) {
  return withModule(
      request,
      [&](OpPassManager &passes) { addSchedulePasses(passes, machine); },
      [&](ModuleOp module) { return lower(module, request.sources, machine); });
}

llvm::Expected<std::string> pipeline::emit(const frontend::Request &request,
                                           target::Machine machine,
                                           Stage stage) {
  if (stage == Stage::Phase || stage == Stage::Tile)
    return withModule(
        request,
        [&](OpPassManager &passes) {
          if (stage == Stage::Tile)
            addSchedulePasses(passes, machine);
        },
        [](ModuleOp module) -> llvm::Expected<std::string> {
          std::string text;
          llvm::raw_string_ostream(text) << module << '\n';
          return text;
        });

  llvm::Expected<Compiled> compiled = compile(request, machine);
  if (!compiled)
    return compiled.takeError();
  if (llvm::Error error = target::optimize(*compiled->module, machine))
    return error;
  if (stage == Stage::Ptx)
    return target::emitPtx(*compiled->module, machine);
  return llvm::to_string(*compiled->module);
}
