// Compiles Phase source and runs it in the interpreter.

#ifndef PHASEC_TEST_FRONTEND_PROGRAM_H
#define PHASEC_TEST_FRONTEND_PROGRAM_H

#include "phasec/Frontend/Request.h"
#include "phasec/Interpreter/Interpreter.h"

#include "mlir/IR/OwningOpRef.h"

#include <gtest/gtest.h>

namespace phasec::test {

using Numbers = interpreter::Tensor;

/// A request for the kernel `f`, or for a step of the train block `fit`.
frontend::Request callOf(std::string source);
frontend::Request stepOf(std::string source);

/// The diagnostics, or nothing if the request compiles.
std::string errorsOf(const frontend::Request &request);

/// Its tensors are initialised. It skips backward passes, so gradients are what
/// the test sets them to. It throws if the source has an error.
class Program {
public:
  explicit Program(const frontend::Request &request);

  Numbers &operator[](llvm::StringRef tensor);
  void run(llvm::StringRef program, int64_t items = 0);
  std::vector<std::string> savedTensors();

private:
  mlir::MLIRContext context{mlir::MLIRContext::Threading::DISABLED};
  mlir::OwningOpRef<mlir::ModuleOp> module;
  std::optional<interpreter::Interpreter> machine;
};

/// The results of `kernel f(x: f32) { body }` for each of `inputs`, end to end.
Numbers evaluate(const std::string &body, const Numbers &inputs,
                 const std::string &declarations = "");

testing::AssertionResult near(const Numbers &actual, const Numbers &expected,
                              double tolerance = 1e-6);

} // namespace phasec::test

#endif // PHASEC_TEST_FRONTEND_PROGRAM_H
