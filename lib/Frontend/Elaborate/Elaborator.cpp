// Joins the elaborator's parts, and puts their work in order.

#include "Elaborate/Elaborator.h"

#include "Elaborate/Assemble/Entries.h"
#include "Elaborate/Assemble/Hazards.h"
#include "Elaborate/Assemble/Interfaces.h"
#include "Elaborate/Assemble/Optimizers.h"
#include "Elaborate/Assemble/Training.h"
#include "Elaborate/Assemble/Updates.h"
#include "Elaborate/Build/Arithmetic.h"
#include "Elaborate/Build/ArrayOps.h"
#include "Elaborate/Build/Axes.h"
#include "Elaborate/Build/BatchMeans.h"
#include "Elaborate/Build/Branches.h"
#include "Elaborate/Build/Caller.h"
#include "Elaborate/Build/Converter.h"
#include "Elaborate/Build/CustomRules.h"
#include "Elaborate/Build/Derivatives.h"
#include "Elaborate/Build/IntegerChecks.h"
#include "Elaborate/Build/KernelBuilder.h"
#include "Elaborate/Build/Lapses.h"
#include "Elaborate/Build/Maps.h"
#include "Elaborate/Build/Messages.h"
#include "Elaborate/Build/Parameters.h"
#include "Elaborate/Build/Products.h"
#include "Elaborate/Build/Reductions.h"
#include "Elaborate/Build/Scans.h"
#include "Elaborate/Build/SharedMatrices.h"
#include "Elaborate/Build/Sweeps.h"
#include "Elaborate/Build/TensorOps.h"
#include "Elaborate/Build/TypeOps.h"
#include "Elaborate/Evaluate/Assignments.h"
#include "Elaborate/Evaluate/Builtins.h"
#include "Elaborate/Evaluate/Comprehensions.h"
#include "Elaborate/Evaluate/Constructors.h"
#include "Elaborate/Evaluate/Cursors.h"
#include "Elaborate/Evaluate/Expressions.h"
#include "Elaborate/Evaluate/Fields.h"
#include "Elaborate/Evaluate/Generators.h"
#include "Elaborate/Evaluate/Inliner.h"
#include "Elaborate/Evaluate/Loops.h"
#include "Elaborate/Evaluate/Modules.h"
#include "Elaborate/Evaluate/Statements.h"

#include "llvm/Support/thread.h"

using namespace phasec;
using namespace phasec::frontend;

/// The elaborator recurses as deeply as the program does. On a stack of its
/// own, its limits hold whatever thread calls it.
static constexpr unsigned stackBytes = 128 << 20;

namespace {

struct Elaborator final : Caller {
  explicit Elaborator(Context &context) : context(context) {}

  Value callWith(const Value &callee, ArrayRef<Value> values) override {
    return inliner.callWith(callee, values);
  }
  Value libraryMember(StringRef module, StringRef name) override {
    return modules.libraryMember(module, name);
  }

  void run();

  Context &context;

  Converter converter{context,
                      {arithmetic, arrayOps, integerChecks, tensorOps}};
  IntegerChecks integerChecks{context, {}};
  Arithmetic arithmetic{
      context,
      {axes, branches, *this, converter, integerChecks, lapses, products}};
  ArrayOps arrayOps{context, {converter, integerChecks, lapses, tensorOps}};
  Maps maps{context, {arrayOps, converter, integerChecks, tensorOps}};
  Axes axes{context, {arrayOps, converter, maps}};
  Products products{
      context,
      {arithmetic, axes, *this, maps, reductions, sharedMatrices, tensorOps}};
  TypeOps typeOps{context, {arrayOps, converter}};
  TensorOps tensorOps{
      context,
      {arithmetic, arrayOps, *this, converter, sharedMatrices, typeOps}};
  Branches branches{
      context, {arithmetic, arrayOps, converter, integerChecks, tensorOps}};
  Scans scans{context,
              {arrayOps, branches, converter, integerChecks, tensorOps}};
  Reductions reductions{context,
                        {arithmetic, arrayOps, axes, branches, converter,
                         integerChecks, maps, scans, sharedMatrices,
                         tensorOps}};
  Derivatives derivatives{
      context, {arrayOps, *this, converter, parameters, tensorOps, typeOps}};
  Parameters parameters{context, {arrayOps, converter, typeOps}};
  CustomRules customRules{context, {*this, converter, tensorOps, typeOps}};
  Messages messages{
      context, {arithmetic, arrayOps, branches, converter, tensorOps, typeOps}};
  Lapses lapses{context, {arithmetic, converter, messages, reductions}};
  SharedMatrices sharedMatrices{context, {arrayOps, *this, converter}};
  Sweeps sweeps{context,
                {arithmetic, arrayOps, *this, converter, integerChecks,
                 kernelBuilder, lapses, tensorOps, typeOps}};
  BatchMeans batchMeans{context,
                        {arrayOps, *this, converter, sweeps, tensorOps}};
  KernelBuilder kernelBuilder{context, {converter, lapses}};

