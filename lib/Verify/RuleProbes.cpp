// Puts a test before each use of a custom rule, at the values that it gets.

#include "RuleProbes.h"

#include "phasec/Dialect/Phase/Transforms.h"

#include "mlir/IR/IRMapping.h"

#include <cmath>

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;
using namespace phasec::verify;

/// Near the root of f64's precision, as suits a difference on one side.
static constexpr double ruleStep = 0x1p-24;

static SmallVector<Value> callAt(OpBuilder &builder, Region &region,
                                 ValueRange arguments) {
  IRMapping mapping;
  mapping.map(region.getArguments(), arguments);
  for (Operation &op : region.front().without_terminator())
    builder.clone(op, mapping);
  return llvm::map_to_vector(
      region.front().back().getOperands(),
      [&](Value result) { return mapping.lookupOrDefault(result); });
}

namespace {

/// Adds ops before a `phase.custom` that fill its probes.
class Prober {
public:
  Prober(CustomOp custom, SymbolTable &symbols, std::vector<Probe> &probes)
      : custom(custom), builder(custom.getLoc(), custom), symbols(symbols),
        probes(probes) {}

  void checkRule(unsigned argument) {
    auto value = [&](Value x) {
      return callAt(builder, custom.getPrimal(), inputsWith(argument, x));
    };
    compare(tangentAt(custom.getInputs(), argument), value, argument,
            /*isSecond=*/false);
  }

  /// A second derivative differentiates the rule, which a `detach` would hide.
  void checkRuleOfRule(unsigned argument) {
    auto slope = [&](Value x) {
      return tangentAt(inputsWith(argument, x), std::nullopt);
    };
    Value input = custom.getInputs()[argument];
    SmallVector<Type> types(
        custom.getTangent().front().back().getOperandTypes());
    size_t count = types.size();
    types.append(SmallVector<Type>(types));
    auto jvp =
        JvpOp::create(builder, types, ValueRange{input, direction(input, 1)});
    Block *body = builder.createBlock(&jvp.getRegion(), {}, input.getType(),
                                      custom.getLoc());
    YieldOp::create(builder, slope(body->getArgument(0)));
    builder.setInsertionPoint(custom);
    compare(jvp.getResults().drop_front(count), slope, argument,
            /*isSecond=*/true);
  }

private:
  using Function = function_ref<SmallVector<Value>(Value)>;

  SmallVector<Value> inputsWith(unsigned argument, Value value) {
    SmallVector<Value> inputs(custom.getInputs());
    inputs[argument] = value;
    return inputs;
  }

  /// Along the direction of one argument, or of all.
  SmallVector<Value> tangentAt(ValueRange inputs,
                               std::optional<unsigned> moving) {
    SmallVector<Value> arguments(inputs);
    for (auto [number, input] : llvm::enumerate(inputs))
      if (isFloat(input.getType()))
        arguments.push_back(
            direction(input, moving.value_or(number) == number));
    return callAt(builder, custom.getTangent(), arguments);
  }

  void compare(ValueRange claimed, Function function, unsigned argument,
               bool isSecond) {
    Value input = custom.getInputs()[argument];
    // Near a pole, as of a root at zero, only a step that shrinks with the
    // input is short enough.
    Value reach = size(input);
    if (isa<ShapedType>(input.getType()))
      reach = SumOp::create(builder, reach);
    Value one = constant(reach, [](int64_t) { return 1.f; });
    reach = arith::SelectOp::create(
        builder,
        arith::CmpFOp::create(builder, arith::CmpFPredicate::OGT, reach,
                              scaled(one, 0)),
        reach, one);
    SmallVector<Value> steps = {scaled(one, ruleStep), scaled(one, -ruleStep),
                                scaled(reach, ruleStep)};
    SmallVector<Value> here = function(input);
    auto moved = llvm::map_to_vector(steps, [&](Value step) {
      return function(
          plus(input, arith::MulFOp::create(builder, direction(input, 1),
                                            spread(step, input))));
    });
    for (auto [result, tangent] : llvm::enumerate(claimed)) {
      Value y = here[result];
      OpBuilder unplaced(builder.getContext());
      auto tensor =
          TensorOp::create(unplaced, custom.getLoc(), Role::Derived, "probe",
                           stackedType(y.getType(), Probe::NumRows));
      symbols.insert(tensor);
      probes.push_back(
          {tensor, custom.getLoc(), argument, unsigned(result), isSecond});
      Value sink = SinkOp::create(builder, tensor);
      auto record = [&](Probe::Row row, Value value) {
        ScatterOp::create(builder, Combine::Set, sink,
                          createIndex(builder, custom.getLoc(), row), value);
      };
      record(Probe::Ran, constant(y, [](int64_t) { return 1.f; }));

      // At a kink, the slope of either side will do.
      SmallVector<Value> slopes;
      Value wrong;
      for (auto [step, there] : llvm::zip_equal(steps, moved)) {
        slopes.push_back(arith::DivFOp::create(builder, minus(there[result], y),
                                               spread(step, y)));
        Value misses = differs(tangent, slopes.back(), y);
        wrong = wrong ? arith::AndIOp::create(builder, wrong, misses) : misses;
      }
      wrong = arith::UIToFPOp::create(builder, y.getType(), wrong);
      Value count =
          isa<ShapedType>(y.getType()) ? SumOp::create(builder, wrong) : wrong;
      auto branch = scf::IfOp::create(
          builder,
          arith::CmpFOp::create(builder, arith::CmpFPredicate::OGT, count,
                                scaled(count, 0)),
          /*withElseRegion=*/false);
      OpBuilder::InsertionGuard guard(builder);
      builder.setInsertionPointToStart(branch.thenBlock());
      record(Probe::Wrong, wrong);
      record(Probe::Claimed, tangent);
      record(Probe::Measured, slopes[0]);
    }
  }

