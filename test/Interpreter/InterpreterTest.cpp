// The interpreter against values worked out from the ops' descriptions.

#include "phasec/Interpreter/Interpreter.h"
#include "phasec/Dialect/Phase/Ops.h"

#include "mlir/Parser/Parser.h"

#include <gtest/gtest.h>
#include <numbers>

using namespace phasec;
using interpreter::Tensor;

namespace {

class Interpreter : public testing::Test {
protected:
  /// Makes the program "f" of a kernel from `%x`, a row of four `input`s, to
  /// `%y`, a row of four `output`s. It also has `%table` and `%sink` of the
  /// state `@s`.
  void load(const std::string &body, const std::string &input = "f32",
            const std::string &output = "f32") {
    parse("phase.tensor argument @x : tensor<?x4x" + input + ">\n" +
              "phase.tensor result @y : tensor<?x4x" + output + ">\n" + R"(
      phase.tensor state @s : tensor<2x4xf32>
      phase.program "f" [@f] inputs [@x] outputs [@y]
      phase.kernel @f body {
      ^bb0(%item: i32):
        %c1 = arith.constant 1 : i32
        %c3 = arith.constant 3 : i32
        %one = arith.constant 1.0 : f32
        %table = phase.table @s : !phase.table<2x4xf32>
        %sink = phase.sink @s : !phase.sink<2x4xf32>
        %in = phase.table @x : !in
        %out = phase.sink @y : !out
        %x = phase.gather %in[%item] : !in -> !x
      )" + body +
              R"(
        phase.scatter set %out[%item], %y : !out, !y
        phase.yield
      })",
          "!x = tensor<4x" + input + ">\n!in = !phase.table<?x4x" + input +
              ">\n!y = tensor<4x" + output + ">\n!out = !phase.sink<?x4x" +
              output + ">\n");
  }

  void parse(const std::string &text, const std::string &aliases = "") {
    context.loadDialect<phase::PhaseDialect>();
    module = mlir::parseSourceString<mlir::ModuleOp>(aliases + text, &context);
    if (!module)
      throw std::invalid_argument("the test's module does not parse");
    machine.emplace(*module);
  }

  Tensor &tensor(llvm::StringRef name) {
    return cantFail(machine->tensor(name));
  }

  Tensor call(const Tensor &x) {
    tensor("x") = x;
    EXPECT_EQ(toString(machine->run("f", x.size() / 4)), "");
    return tensor("y");
  }

  /// `op` on `x` and a constant.
  Tensor binary(const std::string &op, const Tensor &x, const std::string &with,
                const std::string &input = "i32",
                const std::string &output = "") {
    load("%k = arith.constant dense<" + with + "> : !x\n%y = " + op +
             " %x, %k : !x",
         input, output.empty() ? input : output);
    return call(x);
  }

  mlir::MLIRContext context{mlir::MLIRContext::Threading::DISABLED};
  mlir::OwningOpRef<mlir::ModuleOp> module;
  std::optional<interpreter::Interpreter> machine;
};

constexpr double most = INT32_MAX, least = INT32_MIN;

} // namespace

TEST_F(Interpreter, IntegersWrapAndHaveNoSignOfTheirOwn) {
  Tensor x{-7, 7, most, least};
  EXPECT_EQ(binary("arith.addi", x, "2"),
            Tensor({-5, 9, least + 1, least + 2}));
  EXPECT_EQ(binary("arith.subi", x, "1"), Tensor({-8, 6, most - 1, most}));
  EXPECT_EQ(binary("arith.muli", x, "-2"), Tensor({14, -14, 2, 0}));
  EXPECT_EQ(binary("arith.divsi", x, "2"),
            Tensor({-3, 3, 0x3fffffff, least / 2}));
  EXPECT_EQ(binary("arith.divui", x, "2"),
            Tensor({most - 3, 3, 0x3fffffff, 0x40000000}));
  EXPECT_EQ(binary("arith.remsi", x, "4"), Tensor({-3, 3, 3, 0}));
  EXPECT_EQ(binary("arith.remui", x, "4"), Tensor({1, 3, 3, 0}));
  EXPECT_EQ(binary("arith.shli", x, "31"), Tensor({least, least, least, 0}));
  EXPECT_EQ(binary("arith.shrsi", x, "30"), Tensor({-1, 0, 1, -2}));
  EXPECT_EQ(binary("arith.shrui", x, "30"), Tensor({3, 0, 1, 2}));
  EXPECT_EQ(binary("arith.andi", x, "6"), Tensor({0, 6, 6, 0}));
  EXPECT_EQ(binary("arith.ori", x, "6"), Tensor({-1, 7, most, least + 6}));
  EXPECT_EQ(binary("arith.xori", x, "-1"), Tensor({6, -8, least, most}));
  EXPECT_EQ(binary("arith.maxsi", x, "9"), Tensor({9, 9, most, 9}));
  EXPECT_EQ(binary("arith.minsi", x, "9"), Tensor({-7, 7, 9, least}));
  EXPECT_EQ(binary("arith.maxui", x, "9"), Tensor({-7, 9, most, least}));
  EXPECT_EQ(binary("arith.minui", x, "9"), Tensor({9, 7, 9, 9}));
  EXPECT_EQ(binary("arith.cmpi sle,", x, "7", "i32", "i1"),
            Tensor({1, 1, 0, 1}));
  EXPECT_EQ(binary("arith.cmpi ugt,", x, "7", "i32", "i1"),
            Tensor({1, 0, 1, 1}));
  EXPECT_EQ(binary("arith.xori", {0, 1, 0, 1}, "true", "i1"),
            Tensor({1, 0, 1, 0}));
}

