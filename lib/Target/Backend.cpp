// LLVM's back ends, set up for a machine.

#include "Backend.h"

#include "Gathers.h"
#include "GroupInputs.h"
#include "Registers.h"

#include "phasec/Target/CodeGen.h"
#include "phasec/Target/Host.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/TargetParser/Host.h"

#include <mutex>

using namespace llvm;

namespace phasec::target {
namespace {

/// Kernels arrive unrolled, at tens of thousands of instructions, so every pass
/// here is close to linear in their size.
std::string passesFor(bool gpu) {
  // ptxas hoists too, and unlike LLVM it knows when registers run out.
  StringRef hoist = gpu ? "" : "loop-mssa(licm),";
  return ("always-inline,globaldce,"
          "function(sroa,early-cse,instcombine<no-verify-fixpoint>,"
          "simplifycfg," +
          hoist + "early-cse<memssa>,instcombine<no-verify-fixpoint>,adce)")
      .str();
}

void registerTargets() {
  static std::once_flag once;
  std::call_once(once, [] {
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    LLVMInitializeAArch64TargetInfo();
    LLVMInitializeAArch64Target();
    LLVMInitializeAArch64TargetMC();
    LLVMInitializeAArch64AsmPrinter();
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
  });
}

/// On a CPU, selection, scheduling and register allocation take time quadratic
/// in a block's length. LLVM would merge plain branches again, so the pieces of
/// a long block are joined by an empty `asm goto`.
void splitLongBlocks(Function &function) {
  constexpr size_t longest = 4096, piece = 512;
  SmallVector<Instruction *> starts;
  for (BasicBlock &block : function) {
    if (block.size() <= longest)
      continue;
    size_t length = 0;
    for (Instruction &instruction : reverse(block)) {
      if (isa<AllocaInst, PHINode>(instruction))
        break;
      if (++length % piece == 0)
        starts.push_back(&instruction);
    }
  }
  auto *type = FunctionType::get(Type::getVoidTy(function.getContext()), false);
  for (Instruction *start : starts) {
    BasicBlock *head = start->getParent(), *tail = head->splitBasicBlock(start);
    head->getTerminator()->eraseFromParent();
    CallBrInst::Create(type, InlineAsm::get(type, "", "", false), tail, {}, {},
                       "", head);
  }
}

/// Without a handler, LLVM prints an error and ends the process.
struct ErrorCollector : DiagnosticHandler {
  explicit ErrorCollector(std::string &errors) : stream(errors) {}

  bool handleDiagnostics(const DiagnosticInfo &diagnostic) override {
    if (diagnostic.getSeverity() == DS_Error) {
      DiagnosticPrinterRawOStream printer(stream << '\n');
      diagnostic.print(printer);
    }
    return true;
  }

  raw_string_ostream stream;
};

} // namespace

Backend::Backend(const TargetInfo &machine, CodeGenOptLevel level,
                 const Platform &platform)
    : machine(machine), gpu(machine.isGpu()) {
  registerTargets();
  Triple triple(gpu ? "nvptx64-nvidia-cuda" : platform.triple.str());
  std::string cpu = gpu ? "sm_" + itostr(machine.ptxArchitecture)
                        : sys::getHostCPUName().str();
  std::string features =
      gpu ? "+ptx" + itostr(machine.ptxVersion) : hostFeatures();
  if (machine.cpuLevel) {
    cpu = triple.isX86() ? machine.name() : "generic";
    features = "";
  }
  // wgmma is in the instructions that sm_90 alone has.
  if (machine.hasWarpgroups)
    cpu += 'a';
  TargetOptions options;
  // The lowering has fused what it wants fused.
  options.AllowFPOpFusion = FPOpFusion::Strict;
  std::string problem;
  const Target *backend = TargetRegistry::lookupTarget(triple, problem);
  assert(backend && "its back end is linked in");
  target.reset(backend->createTargetMachine(triple, cpu, features, options,
                                            Reloc::PIC_, std::nullopt, level));
}

Backend::~Backend() = default;

void Backend::adopt(Module &module) const {
  module.setTargetTriple(target->getTargetTriple());
  module.setDataLayout(target->createDataLayout());
}

Error Backend::optimize(Module &module) {
  adopt(module);
  std::string problems;
  raw_string_ostream stream(problems);
  if (verifyModule(module, &stream))
    return createStringError("internal error: invalid LLVM IR\n" + problems);

  std::string vectorBits = gpu ? "" : itostr(32 * machine.subgroupWidth);
  for (Function &function : module) {
    if (function.isDeclaration())
      continue;
    function.setDoesNotThrow();
    if (function.hasLocalLinkage() &&
        !function.hasFnAttribute(Attribute::NoInline))
      function.addFnAttr(Attribute::AlwaysInline);
    // LLVM's tuning for most CPUs with AVX-512 is to use half of a register.
    if (!gpu) {
      function.addFnAttr("min-legal-vector-width", vectorBits);
      function.addFnAttr("prefer-vector-width", vectorBits);
    }
    // An object holds the code of several levels.
    if (machine.cpuLevel)
      function.addFnAttr("target-cpu", target->getTargetCPU());
  }

  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager components;
  ModuleAnalysisManager modules;
  PassBuilder builder(target.get());
  builder.registerLoopAnalyses(loops);
  builder.registerFunctionAnalyses(functions);
  builder.registerCGSCCAnalyses(components);
  builder.registerModuleAnalyses(modules);
  builder.crossRegisterProxies(loops, functions, components, modules);
  ModulePassManager manager;
  cantFail(builder.parsePassPipeline(manager, passesFor(gpu)));
  manager.run(module, modules);
  return Error::success();
}

Expected<std::string> Backend::emit(Module &module) {
  for (Function &function : module)
    if (gpu) {
      hideGroupInputs(function);
      relaxRegisterLimit(function, machine);
    } else if (!function.isDeclaration()) {
      unmaskLanes(function, target->getTargetTransformInfo(function));
      splitLongBlocks(function);
    }
  SmallString<0> code;
  raw_svector_ostream stream(code);
  legacy::PassManager manager;
  if (target->addPassesToEmitFile(manager, stream, nullptr,
                                  gpu ? CodeGenFileType::AssemblyFile
                                      : CodeGenFileType::ObjectFile))
    return createStringError("LLVM cannot emit code for this machine");

  std::string errors;
  LLVMContext &context = module.getContext();
  std::unique_ptr<DiagnosticHandler> previous = context.getDiagnosticHandler();
  context.setDiagnosticHandler(std::make_unique<ErrorCollector>(errors));
  manager.run(module);
  context.setDiagnosticHandler(std::move(previous));
  if (!errors.empty())
    return createStringError("code generation failed:" + errors);
  return std::string(code);
}

Error optimize(Module &module, const TargetInfo &machine) {
  return Backend(machine).optimize(module);
}

Expected<std::string> emitPtx(Module &module, const TargetInfo &machine) {
  assert(machine.isGpu());
  return Backend(machine).emit(module);
}

Expected<std::string> emitObject(Module &module) {
  return Backend(TargetInfo{}).emit(module);
}

} // namespace phasec::target
