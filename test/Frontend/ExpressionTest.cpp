// What expressions mean, whether they are folded or run.

#include "Program.h"

using namespace phasec::test;

TEST(Expression, FoldingAgreesWithRunTime) {
  for (std::string type : {"i32", "u32"}) {
    for (std::string op : {"+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>",
                           "<", "<=", ">", ">=", "==", "!="}) {
      Numbers both = evaluate(
          "let zero = " + type +
              "(x)\n"
              "return [op(a, b), op(a + zero, b + zero)]",
          {0},
          "const a = " + type + "([7, -7, 7, -2147483648, 2147483647, -1])\n" +
              "const b = " + type + "([2, 2, -33, -1, 2147483647, 32])\n" +
              "fn op(a, b) = a " + op + " b");
      EXPECT_EQ(Numbers(both.begin(), both.begin() + 6),
                Numbers(both.begin() + 6, both.end()))
          << type << ' ' << op;
    }
  }
}

TEST(Expression, IntegerDivisionIsTotal) {
  EXPECT_EQ(evaluate("[7 / i32(x), 7 % i32(x), i32(7 / u32(x))]", {0, 2}),
            Numbers({7, 0, 7, 3, 1, 3}));
}

TEST(Expression, ConversionsSaturate) {
  Numbers expected{2147483647, -2147483648, -2, 0};
  EXPECT_EQ(evaluate("i32([1e20, -1e20, -2.9, 0.0 / 0.0] + x)", {0}), expected);
  EXPECT_EQ(evaluate("i32([1e20, -1e20, -2.9, 0.0 / 0.0])", {0}), expected);
  EXPECT_EQ(evaluate("[f32(u32(x)), f32(bool(x)), f32(u32(i32(x)))]", {-1}),
            Numbers({0, 1, 4294967295}));
}

TEST(Expression, UntypedNumbersHave64Bits) {
  EXPECT_EQ(
      evaluate("[(1 << 40) / (1 << 38), (1e16 + 2) - 1e16, int(7 / 2), 7 / 2.0,"
               " int(1e10) / 1_000_000_000]",
               {0}),
      Numbers({4, 2, 3, 3.5, 10}));
}

TEST(Expression, Precedence) {
  EXPECT_EQ(
      evaluate("[1 + 2 * 3, 1 << 2 + 1, 6 & 3 ^ 1 | 8, -2 * -3, 8 - 4 - 2,"
               " i32(5 & 1 == 1), i32(not 1 > 2 and false or true)]",
               {0}),
      Numbers({7, 8, 11, 6, 2, 1, 1}));
}

TEST(Expression, SlicesAndSwizzles) {
  EXPECT_EQ(
      evaluate("let v = [1, 2, 3, 4] * x\n"
               "concat(v[1..3], v[3..], v[..1], v.zyx, v.gb, v.a, v[2..2])",
               {1}),
      Numbers({2, 3, 4, 1, 3, 2, 1, 2, 3, 4}));
}

TEST(Expression, ARunTimeIndexOutOfRangeGivesZero) {
  EXPECT_EQ(
      evaluate("var a = [5, 6]\na[i32(x) + 2] = 9\na[i32(x)]", {-1, 0, 1, 2}),
      Numbers({0, 5, 6, 0}));
}

TEST(Expression, PartsAreAssigned) {
  EXPECT_EQ(evaluate(R"(
      var m = f32[2, 3](0)
      m[1][2] = x
      m[0, 0..2] = [1, 2]
      m[1].yx += [3, 4]
      var ray = Ray(m[0], m[1])
      ray.origin.z max= 7
      var pair = (1, x)
      pair.0 *= 5
      concat(ray.origin, ray.direction, pair.0))",
                     {9}),
            Numbers({1, 2, 7, 4, 3, 9, 5}));
}

TEST(Expression, ArgumentsDefaultsAndClosures) {
  EXPECT_EQ(evaluate(R"(
      let k = x
      let scale = |y| k * y
      let k = 100
      let (b, a) = swap(1, x)
      [twice(scale)(1), affine(x), affine(x, b: 0), a, b, swap(1, 2).first, k])",
                     {3}, R"(
      fn twice(f) = |x| f(f(x))
      fn affine(x, a = 2, b = a + 1) = a * x + b
      fn swap(a, b) -> (first: f32, second: f32) = (second: a, first: b))"),
            Numbers({9, 9, 6, 1, 3, 2, 100}));
}

TEST(Expression, RecursionEndsAtCompileTime) {
  EXPECT_EQ(
      evaluate("power(x, 5)", {2},
               "fn power(x, n) = if n == 0 { 1 } else { x * power(x, n - 1) }"),
      Numbers({32}));
}

TEST(Expression, ArraysOfStructs) {
  EXPECT_EQ(evaluate(R"(
      var z = [complex(x * i, 1) for i in 0..3]
      z[0] = 5 + 6i
      require(type_of(z) == complex[3] and len(z) == 3, "an array of structs")
      concat(z.re, z[i32(x)].re, sum(z).im, (z * [1, 2, 3]).im))",
                     {2}),
            Numbers({5, 2, 4, 4, 8, 6, 2, 3}));
}

TEST(Expression, MatrixProducts) {
  EXPECT_EQ(
      evaluate("let m = [[1, 2], [3, 4]] * x\n"
               "concat(w @ [x, 1], m @ [1, -1], flatten(m @ transpose(m)))",
               {1}, "param w: f32[3, 2] = |i, j| 10 * i + j"),
      Numbers({1, 21, 41, -1, -1, 5, 11, 11, 25}));
}

TEST(Expression, Initialisers) {
  Program program(callOf(R"(
      state rows: f32[2, 3] = [1, 2, 3]
      state byRow: i32[2, 2] = |i| [i, -i]
      state scalar: u32 = 7
      state half: f16[2] = |i| rows[1][i] + 0.5
      kernel f() = half)"));
  EXPECT_EQ(program["rows"], Numbers({1, 2, 3, 1, 2, 3}));
  EXPECT_EQ(program["byRow"], Numbers({0, 0, 1, -1}));
  EXPECT_EQ(program["scalar"], Numbers({7}));
  program.run("f", 1);
  EXPECT_EQ(program["f.result"], Numbers({1.5, 2.5}));
}
