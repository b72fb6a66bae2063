// Runs compiled code beside the f64 interpreter, and measures the difference.

#include "phasec/Verify/Compare.h"

#include "Distances.h"
#include "phasec/Dialect/Phase/Marks.h"
#include "phasec/Dialect/Phase/Ops.h"
#include "phasec/Frontend/Lower.h"
#include "phasec/Interpreter/Interpreter.h"
#include "phasec/Pipeline/Jit.h"
#include "phasec/Pipeline/Passes.h"
#include "phasec/Pipeline/Precision.h"

#include <cmath>
#include <random>
#include <set>

using namespace phasec;
using namespace phasec::pipeline;
using namespace phasec::verify;
using namespace phasec::runtime;
using interpreter::Interpreter;
using interpreter::Tensor;
using llvm::ArrayRef;
using mlir::FlatSymbolRefAttr;

static bool isFloat(DataType type) {
  return type == DataType::F32 || type == DataType::F16;
}

/// An array as the interpreter holds it, where all integers are signed.
static Result<Tensor> toTensor(Array array) {
  if (array.type == DataType::U32)
    array.type = DataType::I32;
  Result<Array> wide = convert(array, DataType::F64);
  PHASEC_TRY(wide.status());
  return Tensor(wide->as<double>().begin(), wide->as<double>().end());
}

static double errorOf(DataType type, const Tensor &actual,
                      const Tensor &expected) {
  return isFloat(type) ? relativeError(actual, expected)
                       : fractionThatDiffer(actual, expected);
}

/// Whether the compiler put f16 between the program's steps, or in its tables.
static bool usesHalf(const Plan &plan, const Program &program) {
  for (const Step &step : program.steps)
    if (step.kind == Step::Kind::Launch)
      for (const Parameter &parameter : plan.kernels[step.index].parameters)
        if (const Buffer &buffer = plan.buffers[parameter.buffer];
            buffer.type == ElementType::F16 &&
            (buffer.role == Role::Derived || buffer.role == Role::Scratch))
          return true;
  return false;
}

/// Whether a GPU rounds in an entry, even if that reads no narrow copy.
static bool roundsInPlace(mlir::ModuleOp module, llvm::StringRef entry) {
  bool found = false;
  for (auto program : module.getOps<phase::ProgramOp>())
    if (program.getName() == entry)
      for (auto kernel : program.getKernels().getAsRange<FlatSymbolRefAttr>())
        module.lookupSymbol(kernel)->walk([&](mlir::Operation *op) {
          found |= phase::isGrouped(op) || op->hasAttr(phase::inHalves);
        });
  return found;
}

static bool hasHalfCopy(const Plan &plan, const Buffer &master) {
  return llvm::any_of(plan.buffers, [&](const Buffer &copy) {
    return copy.role == Role::Derived && copy.type == ElementType::F16 &&
           llvm::StringRef(copy.name).rsplit('.').first == master.name;
  });
}

static llvm::StringSet<> namesWithHalfCopies(const Plan &plan) {
  llvm::StringSet<> names;
  for (const Buffer &buffer : plan.buffers)
    if (hasHalfCopy(plan, buffer))
      names.insert(buffer.name);
  return names;
}

static Result<Tensor *> find(Interpreter &interpreter, llvm::StringRef name) {
  llvm::Expected<Tensor &> tensor = interpreter.tensor(name);
  if (!tensor)
    return toStatus(tensor.takeError());
  return &*tensor;
}

static void keepRows(Tensor &elements, int64_t items, ArrayRef<int64_t> rows) {
  Tensor kept;
  for (int64_t row : rows) {
    size_t size = elements.size() / items;
    llvm::append_range(kept, ArrayRef(elements).slice(row * size, size));
  }
  elements = std::move(kept);
}

namespace {

class Verifier {
public:
  Verifier(mlir::ModuleOp module, Instance &instance, uint32_t seed)
      : module(module),
        format(mlir::cast<mlir::FloatType>(phase::narrowType(module))),
        reference(module,
                  {.productFormat = instance.device().info().target.isGpu() &&
                                            !format.isF32()
                                        ? &format.getFloatSemantics()
                                        : nullptr,
                   .narrowGroups = namesWithHalfCopies(instance.plan())}),
        instance(instance), seed(seed) {
    if (instance.device().info().target.isGpu() && !format.isF32())
      unrounded.emplace(module);
  }

