// The order of the elaborator's work, its errors and its limits.

#include "Elaborate/Elaborator.h"

#include "Locations.h"

using namespace phasec;
using namespace phasec::frontend;

/// About a second's work. An expression is one step.
static constexpr int64_t stepBudget = 2'000'000;
static constexpr int64_t stepsPerOp = 16;
static constexpr int64_t stepsPerError = 1000;
static constexpr unsigned maxNesting = 4096;

OpenBlock::OpenBlock(Elaborator &elaborator)
    : elaborator(elaborator), block(std::make_unique<mlir::Block>()),
      guard(std::in_place, elaborator.builder) {
  elaborator.builder.setInsertionPointToEnd(block.get());
}

OpenBlock::~OpenBlock() {
  if (block)
    elaborator.discarded.push_back(std::move(block));
}

Numeric OpenBlock::addArgument(Element element, ArrayRef<int64_t> shape) {
  return Numeric::runTime(element,
                          block->addArgument(elaborator.irType(element, shape),
                                             elaborator.location()));
}

std::unique_ptr<mlir::Block> OpenBlock::take() {
  close();
  return std::move(block);
}

Elaborator::Elaborator(const Request &request, mlir::ModuleOp module)
    : request(request), module(module), symbols(module),
      builder(module.getContext()), here{&request.sources.main},
      stepsLeft(stepBudget) {
  frame = &frames.emplace_back();
}

Elaborator::~Elaborator() {
  for (const std::unique_ptr<mlir::Block> &block : discarded) {
    block->dropAllReferences();
    block->dropAllDefinedValueUses();
  }
}

void Elaborator::run() {
  loadModule("prelude", /*fromLibrary=*/true);
  mainModule = &parseModule("", request.sources.main);
  for (const Entry &entry : request.entries)
    if (!entry.feed.empty())
      loadModule(StringRef(entry.feed).split('.').first, /*fromLibrary=*/true);
  if (!diagnostics.empty())
    return;
  for (const auto &[name, text] : request.constants)
    applyOverride(name, text);
  if (!diagnostics.empty())
    return;

  for (Module &loaded : modules)
    evaluateModule(loaded);

  // Every compilation has the optimizers' states, so that any of them can load
  // a model that another has trained.
  for (const ast::Stmt &stmt : mainModule->syntax.statements)
    if (const auto *function = std::get_if<ast::Function>(&stmt.node))
      if (function->kind == ast::Function::Kind::Train && !request.host)
        prepareTraining({function, mainModule->scope});
  createTensorOps();

  if (!request.host || (request.entries.empty() && !request.host->updates)) {
    std::vector<phase::KernelOp> initializers;
    for (Tensor &tensor : tensors)
      if (!tensor.op || !request.loaded.contains(tensor.op.getSymName().str()))
        if (std::optional<phase::KernelOp> kernel = emitInitializer(tensor))
          initializers.push_back(*kernel);
    emitProgram(initProgram, initializers);
  }
  emitEntries();
  if (diagnostics.empty())
    tidyKernels();
}

Poison Elaborator::error(Diag kind, const Twine &message) {
  if (isHalted())
    return {};
  Trace trace{here};
  for (Frame *call = frame; call->caller; call = call->caller)
    trace.push_back(call->callSite);
  diagnostics.push_back({kind, std::move(trace), message.str()});
  isAbandoned = foldingUntil.has_value();
  stepsLeft -= stepsPerError;
  return {};
}

Poison Elaborator::errorAt(SourceLoc loc, Diag kind, const Twine &message) {
  SaveAndRestore at(here, loc);
  return error(kind, message);
}

bool Elaborator::refuse(Diag kind, const Twine &message) {
  if (!isFirstEdition())
    error(kind, message);
  return !isFirstEdition();
}

Poison Elaborator::mismatch(const Twine &expected, const Value &found) {
  if (!found)
    return {};
  return error(Diag::TypeMismatch,
               "expected " + expected + ", found " + describe(found));
}

bool Elaborator::spend(int64_t steps) {
  stepsLeft -= steps;
  if (foldingUntil) {
    hasRunOutOfSteps |= !isAbandoned && stepsLeft < *foldingUntil;
    isAbandoned |= hasRunOutOfSteps;
  } else if (stepsLeft < 0 && !isExhausted) {
    if (diagnostics.empty())
      error(Diag::Runaway,
            "compiling this takes too many steps; a loop or a recursion that "
            "runs at compile time may never end");
    isExhausted = true;
  }
  return !isHalted();
}

bool Elaborator::mayNest() {
  if (nesting > maxNesting) {
    error(Diag::TooDeep,
          "calls, expressions and branches are nested more than " +
              Twine(maxNesting) + " levels deep here");
    isExhausted = !foldingUntil;
  }
  return spend(1);
}

static mlir::Location within(Frame &frame, SourceLoc loc,
                             mlir::MLIRContext &context) {
  mlir::Location place = toLocation(loc, context);
  if (!frame.caller)
    return place;
  if (!frame.location)
    frame.location = within(*frame.caller, frame.callSite, context);
  return mlir::CallSiteLoc::get(place, frame.location);
}

mlir::Location Elaborator::location() {
  return within(*frame, here, *builder.getContext());
}

mlir::Location Elaborator::locationForNewOp() {
  isAbandoned |= foldingUntil.has_value();
  stepsLeft -= stepsPerOp;
  return location();
}
