// A kernel as a function.

#include "Function.h"

#include "phasec/Dialect/Phase/Simplify.h"
#include "phasec/Frontend/Findings.h"

using namespace mlir;

namespace phasec::shaders {

static void inlinePrimal(phase::CustomOp custom) {
  Block &primal = custom.getPrimal().front();
  for (auto [argument, input] :
       llvm::zip_equal(primal.getArguments(), custom.getInputs()))
    argument.replaceAllUsesWith(input);
  custom.replaceAllUsesWith(primal.back().getOperands());
  primal.back().erase();
  custom->getBlock()->getOperations().splice(custom->getIterator(),
                                             primal.getOperations());
  custom.erase();
}

/// Removes what serves only derivatives, messages or unwanted results.
static void keepResults(phase::KernelOp kernel, ArrayRef<std::string> wanted) {
  kernel.walk([&](Operation *op) {
    if (auto custom = dyn_cast<phase::CustomOp>(op)) {
      inlinePrimal(custom);
    } else if (auto detach = dyn_cast<phase::DetachOp>(op)) {
      detach.replaceAllUsesWith(detach.getInput());
      detach.erase();
    } else if (auto write = dyn_cast<phase::ScatterOp>(op)) {
      phase::TensorOp tensor = phase::tensorOf(write.getSink());
      if (tensor.getRole() != phase::Role::Result ||
          (!wanted.empty() && !llvm::is_contained(wanted, *tensor.getLabel())))
        write.erase();
    }
  });
  phase::simplify(kernel);
}

static Port portOf(phase::TensorOp tensor, Value value) {
  return {tensor.getLabel()->str(),
          tensor.getIsUnsigned() ? Scalar::Uint
                                 : formatOf(value.getType()).scalar,
          value};
}

/// Has the reads of an argument's tensor take the parts of a value instead.
static Port addArgument(phase::KernelOp kernel, phase::TensorOp tensor) {
  Value argument = kernel.getBody()->addArgument(
      phase::rowType(tensor.getType()), tensor.getLoc());
  kernel.walk([&](phase::GatherOp read) {
    if (read.getTable().getDefiningOp<phase::TableOp>().getTensor() !=
        tensor.getSymName())
      return;
    OpBuilder builder(read);
    Value part = argument;
    if (Type row = phase::rowType(phase::contentsOf(read.getTable()));
        row != part.getType())
      part = phase::ReshapeOp::create(builder, read.getLoc(), row, part);
    for (Value index : read.getIndices().drop_front())
      part = phase::ExtractOp::create(builder, read.getLoc(), part, index);
    read.replaceAllUsesWith(part);
    read.erase();
  });
  return portOf(tensor, argument);
}

llvm::Expected<Function> makeFunction(ModuleOp module,
                                      const frontend::Request &request,
                                      ArrayRef<std::string> wantedResults) {
  const frontend::Entry &entry = request.entries.front();
  SymbolTable symbols(module);
  phase::ProgramOp program = *llvm::find_if(
      module.getOps<phase::ProgramOp>(),
      [&](phase::ProgramOp each) { return each.getName() == entry.name; });
  // Sweeps come first.
  auto kernel = symbols.lookup<phase::KernelOp>(
      cast<FlatSymbolRefAttr>(program.getKernels().getValue().back())
          .getAttr());
  keepResults(kernel, wantedResults);

  std::optional<Location> shared;
  kernel.walk([&](Operation *op) {
    if (!shared && isa<phase::GatherOp, phase::LinearOp>(op) &&
        phase::tensorOf(op->getOperand(0)).getRole() == phase::Role::Scratch)
      shared = op->getLoc();
  });
  if (shared)
    return frontend::toError({frontend::findingAt(
        request.sources, *shared, frontend::Severity::Error, "",
        "this needs a shared table, which is computed before all items, but "
        "a shader computes one item by itself; have an update block keep the "
        "values in a state")});

  Function function{kernel.getBody()};
  for (StringRef name :
       program.getInputs().getAsValueRange<FlatSymbolRefAttr>())
    function.arguments.push_back(
        addArgument(kernel, symbols.lookup<phase::TensorOp>(name)));
  Operation *end = function.body->getTerminator();
  for (auto write :
       llvm::make_early_inc_range(function.body->getOps<phase::ScatterOp>())) {
    function.results.push_back(
        portOf(phase::tensorOf(write.getSink()), write.getValue()));
    end->insertOperands(end->getNumOperands(), write.getValue());
    write.erase();
  }
  if (!kernel.getItem().use_empty() || !entry.feed.empty())
    function.arguments.push_back({"item", Scalar::Int, kernel.getItem()});
  return function;
}

} // namespace phasec::shaders
