// Differentiates a small kernel, and checks the result in independent ways.

#include "GradientCheck.h"

#include "phasec/Autodiff/Passes.h"
#include "phasec/Dialect/Phase/Ops.h"

#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"

#include <gtest/gtest.h>
#include <numeric>
#include <random>

using namespace mlir;
using namespace phasec;
using namespace phasec::interpreter;
using namespace phasec::phase;
using llvm::cantFail;
using test::GradientCheck;

static constexpr double seed = 0.75;
static constexpr size_t matrixSize = 16, numParameters = 24;

static constexpr const char *head = R"(
phase.tensor param @w : tensor<4x4xf32> {gradient = @w.gradient}
phase.tensor param @p : tensor<2x4xf32> {gradient = @p.gradient}
phase.tensor derived @w.gradient : tensor<4x4xf32>
phase.tensor derived @p.gradient : tensor<2x4xf32>
phase.tensor state @notes : tensor<4xf32>
phase.tensor state @loss : tensor<f32>
phase.tensor state @slope : tensor<f32>
phase.program "f" [@f] inputs [] outputs []
phase.kernel @f body {
^bb0(%item: i32):
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c2 = arith.constant 2 : i32
  %c3 = arith.constant 3 : i32
  %c4 = arith.constant 4 : i32
  %zero = arith.constant 0.0 : f32
  %half = arith.constant 0.5 : f32
  %one = arith.constant 1.0 : f32
  %n = arith.addi %item, %c1 : i32
  %notes = phase.sink @notes : !phase.sink<4xf32>
  %w = phase.table @w : !phase.table<4x4xf32>
  %wv = phase.table @w : !phase.table<16xf32>
  %.p = phase.table @p : !phase.table<2x4xf32>
  %x = phase.gather %.p[%c0] : !phase.table<2x4xf32> -> tensor<4xf32>
  %y = phase.gather %.p[%c1] : !phase.table<2x4xf32> -> tensor<4xf32>
  %a = phase.extract %x[%c0] : tensor<4xf32> -> f32
  %b = phase.extract %y[%c0] : tensor<4xf32> -> f32
)";

static constexpr const char *tail = R"(
  %.total = phase.sink @loss : !phase.sink<f32>
  phase.scatter add %.total[], %loss : !phase.sink<f32>, f32
  %.seed = arith.constant 0.75 : f32
  phase.backward %loss, %.seed
  phase.yield
})";

GradientCheck::GradientCheck(StringRef body)
    : context(MLIRContext::Threading::DISABLED), zeros(numParameters) {
  context.loadDialect<PhaseDialect>();
  source = parseSourceString<ModuleOp>((head + body + tail).str(), &context);
  if (!source)
    throw std::invalid_argument("the test's kernel does not parse");
  std::mt19937 random(1);
  for (size_t i = 0; i < numParameters; ++i) {
    values.push_back(0.2 + random() * 0x1p-32);
    direction.push_back(random() * 0x1p-31 - 1);
  }
  for (auto create :
       {autodiff::createMakeTangents, autodiff::createSeparateLinear,
        autodiff::createTranspose}) {
    stages.push_back((stages.empty() ? source : stages.back())->clone());
    PassManager passes(&context);
    passes.addPass(create());
    if (failed(passes.run(*stages.back())))
      throw std::invalid_argument("autodiff failed");
  }
  derivatives = runBackward();
}

static Tensor &tensor(Interpreter &interpreter, StringRef name) {
  return cantFail(interpreter.tensor(name));
}

Interpreter GradientCheck::run(ModuleOp module, const Tensor &parameters,
                               const Tensor &gradients) {
  Interpreter interpreter(module, {.ignoreBackward = module == *source});
  auto write = [&](const std::string &suffix, ArrayRef<double> elements) {
    tensor(interpreter, "w" + suffix) = elements.take_front(matrixSize);
    tensor(interpreter, "p" + suffix) = elements.drop_front(matrixSize);
  };
  write("", parameters);
  write(".gradient", gradients);
  EXPECT_EQ(toString(interpreter.run("f", 4)), "");
  return interpreter;
}

Tensor GradientCheck::runBackward() {
  Interpreter before = run(*source, values, zeros);
  Interpreter after = run(*stages.back(), values, zeros);
  // Constants fold in f32.
  for (const char *name : {"loss", "notes"})
    for (auto [actual, expected] :
         llvm::zip(tensor(after, name), tensor(before, name)))
      EXPECT_NEAR(actual, expected, 1e-6 * (1 + std::abs(expected))) << name;
  Tensor gradient = tensor(after, "w.gradient");
  llvm::append_range(gradient, tensor(after, "p.gradient"));
  for (double &element : gradient)
    element /= seed;
  return gradient;
}

double GradientCheck::slopeAlong(const Tensor &along) const {
  return std::transform_reduce(along.begin(), along.end(), derivatives.begin(),
                               0.0);
}

void GradientCheck::expectFiniteDifference(const Tensor &along) {
  constexpr double step = 1e-6;
  auto loss = [&](double distance) {
    Tensor moved = values;
    for (auto [value, change] : llvm::zip_equal(moved, along))
      value += distance * change;
    Interpreter interpreter = run(*source, moved, zeros);
    return tensor(interpreter, "loss")[0];
  };
  double high = loss(step), expected = (high - loss(-step)) / (2 * step);
  EXPECT_NEAR(slopeAlong(along), expected,
              1e-6 * (1 + std::abs(high) + std::abs(expected)));
}

void GradientCheck::expectFiniteDifferences() {
  for (size_t i = 0; i < numParameters; ++i) {
    SCOPED_TRACE("parameter " + std::to_string(i));
    Tensor axis = zeros;
    axis[i] = 1;
    expectFiniteDifference(axis);
  }
}

/// Makes a linearised kernel read its direction from the gradients, and add its
/// tangents to `@slope`.
static void runForwards(ModuleOp module) {
  module.walk([](TangentOp tangent) {
    OpBuilder builder(tangent);
    tangent.replaceAllUsesWith(
        TableOp::create(builder, tangent.getLoc(), tangent.getType(),
                        tensorOf(tangent.getTable()).getGradientAttr())
            .getResult());
    tangent.erase();
  });
  module.walk([&](PullbackOp pullback) {
    ImplicitLocOpBuilder builder(pullback.getLoc(), pullback);
    Value slope =
        SinkOp::create(builder, module.lookupSymbol<TensorOp>("slope"));
    ScatterOp::create(builder, Combine::Add, slope, ValueRange(),
                      arith::MulFOp::create(builder, pullback.getTangent(),
                                            pullback.getSeed()));
    pullback.erase();
  });
}

void GradientCheck::expectTransposeIdentity() {
  double expected = seed * slopeAlong(direction);
  for (size_t count : {1, 2}) {
    Module module = stages[count - 1]->clone();
    runForwards(*module);
    Interpreter interpreter = run(*module, values, direction);
    EXPECT_NEAR(tensor(interpreter, "slope")[0], expected,
                1e-7 * (1 + std::abs(expected)))
        << "after pass " << count;
  }
}
