// Checks a program's derivatives, in the f64 interpreter.

#include "phasec/Verify/Gradients.h"

#include "RuleProbes.h"
#include "phasec/Autodiff/Passes.h"
#include "phasec/Dialect/Phase/Ops.h"
#include "phasec/Frontend/Findings.h"
#include "phasec/Interpreter/Interpreter.h"
#include "phasec/Pipeline/Passes.h"
#include "phasec/Pipeline/WholeProgram.h"

#include "llvm/Support/FormatVariadic.h"

#include <cmath>
#include <numeric>
#include <random>

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;
using namespace phasec::pipeline;
using namespace phasec::verify;
using interpreter::Interpreter;
using interpreter::Tensor;
using llvm::Error;

namespace {

class Checker {
public:
  Checker(const frontend::Sources &sources, int64_t items, uint32_t seed)
      : sources(sources), items(items), random(seed) {}

  /// Both change the module.
  Error checkRules(ModuleOp module);
  Error checkLosses(ModuleOp module);

  GradientSummary summary;

private:
  double uniform() { return std::ldexp(random() >> 11, -53); }
  Error fill(Interpreter &machine, ModuleOp module);
  Error checkLoss(Interpreter &machine, ProgramOp program, TensorOp param,
                  const Tensor &gradient);
  void report(Location place, const std::string &message) {
    // A function's mistake shows once, however often it is called.
    frontend::Finding fault = frontend::findingAt(
        sources, place, frontend::Severity::Error, "", message);
    if (!llvm::is_contained(
            llvm::map_range(faults, std::mem_fn(&frontend::Finding::place)),
            fault.place))
      faults.push_back(std::move(fault));
  }
  Error takeFaults() {
    return faults.empty() ? Error::success() : frontend::toError(faults);
  }

  const frontend::Sources &sources;
  int64_t items;
  std::mt19937_64 random;
  frontend::Findings faults;
};

} // namespace

static auto entriesOf(ModuleOp module) {
  return llvm::make_filter_range(module.getOps<ProgramOp>(), [](ProgramOp op) {
    return op.getName() != frontend::initProgram;
  });
}

/// Draws the inputs. Params move a little, since a first value of zero would
/// hide terms and sit on kinks.
Error Checker::fill(Interpreter &machine, ModuleOp module) {
  if (Error error = machine.run(frontend::initProgram))
    return error;
  for (TensorOp tensor : module.getOps<TensorOp>()) {
    Role role = tensor.getRole();
    if (role != Role::Param && role != Role::Extern && role != Role::Argument)
      continue;
    llvm::Expected<Tensor &> values = machine.tensor(tensor.getSymName());
    if (!values)
      return values.takeError();
    if (role == Role::Argument)
      values->resize(items * sizeOf(rowType(tensor.getType())));
    Type element = tensor.getType().getElementType();
    for (double &value : *values)
      value += role == Role::Param ? 0.02 * uniform() - 0.01
               : isFloat(element)  ? uniform()
                                   : random() % (element.isInteger(1) ? 2 : 16);
  }
  return Error::success();
}

Error Checker::checkRules(ModuleOp module) {
  std::vector<Probe> probes = addProbes(module);
  if (Error error = runPasses(module, sources, [](OpPassManager &passes) {
        passes.addPass(autodiff::createExpandDerivatives());
      }))
    return error;
  Interpreter machine(module, {.ignoreBackward = true});
  if (Error error = fill(machine, module))
    return error;
  for (ProgramOp program : entriesOf(module))
    if (Error error = machine.run(program.getName(), items))
      return error;
  for (Probe &probe : probes) {
    const Tensor &found = cantFail(machine.tensor(probe.tensor.getSymName()));
    size_t size = found.size() / Probe::NumRows;
    auto row = [&](Probe::Row which) {
      return ArrayRef(found).slice(which * size, size);
    };
    summary.rules +=
        row(Probe::Ran)[0] != 0 && !probe.result && !probe.isSecond;
    size_t at = llvm::find(row(Probe::Wrong), 1) - row(Probe::Wrong).begin();
    if (at < size)
      report(
          probe.rule,
          llvm::formatv("{0} is wrong in argument {1}: it gives {2:e3} where "
                        "finite differences give {3:e3}{4}",
                        probe.isSecond ? "the derivative of this rule"
                                       : "this derivative rule",
                        probe.argument + 1, row(Probe::Claimed)[at],
                        row(Probe::Measured)[at],
                        size > 1 ? ", in element " + std::to_string(at) : ""));
  }
  return takeFaults();
}

