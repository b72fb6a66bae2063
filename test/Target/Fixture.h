// Compiling LLVM IR, written as text, for a device.

#ifndef PHASEC_TEST_TARGET_FIXTURE_H
#define PHASEC_TEST_TARGET_FIXTURE_H

#include "../Runtime/Testing.h"
#include "phasec/Target/Kernels.h"

#include "llvm/AsmParser/Parser.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/SourceMgr.h"

namespace phasec::target {

inline std::unique_ptr<llvm::Module> parse(const std::string &text,
                                           llvm::LLVMContext &context) {
  llvm::SMDiagnostic diagnostic;
  auto module = llvm::parseAssemblyString(text, diagnostic, context);
  if (!module) {
    diagnostic.print("test", llvm::errs());
    std::exit(1);
  }
  return module;
}

/// Each of the plan's kernels is a function of the module.
inline std::vector<runtime::Binary> bitcodeOf(const llvm::Module &module,
                                              const runtime::Plan &plan) {
  std::string bitcode;
  llvm::raw_string_ostream stream(bitcode);
  llvm::WriteBitcodeToFile(module, stream);
  std::vector<runtime::Binary> kernels;
  for (const runtime::Kernel &kernel : plan.kernels)
    kernels.push_back({kernel.symbol, bitcode});
  return kernels;
}

inline runtime::Result<runtime::Instance>
instantiate(const llvm::Module &module, const runtime::Plan &plan,
            runtime::Device &device) {
  auto binaries = compileKernels(bitcodeOf(module, plan), device);
  if (!binaries)
    return runtime::error(toString(binaries.takeError()));
  auto code = loadKernels(*binaries, plan, device);
  if (!code)
    return runtime::error(toString(code.takeError()));
  return runtime::Instance::create(device, plan, std::move(*code));
}

inline runtime::Result<runtime::Instance> instantiate(const std::string &text,
                                                      const runtime::Plan &plan,
                                                      runtime::Device &device) {
  llvm::LLVMContext context;
  return instantiate(*parse(text, context), plan, device);
}

} // namespace phasec::target

#endif // PHASEC_TEST_TARGET_FIXTURE_H