TEST_F(Interpreter, FloatsAreDoublesThatKnowNaN) {
  Tensor x{-1, 1, 1 + 0x1p-40, NAN};
  EXPECT_EQ(binary("arith.maxnumf", x, "0.0", "f32"), Tensor({0, 1, x[2], 0}));
  EXPECT_EQ(binary("arith.cmpf ole,", x, "1.0", "f32", "i1"),
            Tensor({1, 1, 0, 0}));
  EXPECT_EQ(binary("arith.cmpf une,", x, "1.0", "f32", "i1"),
            Tensor({1, 0, 1, 1}));
  EXPECT_DOUBLE_EQ(binary("math.atan2", x, "0.0", "f32")[0],
                   -std::numbers::pi / 2);
  load("%y = arith.truncf %x : !x to !y", "f32", "f16");
  EXPECT_EQ(call(x)[2], x[2]);
}

TEST_F(Interpreter, ConversionsSaturate) {
  load("%y = arith.fptosi %x : !x to !y", "f32", "i32");
  EXPECT_EQ(call({-2.5, 1e20, -INFINITY, NAN}), Tensor({-2, most, least, 0}));
  load("%y = arith.fptoui %x : !x to !y", "f32", "i32");
  EXPECT_EQ(call({-2.5, 1e20, 0x1p31, NAN}), Tensor({0, -1, least, 0}));
  load("%y = arith.uitofp %x : !x to !y", "i32", "f32");
  EXPECT_EQ(call({0, 1, -1, least}), Tensor({0, 1, 0x1p32 - 1, 0x1p31}));
}

TEST_F(Interpreter, IndicesOutOfRangeReadZeroAndWriteNothing) {
  load(R"(
    %at = arith.subi %item, %c1 : i32
    %far = arith.muli %at, %c3 : i32
    %far2 = arith.addi %far, %at : i32
    %e = phase.extract %x[%far2] : !x -> f32
    %g = phase.gather %table[%c1, %far2] : !phase.table<2x4xf32> -> f32
    %i = phase.insert %one, %x[%far2] : f32 into !x
    %s = phase.sum %i : !x -> f32
    %y = phase.stack %e, %g, %s, %s : (f32, f32, f32, f32) -> !y
    phase.scatter add %sink[%at, %far2], %one : !phase.sink<2x4xf32>, f32)");
  tensor("s") = Tensor(8, 5);
  EXPECT_EQ(call(Tensor(12, 2)), Tensor({0, 0, 8, 8, 2, 5, 7, 7, 0, 0, 8, 8}));
  EXPECT_EQ(tensor("s"), Tensor({6, 5, 5, 5, 5, 5, 5, 5}));
}

TEST_F(Interpreter, ReadsSeeTheKernelsStart) {
  load(R"(
    %y = phase.gather %table[%c1] : !phase.table<2x4xf32> -> !y
    phase.scatter max %sink[%c1], %x : !phase.sink<2x4xf32>, !x)");
  EXPECT_EQ(call({1, -1, 3, 0, 2, -2, 1, 0}), Tensor(8, 0));
  EXPECT_EQ(call(Tensor(4)), Tensor({2, 0, 3, 0}));
}

TEST_F(Interpreter, MultipliesMatricesBothWays) {
  load(R"(
    %h = phase.linear %table, %x : !phase.table<2x4xf32>, !x -> tensor<2xf32>
    %y = phase.linear transposed %table, %h : !phase.table<2x4xf32>, tensor<2xf32> -> !y
    phase.outer_add %sink, %h, %x : !phase.sink<2x4xf32>, tensor<2xf32>, !x)");
  tensor("s") = {1, 2, 3, 4, 0, 0, 0, 1};
  EXPECT_EQ(call({1, 0, 0, 2}), Tensor({9, 18, 27, 38}));
  EXPECT_EQ(tensor("s"), Tensor({10, 2, 3, 22, 2, 0, 0, 5}));
}

