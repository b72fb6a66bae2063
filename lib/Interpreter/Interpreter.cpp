// Holds the tensors, and runs programs a kernel at a time.

#include "phasec/Interpreter/Interpreter.h"

#include "Decoder.h"

#include <unistd.h>

using namespace mlir;
using namespace phasec::interpreter;
using namespace phasec::phase;
using llvm::createStringError;
using llvm::Error;

/// Sets a tensor to zeros. Linux would grant any size, and end the process
/// later.
static Error reset(Tensor &elements, int64_t size, StringRef name) {
  int64_t memory = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  if (size > memory / 2 / static_cast<int64_t>(sizeof(double)))
    return createStringError("'" + name + "' has " + Twine(size) +
                             " elements, too many to interpret in memory");
  elements.assign(size, 0.0);
  return Error::success();
}

Interpreter::Interpreter(ModuleOp module, Options options)
    : symbols(module), options(options) {}

llvm::Expected<Tensor &> Interpreter::tensor(StringRef name) {
  if (auto known = tensors.find(name); known != tensors.end())
    return known->second;
  auto op = symbols.lookup<TensorOp>(name);
  if (!op)
    return createStringError("there is no tensor '" + name + "'");
  Tensor elements;
  if (op.getType().hasStaticShape())
    if (Error error = reset(elements, sizeOf(op.getType()), name))
      return error;
  return tensors[name] = std::move(elements);
}

Error Interpreter::run(StringRef program, int64_t items) {
  return runProgram(program, items, std::nullopt);
}

Error Interpreter::runSome(StringRef program, int64_t items,
                           ArrayRef<int64_t> chosen) {
  return runProgram(program, items, chosen);
}

Error Interpreter::runProgram(StringRef name, int64_t items, Choice chosen) {
  auto programs = cast<ModuleOp>(symbols.getOp()).getOps<ProgramOp>();
  auto found = llvm::find_if(
      programs, [&](ProgramOp program) { return program.getName() == name; });
  if (found == programs.end())
    return createStringError("there is no program '" + name + "'");
  ProgramOp program = *found;

  for (ArrayAttr labels : {program.getInputs(), program.getOutputs()})
    for (StringRef label : labels.getAsValueRange<FlatSymbolRefAttr>()) {
      auto op = symbols.lookup<TensorOp>(label);
      llvm::Expected<Tensor &> rows = tensor(label);
      if (!rows)
        return rows.takeError();
      int64_t size = items * sizeOf(rowType(op.getType()));
      if (op.getRole() == Role::Result) {
        if (Error error = reset(*rows, size, label))
          return error;
      } else if (static_cast<int64_t>(rows->size()) != size) {
        return createStringError("'" + label + "' has " + Twine(rows->size()) +
                                 " elements, but " + Twine(items) +
                                 " items need " + Twine(size));
      }
    }
  for (StringRef kernel :
       program.getKernels().getAsValueRange<FlatSymbolRefAttr>())
    if (Error error = launch(symbols.lookup(kernel), items, chosen))
      return error;
  return Error::success();
}

Error Interpreter::launch(Operation *op, int64_t items, Choice chosen) {
  auto kernel = cast<KernelOp>(op);
  SmallVector<std::pair<Value, StringRef>> handles;
  DenseSet<StringRef> written;
  kernel.walk(
      [&](TableOp table) { handles.emplace_back(table, table.getTensor()); });
  kernel.walk([&](SinkOp sink) {
    handles.emplace_back(sink, sink.getTensor());
    written.insert(sink.getTensor());
  });

  Decoder decoder(options);
  llvm::StringMap<Tensor> before;
  for (auto [handle, name] : handles) {
    llvm::Expected<Tensor &> elements = tensor(name);
    if (!elements)
      return elements.takeError();
    bool mayChange = isa<TableType>(handle.getType()) && written.contains(name);
    decoder.bind(handle, mayChange
                             ? before.try_emplace(name, *elements).first->second
                             : *elements);
  }

  Block *counter =
      kernel.getCount().empty() ? nullptr : &kernel.getCount().front();
  Steps count = counter ? decoder.decode(*counter) : Steps();
  Steps body = decoder.decode(*kernel.getBody());
  if (Error error = decoder.takeError())
    return error;
  if (counter) {
    count();
    items = toInteger(decoder[counter->back().getOperand(0)][0]);
    if (items > static_cast<int64_t>(*kernel.getMaxItems()))
      return createStringError("'" + kernel.getSymName() + "' counts " +
                               Twine(items) + " items, more than its maximum");
  }

  auto runItem = [&, item = decoder[kernel.getItem()]](int64_t index) {
    item[0] = index;
    body();
  };
  if (chosen && !counter)
    llvm::for_each(*chosen, runItem);
  else
    for (int64_t index = 0; index < items; ++index)
      runItem(index);

  if (kernel.getReport()) {
    llvm::Expected<Tensor &> report = tensor(*kernel.getReport());
    if (!report)
      return report.takeError();
    *report = {static_cast<double>(items), static_cast<double>(items), 0};
  }
  return decoder.takeError();
}
