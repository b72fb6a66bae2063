// Finds the entries that a request asks for, and makes a program of each.

#include "Elaborate/Assemble/Entries.h"

#include "Elaborate/Assemble/Interfaces.h"
#include "Elaborate/Assemble/Training.h"
#include "Elaborate/Build/BatchMeans.h"
#include "Elaborate/Build/Converter.h"
#include "Elaborate/Build/KernelBuilder.h"
#include "Elaborate/Build/Sweeps.h"
#include "Elaborate/Evaluate/Expressions.h"
#include "Elaborate/Evaluate/Modules.h"

using namespace phasec;
using namespace phasec::frontend;

std::optional<Closure> Entries::findEntry(const Entry &entry) {
  using Kind = ast::Function::Kind;
  bool needsTrain = entry.kind != Entry::Kind::Call;
  SmallVector<StringRef> names;
  for (const ast::Stmt &stmt : modules.mainModule->syntax.statements) {
    const auto *function = std::get_if<ast::Function>(&stmt.node);
    if (!function || stmt.isBroken || function->kind == Kind::Plain ||
        (needsTrain && function->kind != Kind::Train))
      continue;
    if (function->name.text == entry.name)
      return Closure{function, modules.mainModule->scope};
    names.push_back(function->name.text);
  }
  std::string hint = suggest(entry.name, names);
  if (hint.empty() && !names.empty())
    hint = "; the file has " + listNames(names);
  reporter.error(Diag::UnknownEntry,
                 Twine("there is no ") +
                     (needsTrain ? "train block" : "kernel") + " '" +
                     entry.name + "'" + hint);
  return std::nullopt;
}

Value Entries::findFeed(const Entry &entry) {
  if (entry.feed.empty())
    return None();
  auto [moduleName, name] = StringRef(entry.feed).split('.');
  return expressions.member(
      modules.loadModule(moduleName, /*fromLibrary=*/true), name);
}

void Entries::emitCall(const Entry &entry, Closure function,
                       const Value &feed) {
  bool trains = function.function->kind == ast::Function::Kind::Train;
  SaveAndRestore serving(mode.readsServed,
                         request.host ? !request.host->training : !trains);
  Interface interface{entry.name};
  phase::KernelOp kernel =
      kernelBuilder.emitKernel(entry.name, [&](const Numeric &item) {
        interface.item = item;
        SaveAndRestore inBatch(batchMeans.batch);
        if (trains && entry.items > 0)
          batchMeans.batch = {item, entry.items, /*isFixed=*/true};
        Value type;
        Value result = interfaces.callEntry(function, feed, interface, &type);
        if (!trains)
          return interfaces.writeResult(interface, "", result, type);
        if (MaybeNumeric loss =
                converter.numeric(trainer.splitResult(result).loss)) {
          interfaces.writeResult(interface, "loss", *loss, None());
          mlir::Value value = builder.toIr(*loss);
          if (!request.host)
            builder.emit<phase::BackwardOp>(value,
                                            builder.toIr(Numeric::real(1)));
        }
      });
  kernelBuilder.emitProgram(entry.name, kernel, interface.inputs,
                            interface.outputs);
}

void Entries::emitEntries() {
  SmallVector<std::pair<const Entry *, Closure>> found;
  for (const Entry &entry : request.entries) {
    if (llvm::any_of(
            found, [&](auto &each) { return each.first->name == entry.name; }))
      reporter.error(Diag::Duplicate,
                     "'" + entry.name + "' is asked for twice");
    else if (std::optional<Closure> function = findEntry(entry))
      found.emplace_back(&entry, *function);
  }
  auto trainingOf = [&](Closure closure) -> const TrainBlock * {
    auto match = llvm::find_if(trainer.trainings, [&](const TrainBlock &each) {
      return each.function == closure.function;
    });
    return match == trainer.trainings.end() ? nullptr : &*match;
  };
  if (llvm::any_of(llvm::make_second_range(found), trainingOf))
    trainer.createGradients();

  // Updates are checked along with a train block, even where none will run.
  auto checkUpdates = [&](const TrainBlock *training) {
    for (phase::KernelOp kernel : trainer.emitUpdates(training)) {
      kernelBuilder.checkKernel(kernel);
      kernelBuilder.discard(kernel);
    }
  };
  for (auto [entry, function] : found) {
    if (budget.isExhausted)
      return;
    SaveAndRestore fresh(calls.frame,
                         calls.resume(calls.outermost(), entry->name));
    SaveAndRestore at(calls.here, function.function->name.loc);
    sweeps.restartNumbering();
    const TrainBlock *training = trainingOf(function);
    if (entry->kind == Entry::Kind::Step) {
      trainer.emitStep(*entry, function, findFeed(*entry), *training);
      continue;
    }
    if (entry->kind == Entry::Kind::Updates) {
      kernelBuilder.emitProgram(entry->name, trainer.emitUpdates(training));
      continue;
    }
    emitCall(*entry, function, findFeed(*entry));
    if (training)
      checkUpdates(training);
  }
  sweeps.restartNumbering();
  if (request.host && request.host->updates)
    kernelBuilder.emitProgram("@update", trainer.emitUpdates(nullptr));
  else if (trainer.trainings.empty())
    checkUpdates(nullptr);
}
