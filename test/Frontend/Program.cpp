// Compiles Phase source and runs it in the interpreter.

#include "Program.h"

#include "phasec/Dialect/Phase/Ops.h"
#include "phasec/Frontend/Lower.h"

#include "mlir/IR/Verifier.h"

#include <cmath>

using namespace phasec;
using namespace phasec::test;

frontend::Request test::callOf(std::string source) {
  return {.sources = {{"test.phase", std::move(source)}}, .entries = {{"f"}}};
}

frontend::Request test::stepOf(std::string source) {
  return {.sources = {{"test.phase", std::move(source)}},
          .entries = {{"fit", frontend::Entry::Kind::Step}}};
}

std::string test::errorsOf(const frontend::Request &request) {
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  auto module = frontend::lower(request, context);
  if (!module)
    return toString(module.takeError());
  EXPECT_TRUE(succeeded(verify(**module))) << request.sources.main.text;
  return "";
}

static void check(llvm::Error error) {
  if (error)
    throw std::runtime_error(toString(std::move(error)));
}

Program::Program(const frontend::Request &request) {
  check(frontend::lower(request, context).moveInto(module));
  if (failed(verify(*module)))
    throw std::runtime_error("invalid IR for " + request.sources.main.text);
  machine.emplace(*module, interpreter::Options{.ignoreBackward = true});
  run(frontend::initProgram);
}

Numbers &Program::operator[](llvm::StringRef tensor) {
  llvm::Expected<Numbers &> found = machine->tensor(tensor);
  check(found.takeError());
  return *found;
}

void Program::run(llvm::StringRef program, int64_t items) {
  check(machine->run(program, items));
}

std::vector<std::string> Program::savedTensors() {
  std::vector<std::string> names;
  for (auto tensor : module->getOps<phase::TensorOp>())
    if (tensor.getRole() <= phase::Role::State &&
        !tensor.getSymName().starts_with("training."))
      names.push_back(tensor.getSymName().str());
  return names;
}

Numbers test::evaluate(const std::string &body, const Numbers &inputs,
                       const std::string &declarations) {
  Program program(
      callOf(declarations + "\nkernel f(x: f32) {\n" + body + "\n}"));
  program["f.x"] = inputs;
  program.run("f", inputs.size());
  return program["f.result"];
}

testing::AssertionResult test::near(const Numbers &actual,
                                    const Numbers &expected, double tolerance) {
  if (llvm::equal(actual, expected, [&](double a, double b) {
        return a == b || std::abs(a - b) <= tolerance * (1 + std::abs(b));
      }))
    return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << testing::PrintToString(actual) << " is not "
         << testing::PrintToString(expected);
}