  Modules modules{context, {builtins, expressions, fields}};
  Expressions expressions{context,
                          {arithmetic, arrayOps, axes, branches, comprehensions,
                           converter, inliner, integerChecks, modules, executor,
                           tensorOps, typeOps}};
  Inliner inliner{context,
                  {builtins, comprehensions, constructors, expressions, fields,
                   integerChecks, executor, typeOps}};
  Constructors constructors{context,
                            {arrayOps, converter, expressions, inliner,
                             integerChecks, modules, typeOps}};
  Builtins builtins{context,
                    {arithmetic, arrayOps, axes, batchMeans, converter, cursors,
                     customRules, derivatives, integerChecks, messages,
                     parameters, reductions, sweeps, typeOps}};
  Statements executor{context,
                      {arithmetic, arrayOps, assignments, branches, converter,
                       expressions, inliner, loops, scans, tensorOps, typeOps}};
  Assignments assignments{
      context,
      {arithmetic, arrayOps, axes, converter, expressions, tensorOps, typeOps}};
  Cursors cursors{context,
                  {arithmetic, arrayOps, converter, expressions, generators,
                   integerChecks, lapses, scans}};
  Loops loops{context,
              {arithmetic, branches, cursors, expressions, integerChecks,
               kernelBuilder, lapses, scans, sharedMatrices, executor}};
  Generators generators{
      context,
      {arithmetic, converter, cursors, inliner, loops, scans, executor}};
  Comprehensions comprehensions{context,
                                {arithmetic, arrayOps, converter, cursors,
                                 expressions, inliner, loops, maps, reductions,
                                 scans}};
  Fields fields{context,
                {constructors, converter, expressions, inliner, modules,
                 executor, tensorOps}};

  Hazards hazards{context, {kernelBuilder, sweeps, tensorOps}};
  Updates updater{context,
                  {arithmetic, cursors, expressions, hazards, inliner,
                   kernelBuilder, modules, sweeps, tensorOps}};
  Interfaces interfaces{
      context, {arrayOps, converter, expressions, inliner, tensorOps, typeOps}};
  Optimizers optimization{context,
                          {arrayOps, expressions, fields, modules, tensorOps}};
  Training trainer{context,
                   {batchMeans, converter, expressions, fields, inliner,
                    interfaces, kernelBuilder, modules, optimization, tensorOps,
                    typeOps, updater}};
  Entries entries{context,
                  {batchMeans, converter, expressions, interfaces,
                   kernelBuilder, modules, sweeps, trainer}};
};

} // namespace

void Elaborator::run() {
  const Request &request = context.request;
  const Diagnostics &diagnostics = context.reporter.diagnostics;
  modules.loadProgram();
  if (!diagnostics.empty() && !context.observer)
    return;
  modules.evaluateProgram();

  // Every compilation has the optimizers' states, so that any of them can load
  // a model that another has trained.
  Module &main = *modules.mainModule;
  for (const ast::Stmt &stmt : main.syntax.statements)
    if (const auto *function = std::get_if<ast::Function>(&stmt.node))
      if (function->kind == ast::Function::Kind::Train && !request.host &&
          !stmt.isBroken)
        trainer.prepareTraining({function, main.scope});
  tensorOps.createTensorOps();

  if (!request.host || (request.entries.empty() && !request.host->updates))
    updater.emitInitializers();
  entries.emitEntries();
  if (diagnostics.empty())
    kernelBuilder.tidyKernels();
}

Findings frontend::elaborate(const Request &request, mlir::ModuleOp module,
                             Observer *observer) {
  Context context(request, module, observer);
  Elaborator elaborator(context);
  llvm::thread(std::optional(stackBytes), [&] { elaborator.run(); }).join();
  return toFindings(context.reporter.diagnostics);
}
