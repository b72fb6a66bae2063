// Writes a kernel's backward pass as a copy of it that ends in
// `phase.backward`, which the usual passes then divide and differentiate.

#include "phasec/Autodiff/DeriveBackward.h"

#include "KernelWriter.h"
#include "phasec/Dialect/Phase/Accuracy.h"
#include "phasec/Dialect/Phase/Transforms.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::autodiff;
using namespace phasec::phase;

namespace {

class BackwardWriter {
public:
  explicit BackwardWriter(const BackwardRequest &request)
      : request(request), forward(request.forward),
        writer(forward->getParentOfType<ModuleOp>(), forward.getLoc()),
        primal(writer.symbols.lookup<KernelOp>(
            cast<FlatSymbolRefAttr>(forward.getKernels().getValue().back())
                .getAttr())),
        inputs(forward.getInputs().getValue()) {}

  void run() {
    // The sweeps run again, and the kernel comes last.
    IRMapping copies;
    SmallVector<Attribute> kernels;
    for (auto name : forward.getKernels().getAsRange<FlatSymbolRefAttr>()) {
      kernel =
          cast<KernelOp>(writer.symbols.lookup(name.getAttr())->clone(copies));
      kernel.setSymName((name.getValue() + ".backward").str());
      kernels.push_back(FlatSymbolRefAttr::get(writer.symbols.insert(kernel)));
    }
    takeResults();
    for (TensorOp tensor : request.wanted)
      addGradient(tensor);
    if (request.moving.empty())
      keepValues(copies);
    for (size_t set = 0; set < request.moving.size(); ++set)
      takeTangents(set);
    finishKernel();

    writer.addProgram("@backward", kernels, inputs, outputs);
  }

private:
  /// A float result. Its write holds on to the value while that is replaced.
  struct Output {
    std::string label;
    ScatterOp write;
    /// Null if no gradient is wanted.
    TensorOp cotangent;
  };

  static Value resultOf(Output output) { return output.write.getValue(); }

  static std::string nameOf(TensorOp tensor) {
    return tensor.getLabel().value_or(tensor.getSymName()).str();
  }

  SmallVector<Operation *> readsOf(TensorOp tensor) {
    SmallVector<Operation *> reads;
    kernel.walk([&](TableOp table) {
      if (table.getTensor() == tensor.getSymName())
        llvm::append_range(reads, table->getUsers());
    });
    return reads;
  }

  /// Gives each float result a cotangent, and drops every other write.
  void takeResults() {
    kernel.walk([&](ScatterOp write) {
      TensorOp result = tensorOf(write.getSink());
      Type row = write.getValue().getType();
      if (result.getRole() != Role::Result || !isFloat(row))
        return write.erase();
      writer.setInsertionPoint(write);
      auto rounding = write.getValue().getDefiningOp<arith::TruncFOp>();
      write.getValueMutable().assign(
          rounding ? rounding.getIn()
                   : writer.convert(write.getValue(), writer.getF32Type()));
      std::string label = nameOf(result);
      results.push_back({label, write});
      if (!request.wanted.empty())
        results.back().cotangent =
            writer.addRows(Role::Argument, "cotangent:" + label, row, inputs);
    });
  }

  /// Gradients and directions are f32, so an f16 argument that has one is
  /// passed as f32.
  void widenArgument(TensorOp tensor) {
    Type f32 = writer.getF32Type();
    if (tensor.getType().getElementType() == f32)
      return;
    tensor.setType(tensor.getType().clone(f32));
    SmallVector<GatherOp> reads;
    writer.module.walk([&](GatherOp read) {
      if (tensorOf(read.getTable()) == tensor)
        reads.push_back(read);
    });
    for (GatherOp read : reads) {
      Value table = read.getTable();
      table.setType(
          TableType::get(writer.getContext(), contentsOf(table).clone(f32)));
      read.getResult().setType(valueType(shapeOf(read.getType()), f32));
      // Rounding it here would round its gradient too.
      for (Operation *user : llvm::make_early_inc_range(read->getUsers())) {
        if (isa<arith::ExtFOp>(user)) {
          user->replaceAllUsesWith(read);
          user->erase();
        } else {
          writer.setInsertionPoint(user);
          user->replaceUsesOfWith(read,
                                  writer.convert(read, writer.getF16Type()));
        }
      }
    }
  }