  Value constant(Value like, function_ref<float(int64_t)> element) {
    auto array = dyn_cast<ShapedType>(like.getType());
    if (!array)
      return arith::ConstantOp::create(builder,
                                       builder.getF32FloatAttr(element(0)));
    auto elements = llvm::map_to_vector(llvm::seq(sizeOf(array)), element);
    return arith::ConstantOp::create(
        builder, DenseElementsAttr::get(array, ArrayRef<float>(elements)));
  }

  /// Its elements differ, so that a rule that swaps two is found.
  Value direction(Value input, double length) {
    return constant(input, [&](int64_t i) {
      return length * (1 + std::fmod(0.618034 * i, 1));
    });
  }

  Value spread(Value number, Value like) {
    return isa<ShapedType>(like.getType())
               ? SplatOp::create(builder, like.getType(), number)
               : number;
  }

  Value minus(Value a, Value b) { return arith::SubFOp::create(builder, a, b); }
  Value plus(Value a, Value b) { return arith::AddFOp::create(builder, a, b); }
  Value size(Value a) { return math::AbsFOp::create(builder, a); }
  Value scaled(Value a, double factor) {
    return arith::MulFOp::create(builder, a,
                                 constant(a, [&](int64_t) { return factor; }));
  }

  /// A tangent that is NaN differs from a finite slope.
  Value differs(Value tangent, Value slope, Value y) {
    Value noise =
        plus(scaled(size(y), 1e-6), constant(y, [](int64_t) { return 1e-6f; }));
    Value allowed = plus(scaled(size(slope), slopeTolerance), noise);
    return arith::AndIOp::create(
        builder,
        arith::CmpFOp::create(builder, arith::CmpFPredicate::ORD, slope, slope),
        arith::CmpFOp::create(builder, arith::CmpFPredicate::UGT,
                              size(minus(tangent, slope)), allowed));
  }

  CustomOp custom;
  ImplicitLocOpBuilder builder;
  SymbolTable &symbols;
  std::vector<Probe> &probes;
};

} // namespace

/// Notes each use of a rule from `first` up to `end`, with the number of
/// derivatives around it. A derivative can hold no writes, so its function is
/// also called by itself.
static void findUses(Block::iterator first, Block::iterator end, int order,
                     SmallVectorImpl<std::pair<CustomOp, int>> &uses) {
  for (Operation &op : llvm::make_range(first, end)) {
    if (auto custom = dyn_cast<CustomOp>(op)) {
      uses.emplace_back(custom, order);
    } else if (!isa<JvpOp, GradOp>(op)) {
      for (Region &region : op.getRegions())
        for (Block &block : region)
          findUses(block.begin(), block.end(), order, uses);
    } else if (op.walk([](CustomOp) {
                   return WalkResult::interrupt();
                 }).wasInterrupted()) {
      Operation *before = op.getPrevNode();
      OpBuilder builder(&op);
      Region &function = op.getRegion(0);
      callAt(builder, function,
             op.getOperands().take_front(function.getNumArguments()));
      findUses(before ? std::next(before->getIterator())
                      : op.getBlock()->begin(),
               op.getIterator(), order + 1, uses);
    }
  }
}

std::vector<Probe> verify::addProbes(ModuleOp module) {
  SmallVector<std::pair<CustomOp, int>> uses;
  findUses(module.begin(), module.end(), 0, uses);
  SymbolTable symbols(module);
  std::vector<Probe> probes;
  for (auto [custom, order] : uses)
    for (auto [argument, input] : llvm::enumerate(custom.getInputs())) {
      if (!isFloat(input.getType()))
        continue;
      Prober prober(custom, symbols, probes);
      prober.checkRule(argument);
      if (order > 1)
        prober.checkRuleOfRule(argument);
    }
  return probes;
}
