// check-numbers: makes kernels note where a NaN or an infinity arises.

#include "phasec/Transforms/Passes.h"

#include "phasec/Dialect/Phase/Origins.h"
#include "phasec/Dialect/Plan/Ops.h"
#include "phasec/Dialect/Tile/Ops.h"
#include "phasec/Runtime/Plan.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

namespace phasec::transforms {
#define GEN_PASS_DEF_CHECKNUMBERSPASS
#include "Tile/TransformsPasses.h.inc"
} // namespace phasec::transforms

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;

/// Times this, exactly the numbers that round to infinity in `f16` do in `f32`.
static constexpr double halfToSingleRange = 0x1p128 / 65520;

/// Places after these share the last flag.
static constexpr int64_t mostFlags = 1 << 14;

/// What a user calls an op that can leave the finite numbers; else nothing.
static StringRef nameOfRisk(Operation *op) {
  return llvm::TypeSwitch<Operation *, StringRef>(op)
      .Case<arith::AddFOp, SumOp>([](auto) { return "sum"; })
      .Case([](arith::SubFOp) { return "difference"; })
      .Case<arith::MulFOp, LinearOp, tile::MmaOp>(
          [](auto) { return "product"; })
      .Case([](arith::DivFOp) { return "division"; })
      .Case([](math::ExpOp) { return "exp"; })
      .Case([](math::LogOp) { return "log"; })
      .Case([](math::SqrtOp) { return "sqrt"; })
      .Default(StringRef());
}

namespace {

class NumberChecker {
public:
  explicit NumberChecker(ModuleOp module)
      : module(module), builder(module.getLoc(), module.getContext()),
        numMessages(llvm::range_size(module.getOps<MessageOp>())) {
    builder.setInsertionPointToEnd(module.getBody());
    flags = TensorOp::create(
        builder, Role::Derived, runtime::nonFiniteTensor,
        stackedType(builder.getI32Type(), numMessages + mostFlags + 1));
  }

  void check(tile::KernelOp kernel) {
    SmallVector<Operation *> ops;
    kernel.getBody()->walk([&](Operation *op) { ops.push_back(op); });
    for (Operation *op : ops) {
      builder.setLoc(op->getLoc());
      builder.setInsertionPointAfter(op);
      if (auto write = dyn_cast<ScatterOp>(op))
        checkRounding(write);
      checkResult(op);
    }
  }

private:
  Value filled(double number, Type type) {
    TypedAttr value = builder.getF32FloatAttr(number);
    if (auto array = dyn_cast<ShapedType>(type))
      value = DenseElementsAttr::get(array, value);
    return arith::ConstantOp::create(builder, value);
  }

  /// Whether all of the floats among `values` are finite, after scaling.
  Value areFinite(ValueRange values, double scale = 1) {
    Value zero = filled(0, builder.getF32Type()), probe = zero;
    for (Value value : values) {
      if (!isFloat(value.getType()))
        continue;
      Type type = valueType(shapeOf(value.getType()), builder.getF32Type());
      if (type != value.getType())
        value = arith::ExtFOp::create(builder, type, value);
      for (double factor : {scale, 0.0})
        if (factor != 1)
          value = arith::MulFOp::create(builder, value, filled(factor, type));
      if (isa<ShapedType>(type))
        value = SumOp::create(builder, value);
      probe = arith::AddFOp::create(builder, probe, value);
    }
    return arith::CmpFOp::create(builder, arith::CmpFPredicate::OEQ, probe,
                                 zero);
  }

  /// Whether none of these floats is NaN.
  Value areNumbers(ValueRange values) {
    Value probe = filled(0, builder.getF32Type());
    for (Value value : values) {
      value = math::AbsFOp::create(builder, value);
      if (isa<ShapedType>(value.getType()))
        value = SumOp::create(builder, value);
      probe = arith::AddFOp::create(builder, probe, value);
    }
    return arith::CmpFOp::create(builder, arith::CmpFPredicate::OEQ, probe,
                                 probe);
  }

  /// Sets a flag if `before` holds and `after` does not. No branch is needed,
  /// since a write out of range does nothing.
  void flag(int64_t number, Value before, Value after) {
    Value none = createIndex(builder, builder.getLoc(), -1);
    Value index = arith::SelectOp::create(
        builder, after, none, createIndex(builder, builder.getLoc(), number));
    if (before)
      index = arith::SelectOp::create(builder, before, index, none);
    Value sink = SinkOp::create(builder, flags);
    ScatterOp::create(builder, Combine::Set, sink, index,
                      createIndex(builder, builder.getLoc(), 1));
  }