  /// Initialises the device's tensors, and copies them to the interpreter.
  Status start() {
    random.seed(seed);
    for (const Buffer &buffer : instance.plan().buffers)
      if (buffer.name == "training.seed") {
        PHASEC_TRY(instance.set(buffer.name, seed));
      } else if (buffer.role == Role::Extern) {
        Result<Array> values = draw(buffer.type, buffer.shape);
        PHASEC_TRY(values.status());
        PHASEC_TRY(instance.write(buffer.name, values->bytes));
      }
    PHASEC_TRY(instance.run(frontend::initProgram));
    for (const Buffer &buffer : instance.plan().buffers)
      if (llvm::is_contained({Role::Param, Role::State, Role::Extern},
                             buffer.role)) {
        PHASEC_TRY(give(buffer.name, instance.read(buffer.name)));
        if (hasHalfCopy(instance.plan(), buffer))
          PHASEC_TRY(round(buffer.name));
      }
    return {};
  }

  Status run(phase::ProgramOp source, int64_t items) {
    // An entry's items do not depend on which other entries are verified.
    random.seed(seed + (uint64_t{1} << 32));
    std::string entry = source.getName().str();
    const Program &program = *instance.findProgram(entry);
    Result<Arrays> arguments = drawArguments(source, program, items);
    PHASEC_TRY(arguments.status());
    std::vector<phase::TensorOp> trained = trainedBy(source);
    for (phase::TensorOp tensor : trained)
      PHASEC_TRY(clear(*tensor.getGradient()));

    Result<Arrays> results = instance.call(entry, items, *arguments);
    PHASEC_TRY(results.status());
    std::vector<int64_t> chosen =
        choose(items, trained.empty() ? maxComparedItems : items);
    PHASEC_TRY(toStatus(reference.runSome(entry, items, chosen)));

    Comparison comparison{.entry = entry, .tolerance = toleranceOf(program)};
    if (unrounded && usesHalf(instance.plan(), program)) {
      PHASEC_TRY(toStatus(unrounded->runSome(entry, items, chosen)));
      comparison.unroundedError = 0;
    }
    for (phase::TensorOp tensor : lookUp(source.getOutputs())) {
      comparison.name = *tensor.getLabel();
      PHASEC_TRY(compare(comparison, results->at(comparison.name),
                         tensor.getSymName(),
                         [&](Tensor &rows) { keepRows(rows, items, chosen); }));
    }
    comparison.isGradient = true;
    for (phase::TensorOp tensor : trained) {
      comparison.name = tensor.getSymName();
      llvm::StringRef gradient = *tensor.getGradient();
      PHASEC_TRY(compare(comparison, instance.read(gradient), gradient,
                         [](Tensor &) {}));
    }
    return {};
  }

  /// The second step is the first whose optimisers have a history.
  Status runUpdates(const std::string &entry) {
    random.seed(seed + (uint64_t{1} << 32));
    Result<Arrays> before = instance.save();
    PHASEC_TRY(before.status());
    for (int step = 0; step < 2; ++step) {
      for (auto tensor : module.getOps<phase::TensorOp>())
        if (tensor.getRole() == phase::Role::Param && tensor.getGradient())
          PHASEC_TRY(drawGradient(*instance.findTensor(*tensor.getGradient())));
      PHASEC_TRY(instance.run(entry));
      PHASEC_TRY(toStatus(reference.run(entry)));
    }
    double tolerance = toleranceOf(*instance.findProgram(entry));
    for (auto &[name, old] : *before)
      PHASEC_TRY(
          compareChange({.entry = entry, .name = name, .tolerance = tolerance},
                        std::move(old)));
    return {};
  }

  std::vector<Comparison> comparisons;

private:
  double toleranceOf(const Program &program) {
    // A grouped product rounds little, but enough to take a ReLU past its kink.
    if (!usesHalf(instance.plan(), program))
      return unrounded && roundsInPlace(module, program.name) ? halfTolerance
                                                              : singleTolerance;
    return format.isBF16() ? bf16Tolerance : halfTolerance;
  }