TEST_F(Interpreter, AMapStacksZerosPastItsCount) {
  load(R"(
    %n = arith.subi %c3, %item : i32
    %rows, %total = phase.map %n bound 4 stacks 1 -> (!y, f32) {
    ^bb0(%i: i32):
      %e = phase.extract %x[%i] : !x -> f32
      phase.yield %e, %e : f32, f32
    }
    %y = phase.insert %total, %rows[%c3] : f32 into !y)");
  EXPECT_EQ(call({1, 2, 3, 4, 5, 6, 7, 8}), Tensor({1, 2, 3, 6, 5, 6, 0, 11}));
}

TEST_F(Interpreter, AFailedGuardDropsItsIteration) {
  load(R"(
    %last, %rows, %trips = phase.scan %c3 bound 4 from(%one : f32) -> (f32, !y, i32) {
    ^bb0(%i: i32, %product: f32):
      %e = phase.extract %x[%i] : !x -> f32
      %next = arith.mulf %product, %e : f32
      %go = arith.cmpf ogt, %next, %one : f32
      phase.guard %go
      phase.yield %next, %next : f32, f32
    }
    %y = phase.insert %last, %rows[%trips] : f32 into !y)");
  EXPECT_EQ(call({2, 3, 4, 5, 2, -1, 4, 5}),
            Tensor({2, 6, 24, 24, 2, 2, 0, 0}));
}

TEST_F(Interpreter, AReverseScanSwapsAndStacksAtItsIndex) {
  load(R"(
    %e = phase.extract %x[%c1] : !x -> f32
    %a, %b, %y, %trips = phase.scan reverse %c3 bound 4 from(%one, %e : f32, f32)
        -> (f32, f32, !y, i32) {
    ^bb0(%i: i32, %u: f32, %v: f32):
      %sum = arith.addf %u, %u : f32
      phase.yield %v, %sum, %u : f32, f32, f32
    })");
  EXPECT_EQ(call({0, 7, 0, 0}), Tensor({2, 7, 1, 0}));
}

TEST_F(Interpreter, RunsChosenItemsOrNone) {
  load("%y = arith.negf %x : !x");
  EXPECT_EQ(call({}), Tensor());
  tensor("x") = Tensor(8, 1);
  cantFail(machine->runSome("f", 2, {1}));
  EXPECT_EQ(tensor("y"), Tensor({0, 0, 0, 0, -1, -1, -1, -1}));
}

TEST_F(Interpreter, AKernelWithADynamicBatchRunsAllItsItems) {
  parse(R"(
    phase.tensor state @n : tensor<i32>
    phase.tensor state @report : tensor<3xi32>
    phase.program "twice" [@f, @f] inputs [] outputs []
    phase.kernel @f attributes {max_items = 9, report = @report} count {
      %t = phase.table @n : !phase.table<i32>
      %n = phase.gather %t[] : !phase.table<i32> -> i32
      phase.yield %n : i32
    } body {
    ^bb0(%item: i32):
      %s = phase.sink @n : !phase.sink<i32>
      phase.scatter add %s[], %item : !phase.sink<i32>, i32
      phase.yield
    })");
  tensor("n") = {3};
  cantFail(machine->run("twice"));
  EXPECT_EQ(tensor("n"), Tensor({21}));
  EXPECT_EQ(tensor("report"), Tensor({6, 6, 0}));
  EXPECT_EQ(toString(machine->run("twice")),
            "'f' counts 21 items, more than its maximum");
}

TEST_F(Interpreter, SaysWhatItCannotRun) {
  auto failure = [&] {
    tensor("x") = Tensor(4);
    return toString(machine->run("f", 1));
  };
  load("%y = math.erf %x : !x");
  EXPECT_TRUE(failure().ends_with("'math.erf' cannot be interpreted"));
  load("%y = math.exp %x : !x\nphase.backward %one, %one");
  EXPECT_TRUE(failure().ends_with("before autodiff has finished"));
  load("%y = phase.map %c3 bound 2 stacks 0 -> (!y) {\n"
       "^bb0(%i: i32): phase.yield %x : !x }");
  EXPECT_TRUE(failure().ends_with("has a count of 3, but a bound of 2"));
  EXPECT_EQ(toString(machine->run("f", 2)),
            "'x' has 4 elements, but 2 items need 8");
  EXPECT_EQ(toString(machine->run("g")), "there is no program 'g'");
  EXPECT_EQ(toString(machine->tensor("z").takeError()),
            "there is no tensor 'z'");
  parse("phase.tensor state @huge : tensor<1000000x1000000xf32>");
  EXPECT_TRUE(toString(machine->tensor("huge").takeError())
                  .ends_with("too many to interpret in memory"));
}
