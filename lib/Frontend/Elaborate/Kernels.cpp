// Kernels and programs, and the entries that are called with a batch of items.

#include "Elaborate/Elaborator.h"

#include "Elaborate/Overruns.h"
#include "Locations.h"

#include "mlir/IR/Iterators.h"
#include "mlir/IR/Matchers.h"

using namespace phasec;
using namespace phasec::frontend;
using phase::Role;

/// Removes what loops made in case they would need it: guards that always hold,
/// and values without a use.
static void tidy(mlir::Region &region) {
  region.walk<mlir::WalkOrder::PostOrder, mlir::ReverseIterator>(
      [](mlir::Operation *op) {
        auto guard = llvm::dyn_cast<phase::GuardOp>(op);
        if (guard ? mlir::matchPattern(guard.getCondition(), mlir::m_One())
                  : !op->getNumRegions() && mlir::isOpTriviallyDead(op))
          op->erase();
      });
}

phase::KernelOp
Elaborator::emitKernel(const Twine &name,
                       function_ref<void(const Numeric &item)> body) {
  builder.setInsertionPointToEnd(module.getBody());
  auto kernel = create<phase::KernelOp>(name.str(), nullptr, nullptr, nullptr);
  symbols.insert(kernel);
  SaveAndRestore inKernel(mode.inKernel, true);
  SaveAndRestore owner(mode.sweepsFor,
                       mode.sweepsFor ? mode.sweepsFor : kernel);
  OpenBlock block(*this);
  Numeric item = block.addArgument(Element::I32);
  frame->counters = {item};
  body(item);
  frame->counters.clear();
  create<phase::YieldOp>();
  kernel.getBodyRegion().push_back(block.take().release());
  changes.clear();
  return kernel;
}

void Elaborator::emitCount(phase::KernelOp kernel, int64_t maxItems,
                           function_ref<Value()> count) {
  SaveAndRestore inKernel(mode.inKernel, true);
  OpenBlock block(*this);
  if (MaybeNumeric items = numeric(count()))
    create<phase::YieldOp>(toIr(*items));
  kernel.getCount().push_back(block.take().release());
  kernel.setMaxItems(maxItems);
}

void Elaborator::discard(phase::KernelOp kernel) {
  for (phase::KernelOp each : std::exchange(sweeps[kernel], {}))
    discard(each);
  symbols.remove(kernel);
  mlir::Block &keeper =
      *discarded.emplace_back(std::make_unique<mlir::Block>());
  kernel->moveBefore(&keeper, keeper.end());
}

/// An array beyond the limit that an item would have to hold.
static mlir::Value largeOperandOf(mlir::Operation *op) {
  auto isLarge = [](mlir::Value value) {
    auto type = llvm::dyn_cast<mlir::RankedTensorType>(value.getType());
    return type && type.getNumElements() > maxArraySize;
  };
  auto operand = llvm::find_if(op->getOperands(), isLarge);
  if (operand == op->operand_end() || mlir::isOpTriviallyDead(op) ||
      (!op->getNumRegions() && llvm::any_of(op->getResults(), isLarge)))
    return {};
  auto reshape = (*operand).getDefiningOp<phase::ReshapeOp>();
  return reshape ? reshape->getOperand(0) : *operand;
}

void Elaborator::checkKernel(phase::KernelOp kernel) {
  // Other errors leave holes in the code.
  if (diagnostics.size() > numKernelErrors)
    return;
  for (phase::KernelOp each : sweeps.lookup(kernel))
    checkKernel(each);
  auto report = [&](Diag kind, mlir::Operation *op, std::string message) {
    diagnostics.push_back(
        {kind, toTrace(op->getLoc(), request.sources), std::move(message)});
    ++numKernelErrors;
  };
  kernel.walk([&](mlir::Operation *op) {
    mlir::Value large = largeOperandOf(op);
    if (large)
      report(Diag::TooLarge, op, tooLarge(phase::shapeOf(large.getType())));
    return large ? mlir::WalkResult::interrupt() : mlir::WalkResult::advance();
  });
  if (!isFirstEdition())
    for (auto &[op, message] : findOverruns(kernel, whileLoops))
      report(Diag::OutOfRange, op, std::move(message));
}

void Elaborator::tidyKernels() {
  for (const std::unique_ptr<mlir::Block> &block : discarded)
    block->dropAllReferences();
  for (auto kernel : module.getOps<phase::KernelOp>()) {
    if (request.numerics.checked)
      reportLapses(kernel);
    llvm::for_each(kernel->getRegions(), tidy);
  }
}