  void addGradient(TensorOp tensor) {
    bool isArgument = tensor.getRole() == Role::Argument;
    std::string label = "gradient:" + nameOf(tensor);
    if (isArgument)
      widenArgument(tensor);
    RankedTensorType type = tensor.getType();
    TensorOp gradient =
        isArgument ? writer.addRows(Role::Result, label, rowType(type), outputs)
                   : writer.addTensor(Role::Derived, label, type.getShape(),
                                      type.getElementType());
    tensor.setGradient(gradient.getSymName());
  }

  /// A power of two in which the array's elements are below 2^15, and the
  /// inverse of that.
  std::pair<Value, Value> unitOf(Value array) {
    auto whole = [&](int64_t value) {
      return createIndex(writer, writer.getLoc(), value);
    };
    auto power = [&](Value biased) -> Value {
      return arith::BitcastOp::create(
          writer, writer.getF32Type(),
          arith::ShLIOp::create(writer, biased, whole(23)));
    };
    Value bound = writer.total(math::AbsFOp::create(writer, array));
    Value bits = arith::BitcastOp::create(writer, writer.getI32Type(), bound);
    Value exponent = arith::AndIOp::create(
        writer, arith::ShRUIOp::create(writer, bits, whole(23)), whole(255));
    Value biased = arith::MaxSIOp::create(
        writer, arith::SubIOp::create(writer, exponent, whole(14)), whole(1));
    return {power(biased),
            power(arith::SubIOp::create(writer, whole(254), biased))};
  }

  /// A kept value stands in for the computed one, whose tangent it takes. What
  /// computed it is then needed only for its transpose.
  void keepValues(const IRMapping &copies) {
    SmallVector<Value> kept;
    for (Operation &op : *primal.getBody())
      for (Value value : op.getResults())
        if (request.isKept(value))
          kept.push_back(value);

    SmallVector<Attribute> written(forward.getOutputs().getValue());
    for (auto [position, value] : llvm::enumerate(kept)) {
      std::string label = "kept:" + std::to_string(position);
      auto keep = [&](const Twine &name, Value part) {
        Type row = part.getType();
        writer.writeRow(writer.addRows(Role::Result, name, row, written),
                        primal, part);
        return writer.addRows(Role::Argument, name, row, inputs);
      };
      writer.setInsertionPointAfterValue(value);
      TensorOp rows, units;
      if (request.isNarrow(value)) {
        auto [unit, inverse] = unitOf(value);
        rows = keep(label, writer.convert(writer.times(value, inverse),
                                          writer.getF16Type()));
        units = keep(label + ".unit", unit);
      } else {
        rows = keep(label, value);
      }
      Value copy = copies.lookup(value);
      writer.intercept(copy, [&] {
        Value row = writer.readRow(rows, kernel);
        if (units)
          row = writer.times(row, writer.readRow(units, kernel));
        return writer.withRule(
            copy, row, [](Value, Value stored) { return stored; },
            [](Value tangent, Value) { return tangent; });
      });
    }
    forward.setOutputsAttr(writer.getArrayAttr(written));
  }

