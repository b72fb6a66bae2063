// Each rule against finite differences, the transpose identity or a closed
// form.

#include "GradientCheck.h"

#include "llvm/Support/MemoryBuffer.h"

#include <gtest/gtest.h>

using namespace phasec;
using interpreter::Tensor;
using test::GradientCheck;

static void expectDerivatives(const std::string &body) {
  GradientCheck check(body);
  EXPECT_TRUE(llvm::any_of(check.gradient(), [](double g) { return g != 0; }));
  check.expectFiniteDifferences();
  check.expectTransposeIdentity();
}

/// A loss that weighs each element of `%r` differently.
static const std::string weigh = R"( : tensor<4xf32>
  %weights = arith.constant dense<[1.0, -2.0, 3.0, 0.5]> : tensor<4xf32>
  %weighed = arith.mulf %r, %weights : tensor<4xf32>
  %loss = phase.sum %weighed : tensor<4xf32> -> f32)";

TEST(Gradient, Unary) {
  for (std::string op : {"math.exp", "math.log", "math.sqrt", "math.sin",
                         "math.cos", "math.tanh", "arith.negf"}) {
    SCOPED_TRACE(op);
    expectDerivatives("%r = " + op + " %x" + weigh);
  }
  expectDerivatives(
      "%d = arith.subf %x, %y : tensor<4xf32>\n%r = math.absf %d" + weigh);
}

TEST(Gradient, Binary) {
  for (std::string op : {"arith.addf", "arith.subf", "arith.mulf", "arith.divf",
                         "arith.maxnumf", "arith.minnumf", "math.atan2"})
    for (std::string operands : {"%x, %y", "%x, %k", "%k, %x"}) {
      SCOPED_TRACE(op + " " + operands);
      expectDerivatives(
          "%k = arith.constant dense<[0.1, 1.5, 0.1, 1.5]> : tensor<4xf32>\n"
          "%r = " +
          op + " " + operands + weigh);
    }
}

TEST(Gradient, Programs) {
  auto file = llvm::MemoryBuffer::getFile(PHASEC_SOURCE_DIR
                                          "/test/Autodiff/Inputs/losses.txt");
  ASSERT_TRUE(file);
  for (llvm::StringRef body :
       llvm::drop_begin(llvm::split((*file)->getBuffer(), "\n\n"))) {
    SCOPED_TRACE(body.split('\n').first.str());
    expectDerivatives(body.str());
  }
}

/// Where `%a` and `%b` are among the parameters.
static constexpr size_t a = 16, b = 20;

TEST(Gradient, StopsAtDetachAndFloor) {
  GradientCheck check(R"(
    %fixed = phase.detach %a : f32
    %product = arith.mulf %fixed, %b : f32
    %whole = math.floor %a : f32
    %loss = arith.addf %product, %whole : f32)");
  Tensor expected(24);
  expected[b] = 4 * check.parameters()[a];
  for (auto [actual, wanted] : llvm::zip_equal(check.gradient(), expected))
    EXPECT_DOUBLE_EQ(actual, wanted);
}

TEST(Gradient, FollowsACustomRuleThatIsNotTheDerivative) {
  GradientCheck check(R"(
    %loss = phase.custom %a : (f32) -> f32 primal {
    ^bb0(%u: f32):
      %r = math.floor %u : f32
      phase.yield %r : f32
    } tangent {
    ^bb0(%u: f32, %du: f32):
      phase.yield %du : f32
    })");
  EXPECT_EQ(check.gradient()[a], 4);
  check.expectTransposeIdentity();
}

TEST(Gradient, IsZeroWhereARectifierTies) {
  GradientCheck check(R"(
    %fixed = phase.detach %a : f32
    %tie = arith.subf %a, %fixed : f32
    %loss = arith.maxnumf %tie, %zero : f32)");
  EXPECT_EQ(check.gradient()[a], 0);
}

TEST(Gradient, AddsUpOverSeveralBackwardOps) {
  GradientCheck check(R"(
    %loss = arith.mulf %a, %b : f32
    %seed = arith.constant 1.5 : f32
    phase.backward %loss, %seed)");
  EXPECT_DOUBLE_EQ(check.gradient()[a], 3 * 4 * check.parameters()[b]);
  check.expectTransposeIdentity();
}

TEST(Gradient, IsNotSpoiltByInfinitiesThatWereNotUsed) {
  // One is past the guard, one in the other branch, and one in a carried value
  // that the loss ignores.
  GradientCheck check(R"(
    %rows = phase.map %c4 bound 4 stacks 1 -> (tensor<4xf32>) {
    ^bb0(%i: i32):
      %left = arith.subi %c3, %i : i32
      %f = arith.sitofp %left : i32 to f32
      %q = arith.divf %a, %f : f32
      phase.yield %q : f32
    }
    %r:3 = phase.scan %c4 bound 4 from(%zero, %zero : f32, f32) -> (f32, f32, i32) {
    ^bb0(%i: i32, %sum: f32, %ignored: f32):
      %go = arith.cmpi slt, %i, %c2 : i32
      phase.guard %go
      %q = phase.extract %rows[%i] : tensor<4xf32> -> f32
      %next = arith.addf %sum, %q : f32
      %huge = arith.divf %q, %zero : f32
      %worse = arith.addf %ignored, %huge : f32
      phase.yield %next, %worse : f32, f32
    }
    phase.scatter set %notes[%c4], %r#1 : !phase.sink<4xf32>, f32
    %never = arith.cmpf olt, %a, %zero : f32
    %loss = scf.if %never -> f32 {
      %huge = arith.divf %a, %zero : f32
      scf.yield %huge : f32
    } else {
      scf.yield %r#0 : f32
    })");
  EXPECT_DOUBLE_EQ(check.gradient()[a], 4 * (1.0 / 3 + 1.0 / 2));
}