void Elaborator::emitProgram(StringRef name, ArrayRef<phase::KernelOp> kernels,
                             ArrayRef<mlir::Attribute> inputs,
                             ArrayRef<mlir::Attribute> outputs) {
  SmallVector<mlir::Attribute> names;
  for (phase::KernelOp kernel : kernels) {
    checkKernel(kernel);
    for (phase::KernelOp each : sweeps.lookup(kernel))
      names.push_back(mlir::FlatSymbolRefAttr::get(each.getSymNameAttr()));
    names.push_back(mlir::FlatSymbolRefAttr::get(kernel.getSymNameAttr()));
  }
  builder.setInsertionPointToEnd(module.getBody());
  create<phase::ProgramOp>(name, builder.getArrayAttr(names),
                           builder.getArrayAttr(inputs),
                           builder.getArrayAttr(outputs));
}

std::optional<Closure> Elaborator::findEntry(const Entry &entry) {
  using Kind = ast::Function::Kind;
  bool needsTrain = entry.kind != Entry::Kind::Call;
  SmallVector<StringRef> names;
  for (const ast::Stmt &stmt : mainModule->syntax.statements) {
    const auto *function = std::get_if<ast::Function>(&stmt.node);
    if (!function || function->kind == Kind::Plain ||
        (needsTrain && function->kind != Kind::Train))
      continue;
    if (function->name.text == entry.name)
      return Closure{function, mainModule->scope};
    names.push_back(function->name.text);
  }
  std::string hint = suggest(entry.name, names);
  if (hint.empty() && !names.empty())
    hint = "; the file has " + listNames(names);
  error(Diag::UnknownEntry, Twine("there is no ") +
                                (needsTrain ? "train block" : "kernel") + " '" +
                                entry.name + "'" + hint);
  return std::nullopt;
}

Value Elaborator::findFeed(const Entry &entry) {
  if (entry.feed.empty())
    return None();
  auto [moduleName, name] = StringRef(entry.feed).split('.');
  return member(loadModule(moduleName, /*fromLibrary=*/true), name);
}

static std::string joinLabel(const std::string &label, const Twine &member) {
  return (label + (label.empty() ? "" : ".") + member).str();
}

/// Declares an argument or a result, and gives the item's row of it.
TensorView Elaborator::addRows(Interface &interface, Role role,
                               const std::string &label, const DataType &type) {
  Tensor &tensor = tensors.emplace_back();
  bool isStored = !interface.stored.empty();
  tensor.role = isStored ? Role::Extern : role;
  tensor.element = type.element;
  tensor.shape =
      isStored ? interface.stored : Shape{mlir::ShapedType::kDynamic};
  tensor.shape.append(type.shape);
  createTensorOp(tensor, joinLabel(interface.kernel.str(), label));
  if (isStored)
    return {&tensor, tensor.shape, {interface.set, interface.item}};

  tensor.op.setLabel(label);
  (role == Role::Argument ? interface.inputs : interface.outputs)
      .push_back(mlir::FlatSymbolRefAttr::get(tensor.op.getSymNameAttr()));
  return {&tensor, tensor.shape, {interface.item}};
}

/// The types of the members of a tuple, a struct or an array of structs.
static Aggregate membersOf(const Value &type) {
  const auto *data = type.get<DataType>();
  if (!data)
    return *type.aggregate();
  const StructType &structure = *data->structure;
  Aggregate members{
      Aggregate::Kind::Struct, structure.memberTypes, {}, &structure};
  for (const ast::Parameter &member : structure.declaration->members)
    members.names.push_back(member.name.text);
  for (Value &member : members.items) {
    if (const auto *inner = member.get<DataType>()) {
      Shape shape = data->shape;
      shape.append(inner->shape);
      member = DataType{inner->element, shape, inner->structure};
    }
  }
  return members;
}

static std::string labelOf(const std::string &whole, const Aggregate &record,
                           size_t i) {
  return record.names.empty()
             ? joinLabel(whole.empty() ? "result" : whole, Twine(i))
             : joinLabel(whole, record.names[i]);
}

Value Elaborator::readArgument(Interface &interface, const std::string &label,
                               const Value &type) {
  if (!type || !spend(1))
    return {};
  if (type.is<None>())
    return error(Diag::TypeMismatch,
                 "argument '" + label +
                     "' comes from the host, so it needs a type");
  const auto *data = type.get<DataType>();
  if (data && !data->structure) {
    int64_t rows = sizeOf(interface.stored);
    if (sizeOf(data->shape) > maxTensorSize / rows)
      return error(
          Diag::TooLarge,
          "argument '" + label + "' is too large" +
              (rows > 1 ? " for " + Twine(rows) + " stored rows" : Twine()));
    // A large argument is read element by element, like any tensor.
    return readIfSmall(addRows(interface, Role::Argument, label, *data));
  }
  Aggregate members = membersOf(type);
  for (size_t i = 0; i < members.items.size(); ++i)
    members.items[i] =
        readArgument(interface, labelOf(label, members, i), members.items[i]);
  return checked(std::move(members));
}

