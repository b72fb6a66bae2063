// Keeps what it takes to run a pass again, in case that pass is at fault.

#include "Reproducer.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/AsmState.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassInstrumentation.h"
#include "llvm/Support/FileSystem.h"

using namespace mlir;
using namespace phasec::pipeline;

class Reproducer::Observer final : public PassInstrumentation {
public:
  explicit Observer(Reproducer &owner) : owner(owner) {}

  void runBeforePass(Pass *pass, Operation *module) override {
    // Lowered code is too large to copy for each pass, and follows from the
    // last input alone.
    if (owner.input &&
        !cast<ModuleOp>(module).getOps<LLVM::LLVMFuncOp>().empty()) {
      owner.pipeline += ',';
    } else {
      owner.pipeline.clear();
      owner.input = module->clone();
    }
    llvm::raw_string_ostream out(owner.pipeline);
    pass->printAsTextualPipeline(out);
    owner.last = pass->getArgument();
  }

  void runAfterPass(Pass *pass, Operation *module) override {
    owner.isBroken = failed(mlir::verify(module));
    if (owner.isBroken)
      signalPassFailure(pass);
    else if (owner.afterPass)
      owner.afterPass(pass->getArgument(), module);
  }

private:
  Reproducer &owner;
};

Reproducer::Reproducer(PassManager &passes, AfterPass afterPass)
    : afterPass(afterPass) {
  passes.enableVerifier(false);
  passes.addInstrumentation(std::make_unique<Observer>(*this));
}

std::string Reproducer::write() const {
  std::string text =
      "the pass '" + last + "' failed, which is a fault in phasec";
  int descriptor = 0;
  llvm::SmallString<128> path;
  if (!input ||
      llvm::sys::fs::createTemporaryFile("phasec", "mlir", descriptor, path))
    return text;
  AsmState state(*input, OpPrintingFlags().enableDebugInfo());
  state.attachResourcePrinter(
      "mlir_reproducer", [&](Operation *, AsmResourceBuilder &builder) {
        builder.buildString("pipeline", "builtin.module(" + pipeline + ")");
        builder.buildBool("verify_each", true);
      });
  llvm::raw_fd_ostream file(descriptor, /*shouldClose=*/true);
  input.get()->print(file, state);
  file.close();
  if (!file.has_error())
    return text + "; 'phasec-opt --run-reproducer " + path.c_str() +
           "' repeats it";
  file.clear_error();
  std::ignore = llvm::sys::fs::remove(path);
  return text;
}