  /// An op that two launches compute has one message.
  int64_t numberOf(const Twine &text) {
    auto parts = builder.getArrayAttr(builder.getStringAttr(text));
    std::pair<Attribute, Attribute> key{LocationAttr(builder.getLoc()), parts};
    if (auto known = numbers.find(key); known != numbers.end())
      return known->second;
    if (numMessages + 1 == sizeOf(flags.getType()))
      return numMessages;
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToEnd(module.getBody());
    if (numMessages + 2 == sizeOf(flags.getType()))
      MessageOp::create(
          builder, module.getLoc(), Occasion::NonFinite,
          builder.getStrArrayAttr({"a later place gave NaN or infinity"}));
    else
      MessageOp::create(builder, Occasion::NonFinite, parts);
    return numbers[key] = ++numMessages;
  }

  static bool isUsersHalf(Operation *op) {
    auto write = dyn_cast<ScatterOp>(op);
    return write && getElementTypeOrSelf(write.getValue()).isF16() &&
           !llvm::is_contained({Role::Scratch, Role::Derived},
                               tensorOf(write.getSink()).getRole());
  }

  /// What the compiler itself keeps in `f16` is scaled to fit.
  void checkRounding(ScatterOp write) {
    auto rounding = write.getValue().getDefiningOp<arith::TruncFOp>();
    if (!rounding || !isUsersHalf(write))
      return;
    Value finite = areFinite(rounding.getIn());
    Value fits = areFinite(rounding.getIn(), halfToSingleRange);
    flag(numberOf("a value here is too large for f16"), finite, fits);
  }

  void checkResult(Operation *op) {
    if (auto read = dyn_cast<GatherOp>(op)) {
      TensorOp tensor = tensorOf(read.getTable());
      if (isFloat(read.getType()) &&
          llvm::is_contained({Role::Argument, Role::Extern, Role::Param},
                             tensor.getRole()))
        flag(numberOf("'" + tensor.getLabel().value_or(tensor.getSymName()) +
                      "' holds NaN or infinity"),
             nullptr, areFinite(read.getResult()));
      return;
    }
    if (isa<ScatterOp, OuterAddOp>(op)) {
      Role role = tensorOf(op->getOperand(0)).getRole();
      // The value may not have been rounded yet.
      if (llvm::any_of(op->getOperandTypes(), isFloat) && role != Role::Scratch)
        flag(0, nullptr,
             areFinite(op->getOperands(),
                       isUsersHalf(op) ? halfToSingleRange : 1));
      return;
    }
    // A product counts in its matrix's unit until it is scaled.
    if (isa<tile::MmaOp>(op) &&
        llvm::any_of(op->getUsers(), llvm::IsaPred<tile::ScaleOp>))
      return;
    ValueRange results = op->getResults();
    if (auto scaled = dyn_cast<tile::ScaleOp>(op))
      if (auto product = scaled.getInput().getDefiningOp<tile::MmaOp>())
        op = product;
    StringRef name = nameOfRisk(op), origin = originOf(op->getLoc());
    if (name.empty() || !isFloat(op->getResult(0).getType()))
      return;
    std::string subject = origin == backwardOrigin ? "the backward pass of this"
                          : origin.empty()         ? ("this " + name).str()
                                                   : "the derivative of this";
    Value finite = areFinite(op->getOperands());
    int64_t number = numberOf(subject + " gave NaN or infinity");
    flag(number, finite, areFinite(results));
    // An infinity that the source names is harmless until it gives a NaN.
    if (isa<arith::AddFOp, arith::SubFOp, arith::MulFOp, arith::DivFOp>(op))
      flag(number, areNumbers(op->getOperands()), areNumbers(op->getResults()));
  }

  ModuleOp module;
  ImplicitLocOpBuilder builder;
  int64_t numMessages;
  TensorOp flags;
  DenseMap<std::pair<Attribute, Attribute>, int64_t> numbers;
};

struct CheckNumbers : transforms::impl::CheckNumbersPassBase<CheckNumbers> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    if (!module->hasAttr(checkedName))
      return;
    NumberChecker checker(module);
    SymbolTable symbols(module);
    DenseSet<Operation *> done;
    // In the order of running, so that the first place has the lowest number.
    for (auto program : llvm::to_vector(module.getOps<plan::ProgramOp>()))
      for (auto launch : program.getOps<plan::LaunchOp>())
        if (auto kernel = symbols.lookup<tile::KernelOp>(launch.getKernel());
            done.insert(kernel).second)
          checker.check(kernel);
  }
};

} // namespace