/// `type` is what the source declares, if anything: it may ask for f16.
void Elaborator::writeResult(Interface &interface, const std::string &label,
                             const Value &value, const Value &type) {
  if (const Aggregate *record = value.record()) {
    Value known = record->structure ? typeOf(value) : type;
    for (auto [i, item] : llvm::enumerate(record->items))
      writeResult(interface, labelOf(label, *record, i), item,
                  known.is<None>() ? known : membersOf(known).items[i]);
    return;
  }
  MaybeNumeric number = numeric(value);
  if (!number || !(number = withType(*number)))
    return;
  const auto *declared = type.get<DataType>();
  DataType stored{declared ? declared->element : number->element,
                  number->shape};
  SaveAndRestore writing(mode.mayWrite, true);
  write(addRows(interface, Role::Result, label.empty() ? "result" : label,
                stored),
        std::nullopt, *number);
}

Value Elaborator::callEntry(Closure closure, const Value &feed,
                            Interface &interface, Value *resultType) {
  const ast::Function &function = *closure.function;
  Value data = feed.is<None>() ? feed : callWith(feed, Value(interface.item));
  const Aggregate *offered = data.record();
  if (!data.is<None>() && (!offered || offered->names.empty()))
    return mismatch("a named tuple from the data's feed", data);

  SaveAndRestore inFunction(scope, closure.scope);
  bool isBound = true;
  for (const ast::Parameter &parameter : function.parameters) {
    StringRef name = parameter.name.text;
    SaveAndRestore at(here, parameter.name.loc);
    Value type = parameter.type ? evaluateType(*parameter.type) : Value(None());
    Value value;
    if (!offered)
      value = readArgument(interface, name.str(), type);
    else if (llvm::is_contained(offered->names, name))
      value = coerce(member(data, name), type, "the data's '" + name + "'");
    else if (parameter.fallback)
      value = coerce(evaluate(*parameter.fallback), type, "'" + name + "'");
    else
      error(Diag::MissingData, "the data has no '" + name + "'; it offers " +
                                   listNames(offered->names));
    isBound &= bool(value);
    bind(name, value);
  }
  SaveAndRestore ownPrecision(frame->isExact);
  applyPrecision(function.precision.get());
  Value result =
      isBound ? runBody(function.body, function.result.get()) : Value();
  if (resultType)
    *resultType = frame->resultType;
  return result;
}

void Elaborator::emitCall(const Entry &entry, Closure function,
                          const Value &feed) {
  bool trains = function.function->kind == ast::Function::Kind::Train;
  SaveAndRestore serving(mode.readsServed,
                         request.host ? !request.host->training : !trains);
  Interface interface{entry.name};
  phase::KernelOp kernel = emitKernel(entry.name, [&](const Numeric &item) {
    interface.item = item;
    Value type;
    Value result = callEntry(function, feed, interface, &type);
    if (!trains)
      return writeResult(interface, "", result, type);
    if (MaybeNumeric loss = numeric(lossAndError(result).first)) {
      writeResult(interface, "loss", *loss, None());
      mlir::Value value = toIr(*loss);
      if (!request.host)
        create<phase::BackwardOp>(value, toIr(Numeric::real(1)));
    }
  });
  emitProgram(entry.name, kernel, interface.inputs, interface.outputs);
}

void Elaborator::emitEntries() {
  SmallVector<std::pair<const Entry *, Closure>> found;
  for (const Entry &entry : request.entries) {
    if (llvm::any_of(
            found, [&](auto &each) { return each.first->name == entry.name; }))
      error(Diag::Duplicate, "'" + entry.name + "' is asked for twice");
    else if (std::optional<Closure> function = findEntry(entry))
      found.emplace_back(&entry, *function);
  }
  auto trainingOf = [&](Closure closure) -> const Training * {
    auto match = llvm::find_if(trainings, [&](const Training &each) {
      return each.function == closure.function;
    });
    return match == trainings.end() ? nullptr : &*match;
  };
  if (llvm::any_of(llvm::make_second_range(found), trainingOf))
    createGradients();

  // Updates are checked along with a train block, even where none will run.
  auto checkUpdates = [&](const Training *training) {
    for (phase::KernelOp kernel : emitUpdates(training)) {
      checkKernel(kernel);
      discard(kernel);
    }
  };
  for (auto [entry, function] : found) {
    if (isExhausted)
      return;
    SaveAndRestore fresh(frame, resume(frames.front(), entry->name));
    SaveAndRestore at(here, function.function->name.loc);
    const Training *training = trainingOf(function);
    if (entry->kind == Entry::Kind::Step) {
      emitStep(*entry, function, findFeed(*entry), *training);
      continue;
    }
    if (entry->kind == Entry::Kind::Updates) {
      emitProgram(entry->name, emitUpdates(training));
      continue;
    }
    emitCall(*entry, function, findFeed(*entry));
    if (training)
      checkUpdates(training);
  }
  if (request.host && request.host->updates)
    emitProgram("@update", emitUpdates(nullptr));
  else if (trainings.empty())
    checkUpdates(nullptr);
}