  /// Of either sign, and up to 1 without the loss scale.
  Status drawGradient(const Buffer &buffer) {
    bool isScaled = module->hasAttr(phase::deterministicName);
    Result<float> scale = instance.get<float>("training.scale");
    PHASEC_TRY(scale.status());
    Result<Array> values = draw(buffer.type, buffer.shape);
    PHASEC_TRY(values.status());
    for (float &value : values->as<float>())
      value = (2 * value - 1) * (isScaled ? *scale : 1);
    PHASEC_TRY(instance.write(buffer.name, values->bytes));
    return give(buffer.name, std::move(values));
  }

  Status compareChange(Comparison comparison, Array before) {
    DataType type = before.type;
    Result<Array> after = instance.read(comparison.name);
    PHASEC_TRY(after.status());
    Result<Tensor> old = toTensor(std::move(before)),
                   actual = toTensor(std::move(*after));
    Result<Tensor *> found = find(reference, comparison.name);
    for (const Status &status : {old.status(), actual.status(), found.status()})
      PHASEC_TRY(status);
    // A small change to a large value is rounded to that value's last bits.
    double rounding = type == DataType::F32   ? 0x1p-22
                      : type == DataType::F16 ? 0x1p-9
                                              : 0;
    Tensor expected = **found;
    for (auto [x, y, start] : llvm::zip_equal(*actual, expected, *old)) {
      if (std::abs(x - y) <= rounding * std::abs(y))
        x = y;
      if (std::isfinite(start)) {
        x -= start;
        y -= start;
      }
    }
    record(std::move(comparison), type, *actual, expected);
    return {};
  }

  void record(Comparison comparison, DataType type, const Tensor &actual,
              const Tensor &expected) {
    comparison.error = errorOf(type, actual, expected);
    if (isFloat(type))
      comparison.largestError = largestError(actual, expected);
    comparison.isZero = llvm::all_of(expected, std::logical_not());
    if (type == DataType::F16)
      comparison.tolerance = std::max(comparison.tolerance, halfTolerance);
    comparisons.push_back(std::move(comparison));
  }

  std::vector<phase::TensorOp> lookUp(mlir::ArrayAttr names) {
    std::vector<phase::TensorOp> tensors;
    for (auto name : names.getAsRange<FlatSymbolRefAttr>())
      tensors.push_back(module.lookupSymbol<phase::TensorOp>(name));
    return tensors;
  }

  /// Every tensor that has a gradient, if the program adds to any of those.
  std::vector<phase::TensorOp> trainedBy(phase::ProgramOp program) {
    llvm::DenseSet<llvm::StringRef> written;
    for (auto kernel : program.getKernels().getAsRange<FlatSymbolRefAttr>())
      module.lookupSymbol(kernel)->walk(
          [&](phase::SinkOp sink) { written.insert(sink.getTensor()); });
    std::vector<phase::TensorOp> tensors;
    bool trains = false;
    for (auto tensor : module.getOps<phase::TensorOp>())
      if (tensor.getRole() == phase::Role::Param && tensor.getGradient()) {
        tensors.push_back(tensor);
        trains |= written.contains(*tensor.getGradient());
      }
    return trains ? tensors : std::vector<phase::TensorOp>();
  }

  /// The generator's own bits, since distributions differ between libraries.
  Result<Array> draw(ElementType element, const std::vector<int64_t> &shape) {
    DataType type = dataType(element);
    uint64_t count = mlir::ShapedType::getNumElements(shape);
    if (count > instance.device().availableBytes() / sizeof(double))
      return error("there is too little memory to verify an input of ",
                   describe(type, shape));
    int bits = type == DataType::F32    ? 24
               : type == DataType::F16  ? 11
               : type == DataType::Bool ? 1
                                        : 4;
    Tensor values(count);
    for (double &value : values)
      value = std::ldexp(random() >> (64 - bits), isFloat(type) ? -bits : 0);
    return convert(Array::of(DataType::F64, shape, values), type);
  }

  Result<Arrays> drawArguments(phase::ProgramOp source, const Program &program,
                               int64_t items) {
    Arrays arguments;
    for (auto [tensor, index] :
         llvm::zip_equal(lookUp(source.getInputs()), program.arguments)) {
      const Buffer &buffer = instance.plan().buffers[index];
      std::vector<int64_t> shape = buffer.shape;
      shape.insert(shape.begin(), items);
      Result<Array> rows = draw(buffer.type, shape);
      PHASEC_TRY(give(tensor.getSymName(), rows));
      arguments[buffer.name] = std::move(*rows);
    }
    return arguments;
  }

