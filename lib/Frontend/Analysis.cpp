// Elaborates a program under an observer, and indexes its names.

#include "phasec/Frontend/Analysis.h"

#include "Elaborate/Context/Observer.h"
#include "Elaborate/Elaborator.h"
#include "phasec/Syntax/Parse.h"

using namespace phasec;
using namespace phasec::frontend;

static Request withAllEntries(Request request) {
  Diagnostics ignored;
  ast::File file = parseFile(request.sources.main, ignored);
  request.entries.clear();
  for (const ast::Stmt &stmt : file.statements) {
    const auto *function = std::get_if<ast::Function>(&stmt.node);
    if (function && !stmt.isBroken &&
        function->kind != ast::Function::Kind::Plain &&
        llvm::none_of(request.entries, [&](const Entry &each) {
          return each.name == function->name.text;
        }))
      request.entries.push_back(
          {.name = function->name.text.str(), .items = 1});
  }
  return request;
}

static Findings observe(const Request &request, Observations &observations) {
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  context.loadDialect<phase::PhaseDialect>();
  mlir::OwningOpRef<mlir::ModuleOp> module =
      mlir::ModuleOp::create(mlir::UnknownLoc::get(&context));
  Observer observer(request.sources, observations);
  return elaborate(request, *module, &observer);
}

Analysis::Analysis(Request given)
    : request(withAllEntries(std::move(given))),
      findings(observe(request, observations)),
      index(request.sources, observations) {
  llvm::append_range(findings, warnOfUnknownNames(index, findings));
}

Findings frontend::warnOfUnknownNames(const Index &index,
                                      const Findings &errors) {
  Findings warnings = toFindings(index.unknown, Severity::Warning);
  llvm::erase_if(warnings, [&](const Finding &warning) {
    return llvm::any_of(errors, [&](const Finding &error) {
      return error.place == warning.place;
    });
  });
  return warnings;
}