/// Compares along one random direction. A step may cross a jump or drown in
/// rounding, so several are tried.
Error Checker::checkLoss(Interpreter &machine, ProgramOp program,
                         TensorOp param, const Tensor &gradient) {
  Tensor &values = cantFail(machine.tensor(param.getSymName()));
  const Tensor &losses = cantFail(machine.tensor(
      cast<FlatSymbolRefAttr>(program.getOutputs()[0]).getValue()));
  Tensor start = values, direction(values.size());
  for (double &element : direction)
    element = 2 * uniform() - 1;
  double claimed = std::inner_product(gradient.begin(), gradient.end(),
                                      direction.begin(), 0.0);
  double measured = 0;
  ++summary.params;
  for (double step : {1e-7, 1e-9, 1e-5}) {
    double size = measured = 0;
    for (double side : {step, -step}) {
      for (auto [value, from, way] : llvm::zip(values, start, direction))
        value = from + side * way;
      if (Error error = machine.run(program.getName(), items))
        return error;
      for (double loss : losses) {
        measured += loss / (2 * side);
        size += std::abs(loss);
      }
    }
    llvm::copy(start, values.begin());
    if (std::abs(claimed - measured) <=
        slopeTolerance * std::abs(measured) + 1e-8 * size)
      return Error::success();
  }
  report(param.getLoc(),
         llvm::formatv("'{0}' has a slope of {1:e3} in '{2}', where finite "
                       "differences give {3:e3}",
                       program.getName(), claimed, param.getSymName(),
                       measured));
  return Error::success();
}

Error Checker::checkLosses(ModuleOp module) {
  // Finite differences see through `detach`, so the gradients must too.
  module.walk([](DetachOp detach) {
    if (!detach->getParentOfType<CustomOp>())
      detach.replaceAllUsesWith(detach.getInput());
  });
  auto trained = llvm::filter_to_vector(entriesOf(module), [&](ProgramOp op) {
    // Before autodiff, only sweeps share a call's program with its kernel.
    auto kernel = module.lookupSymbol<KernelOp>(
        cast<FlatSymbolRefAttr>(op.getKernels().getValue().back()));
    return !kernel.getBody()->getOps<BackwardOp>().empty();
  });
  if (Error error = runPasses(module, sources, addReferencePasses))
    return error;
  Interpreter machine(module);
  if (Error error = fill(machine, module))
    return error;
  auto params =
      llvm::filter_to_vector(module.getOps<TensorOp>(), [](TensorOp tensor) {
        return tensor.getRole() == Role::Param && tensor.getGradient();
      });
  for (ProgramOp program : trained) {
    for (TensorOp param : params) {
      llvm::Expected<Tensor &> gradient = machine.tensor(*param.getGradient());
      if (!gradient)
        return gradient.takeError();
      llvm::fill(*gradient, 0);
    }
    if (Error error = machine.run(program.getName(), items))
      return error;
    auto gradients = llvm::map_to_vector(params, [&](TensorOp param) -> Tensor {
      return cantFail(machine.tensor(*param.getGradient()));
    });
    for (auto [param, gradient] : llvm::zip(params, gradients))
      if (Error error = checkLoss(machine, program, param, gradient))
        return error;
  }
  return takeFaults();
}

llvm::Expected<GradientSummary>
verify::checkGradients(const frontend::Request &request, int64_t items,
                       uint32_t seed) {
  MLIRContext context(MLIRContext::Threading::DISABLED);
  auto module = lowerAll(request, context, items);
  if (!module)
    return module.takeError();
  Checker checker(request.sources, items, seed);
  OwningOpRef<ModuleOp> probed = (*module)->clone();
  if (Error error = checker.checkRules(*probed))
    return error;
  if (Error error = checker.checkLosses(**module))
    return error;
  return checker.summary;
}