  /// At most `most` items, in order, with the first and the last.
  std::vector<int64_t> choose(int64_t items, int64_t most) {
    if (items <= most) {
      auto all = llvm::seq(items);
      return {all.begin(), all.end()};
    }
    std::set<int64_t> chosen{0, items - 1};
    while (std::ssize(chosen) < most)
      chosen.insert(random() % items);
    return {chosen.begin(), chosen.end()};
  }

  /// Sets a tensor of the interpreters.
  Status give(llvm::StringRef name, Result<Array> array) {
    PHASEC_TRY(array.status());
    Result<Tensor> values = toTensor(std::move(*array));
    PHASEC_TRY(values.status());
    for (Interpreter *each : {&reference, unrounded ? &*unrounded : nullptr}) {
      if (!each)
        continue;
      Result<Tensor *> tensor = find(*each, name);
      PHASEC_TRY(tensor.status());
      **tensor = *values;
    }
    return {};
  }

  /// Makes a tensor equal to its `f16` copies, here and on the device.
  Status round(llvm::StringRef name) {
    Result<Array> array = instance.read(name);
    Result<Tensor *> tensor = find(reference, name);
    for (const Status &status : {array.status(), tensor.status()})
      PHASEC_TRY(status);
    for (auto [there, here] : llvm::zip_equal(array->as<float>(), **tensor))
      there = here = interpreter::roundTo(format.getFloatSemantics(), here);
    return instance.write(name, array->bytes);
  }

  Status clear(llvm::StringRef name) {
    Result<Array> array = instance.read(name);
    PHASEC_TRY(array.status());
    llvm::fill(array->bytes, std::byte());
    PHASEC_TRY(instance.write(name, array->bytes));
    return give(name, std::move(array));
  }

  /// Compares `array` with the interpreter's tensor, after `narrow` on each.
  Status compare(Comparison comparison, Result<Array> array,
                 llvm::StringRef name,
                 llvm::function_ref<void(Tensor &)> narrow) {
    PHASEC_TRY(array.status());
    DataType type = array->type;
    Result<Tensor> actual = toTensor(std::move(*array));
    PHASEC_TRY(actual.status());
    Result<Tensor *> found = find(reference, name);
    PHASEC_TRY(found.status());
    Tensor &expected = **found;
    narrow(*actual);
    narrow(expected);
    if (comparison.unroundedError) {
      Result<Tensor *> exact = find(*unrounded, name);
      PHASEC_TRY(exact.status());
      narrow(**exact);
      comparison.unroundedError = errorOf(type, *actual, **exact);
    }
    record(std::move(comparison), type, *actual, expected);
    return {};
  }

  mlir::ModuleOp module;
  /// What a GPU rounds to.
  mlir::FloatType format;
  Interpreter reference;
  /// Only for a device that rounds.
  std::optional<Interpreter> unrounded;
  Instance &instance;
  uint32_t seed;
  std::mt19937_64 random;
};

} // namespace

llvm::Expected<std::vector<Comparison>>
verify::compare(const frontend::Request &request, Device &device, int64_t items,
                uint32_t seed) {
  mlir::DialectRegistry registry;
  registerDialects(registry);
  mlir::MLIRContext context(registry, mlir::MLIRContext::Threading::DISABLED);
  auto module = frontend::lower(request, context);
  if (!module)
    return module.takeError();
  if (llvm::Error error =
          runPasses(**module, request.sources, addReferencePasses))
    return error;
  llvm::Expected<Instance> instance = jit(request, device);
  if (!instance)
    return instance.takeError();

  fitPrecision(**module, device.info().target);
  Verifier verifier(**module, *instance, seed);
  if (llvm::Error error = toError(verifier.start()))
    return error;
  for (auto program : (*module)->getOps<phase::ProgramOp>()) {
    auto entry = std::ranges::find(request.entries, program.getName(),
                                   &frontend::Entry::name);
    if (entry == request.entries.end())
      continue;
    if (llvm::Error error =
            toError(entry->kind == frontend::Entry::Kind::Updates
                        ? verifier.runUpdates(entry->name)
                        : verifier.run(program, items)))
      return error;
  }
  return std::move(verifier.comparisons);
}