  /// Reads `tensor + distance * direction` in place of `tensor`.
  void moveAlong(TensorOp tensor, size_t set, Value distance) {
    std::string label =
        "direction" + std::to_string(set) + ":" + nameOf(tensor);
    RankedTensorType type = tensor.getType();
    TensorOp direction =
        tensor.getRole() == Role::Argument
            ? writer.addRows(Role::Argument, label, rowType(type), inputs)
            : writer.addTensor(Role::Param, label, type.getShape(),
                               type.getElementType());
    for (Operation *read : readsOf(tensor)) {
      // A function with a rule of its own varies only with its arguments.
      if (read->getParentOfType<CustomOp>())
        continue;
      Value value = read->getResult(0);
      writer.intercept(value, [&]() -> Value {
        Value table = TableOp::create(writer, read->getOperand(0).getType(),
                                      direction.getSymName());
        Operation *change = writer.clone(*read);
        change->setOperand(0, table);
        return arith::AddFOp::create(
            writer, value, writer.times(change->getResult(0), distance));
      });
    }
  }

  /// Makes the whole body a function of the distance along a set of
  /// directions, and replaces each result by its derivative at zero.
  void takeTangents(size_t set) {
    for (TensorOp tensor : request.moving[set])
      if (tensor.getRole() == Role::Argument)
        widenArgument(tensor);
    Block *body = kernel.getBody();
    for (Output &output : results)
      output.write->moveBefore(body->getTerminator());
    auto values = llvm::map_to_vector(results, resultOf);
    SmallVector<Type> types(ValueRange(values).getTypes());
    llvm::append_range(types, ValueRange(values).getTypes());

    SmallVector<Operation *> inside;
    Operation *end = &body->front();
    for (; !isa<ScatterOp, YieldOp>(end); end = end->getNextNode())
      if (!isa<SinkOp>(end))
        inside.push_back(end);
    writer.setInsertionPoint(end);
    Value zero = writer.number(0), one = writer.number(1);
    auto jvp = JvpOp::create(writer, types, ValueRange{zero, one});
    Block *function = writer.createBlock(&jvp.getRegion(), {},
                                         writer.getF32Type(), writer.getLoc());
    auto yield = YieldOp::create(writer, values);
    for (Operation *op : inside)
      op->moveBefore(yield);
    for (auto [output, tangent] :
         llvm::zip_equal(results, jvp.getResults().drop_front(results.size())))
      output.write.getValueMutable().assign(tangent);
    for (TensorOp tensor : request.moving[set])
      moveAlong(tensor, set, function->getArgument(0));
  }

  /// Differentiates the results' sum, weighted by their cotangents.
  void finishKernel() {
    writer.setInsertionPoint(kernel.getBody()->getTerminator());
    Value sum = writer.number(0);
    for (Output &output : results) {
      Value value = resultOf(output);
      output.write.erase();
      if (output.cotangent) {
        Value terms = arith::MulFOp::create(
            writer, writer.readRow(output.cotangent, kernel), value);
        // A result that the host did not use has a cotangent of zeros.
        absorb(terms.getDefiningOp(), 0,
               results.size() > 1 ? Unused::All : Unused::Clipped);
        sum = arith::AddFOp::create(writer, sum, writer.total(terms));
      }
      if (!request.moving.empty())
        writer.writeRow(writer.addRows(Role::Result, "tangent:" + output.label,
                                       value.getType(), outputs),
                        kernel, value);
    }
    if (!request.wanted.empty())
      BackwardOp::create(writer, sum, writer.number(1));
  }

  const BackwardRequest &request;
  ProgramOp forward;
  KernelWriter writer;
  KernelOp primal, kernel;
  /// Those of "@backward".
  SmallVector<Attribute> inputs, outputs;
  SmallVector<Output> results;
};

} // namespace

bool autodiff::isReadBySweep(ProgramOp program, TensorOp tensor) {
  return llvm::any_of(
      program.getKernels().getValue().drop_back(), [&](Attribute name) {
        return !SymbolTable::symbolKnownUseEmpty(
            tensor.getSymNameAttr(), SymbolTable::lookupNearestSymbolFrom(
                                         program, cast<SymbolRefAttr>(name)));
      });
}

void autodiff::deriveBackward(const BackwardRequest &request) {
  BackwardWriter(request).run();
}
