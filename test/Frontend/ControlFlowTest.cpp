// Branches, jumps, loops and generators, against the same logic in C++.

#include "Program.h"

#include <regex>

using namespace phasec::test;

static const Numbers inputs{-1, 0, 1, 2, 3, 5, 8, 13, 40};

template <typename Reference>
static Numbers expected(Reference reference) {
  Numbers results;
  for (double x : inputs)
    results.push_back(reference(int(x)));
  return results;
}

TEST(ControlFlow, EarlyReturns) {
  EXPECT_EQ(evaluate(R"(
      if x < 0 { return 0 }
      var y = x
      if x > 2 {
          y *= 2
          if x > 6 { return -y }
      } else if x == 1 { return 0.5 }
      y + 1)",
                     inputs),
            expected([](int x) {
              return x < 0    ? 0
                     : x > 6  ? -2 * x
                     : x > 2  ? 2 * x + 1
                     : x == 1 ? 0.5
                              : x + 1;
            }));
}

/// `count` lines, in which # is the line's number.
static std::string repeated(int count, const std::string &line) {
  std::string text;
  for (int k = 0; k < count; ++k)
    text += std::regex_replace(line, std::regex("#"), std::to_string(k)) + "\n";
  return text;
}

TEST(ControlFlow, BindingsOutliveAnyNumberOfJumps) {
  // More than could be nested.
  std::string steps = repeated(600, "let (a, b) = (a + b, (b + #) % 7)\n"
                                    "var c = a; c %= 101; total += c\n"
                                    "if 20 * i32(x) < # { return total + b }");
  EXPECT_EQ(evaluate("let (a, b) = (i32(x) + 1, 1); var total = a\n" + steps +
                         "return -total",
                     inputs),
            expected([](int x) {
              int a = x + 1, b = 1, total = a;
              for (int k = 0; k < 600; ++k) {
                a += std::exchange(b, (b + k) % 7);
                total += a % 101;
                if (20 * x < k)
                  return total + b;
              }
              return -total;
            }));
}

TEST(ControlFlow, WhatIsKnownStaysKnownAfterManyJumps) {
  auto stop = [](const std::string &between) {
    return repeated(12, between + "\nif x == # { return f(#) }");
  };
  auto reference = [](int step) {
    return expected([=](int x) {
      return x >= 0 && x < 12 ? x + step * (x + 1) * x : x + 12 * x * step + 12;
    });
  };
  EXPECT_EQ(evaluate("var k = 0; fn f(n) = x\n" + stop("k += 1") +
                         "const n = k; return x + n",
                     inputs),
            reference(0));
  EXPECT_EQ(evaluate("let k = 0; fn f(n) = x\n" + stop("let k = k + 1") +
                         "const n = k; return x + n",
                     inputs),
            reference(0));
  // A closure holds values of the branch that made it.
  EXPECT_EQ(evaluate("let f = |n| x\n" + stop("let f = plus(f, x)") +
                         "return f(0) + 12",
                     inputs,
                     "fn plus(f, x) { let y = x * 1; return |n| f(n) + y }"),
            reference(1));
}

TEST(ControlFlow, ManyJumpsInALoop) {
  std::string steps = repeated(9, "let t = total + #\n"
                                  "if (t + i) % 11 == 0 { continue }\n"
                                  "if t > 9 * i32(x) { break }\n"
                                  "total = t + 1");
  EXPECT_EQ(evaluate("var total = i32(x) + 1\nfor i in 0..20 {\n" + steps +
                         "}\nreturn total",
                     inputs),
            expected([](int x) {
              int total = x + 1;
              for (int i = 0; i < 20; ++i)
                for (int k = 0; k < 9 && (total + k + i) % 11; ++k) {
                  if (total + k > 9 * x)
                    return total;
                  total += k + 1;
                }
              return total;
            }));
}

TEST(ControlFlow, JumpsMeanTheSameInEveryKindOfLoop) {
  Numbers reference = expected([](int x) {
    int total = 0;
    for (int i = 0; i < 10; ++i) {
      if (i > x + 4)
        break;
      if (i % 3 == x % 3)
        continue;
      for (int j = 0; j < 4; ++j) {
        total += j;
        if (total == 2 * x + 5)
          return -total;
        if (j == i)
          break;
      }
      if (total > 30)
        break;
      total += 1;
    }
    return total;
  });
  for (std::string range : {"0..10", "unroll(0..10)", "iota(10)",
                            "0..10 + 0 * n limit 12", "upto(10)"}) {
    for (std::string inner : {"0..4", "unroll(0..4)", "upto(4)"})
      EXPECT_EQ(evaluate(R"(
          let n = i32(x)
          var total = 0
          for i in )" + range +
                             R"( {
              if i > n + 4 { break }
              if i % 3 == n % 3 { continue }
              for j in )" + inner +
                             R"( {
                  total += j
                  if total == 2 * n + 5 { return -total }
                  if j == i { break }
              }
              if total > 30 { break }
              total += 1
          }
          total)",
                         inputs, "fn upto(n) { for i in 0..n { yield i } }"),
                reference)
          << range << ", " << inner;
  }
}

TEST(ControlFlow, CountsAreClampedToTheLimit) {
  EXPECT_EQ(evaluate("sum(i for i in 2..i32(x) limit 6)", inputs),
            Numbers({0, 0, 0, 0, 2, 9, 27, 27, 27}));
  EXPECT_EQ(evaluate("[i + 1 for i in 0..i32(x) limit 3]", {2}),
            Numbers({1, 2, 0}));
  EXPECT_EQ(evaluate("var y = x\nwhile y < 20 limit 3 { y *= 2 }\ny", inputs),
            Numbers({-8, 0, 8, 16, 24, 20, 32, 26, 40}));
}

TEST(ControlFlow, Reductions) {
  EXPECT_EQ(evaluate(R"(
      let a = [x - i for i in 0..20]
      [sum(a), min(a), max(a), product(a[..3]), product(y for y in a[..3]),
       max(-y for y in a), min(u32(y) for y in a[..3]), sum(y for y in [])])",
                     {4}),
            Numbers({-110, -15, 4, 24, 24, 15, 2, 0}));
}

TEST(ControlFlow, LoopsUnrollWhereTheyNeedTheirIndex) {
  EXPECT_EQ(evaluate(R"(
      let functions = [square, identity]
      var h = [x]
      for f in functions { h = concat(h, f(h)) }
      concat(h, [sum(h[..i + 1]) for i in 0..3], [functions[i](x) for i in 0..2]))",
                     {3}),
            Numbers({3, 9, 3, 9, 3, 12, 15, 9, 3}));
}

TEST(ControlFlow, TablesAreComputedAtCompileTime) {
  EXPECT_EQ(evaluate("primes(5)[i32(x)] + scale", {0, 4}, R"(
      const scale = sum(i for i in 0..5000) / 3000000
      fn primes(count) {
          var found = []
          var n = 2
          while len(found) < count {
              if sum(i32(n % p == 0) for p in found) == 0 { found = concat(found, n) }
              n += 1
          }
          return found
      })"),
            Numbers({6, 15}));
}

static const char *const generators = R"(
    fn multiples(k, n) limit 5 {
        if n == 8 { return }
        var i = 0
        while i < n limit 100 {
            i += 1
            if i % k != 0 { continue }
            yield (value: i, of: k)
            if i == 12 { break }
        }
    }
    fn odd_sums(n) {
        var total = 0
        for m in multiples(3, n) {
            total += m.value
            if total % 2 == 1 { yield total }
        }
    }
    fn digits(values) {
        var number = 0
        for value in values { number = 100 * number + value }
        return number
    })";

TEST(ControlFlow, Generators) {
  EXPECT_EQ(evaluate("sum(m.value for m in multiples(2, i32(x)))", inputs,
                     generators),
            Numbers({0, 0, 0, 2, 2, 6, 0, 30, 30}));
  EXPECT_EQ(evaluate("max(m.value * m.of for m in multiples(4, i32(x)))",
                     {5, 40}, generators),
            Numbers({16, 48}));
  EXPECT_EQ(evaluate("digits(odd_sums(i32(x)))", inputs, generators),
            Numbers({0, 0, 0, 0, 3, 3, 0, 309, 309}));
}

TEST(ControlFlow, AGeneratorsValuesFormAnArray) {
  EXPECT_EQ(evaluate("[m.value for m in multiples(2, i32(x))]", {5, 8, 40},
                     generators),
            Numbers({2, 4, 0, 0, 0, 0, 0, 0, 0, 0, 2, 4, 6, 8, 10}));
  EXPECT_EQ(evaluate("let all = [m for m in multiples(3, i32(x)) limit 3]\n"
                     "concat(all.value, all[1].of)",
                     {7}, generators),
            Numbers({3, 6, 0, 3}));
}

TEST(ControlFlow, AGeneratorsOtherLoopsAreOrdinary) {
  EXPECT_EQ(evaluate("sum(y for y in doubled(x))", {0, 1, 3, 20}, R"(
      fn doubled(x) {
          for k in 1..3 {
              var y = k * x
              for i in 0..8 {
                  if y > 30 { return }
                  y *= 2
                  if y > 10 { break }
              }
              yield y
          }
      })"),
            Numbers({0, 32, 24, 40}));
}

TEST(ControlFlow, RecursionOnAnIndexUnrolls) {
  EXPECT_EQ(
      evaluate("[power(x, n) for n in 0..3]", {3},
               "fn power(x, n) = if n == 0 { 1 } else { x * power(x, n - 1) }"),
      Numbers({1, 3, 9}));
}

TEST(ControlFlow, AGeneratorStartsAfreshEachTime) {
  EXPECT_EQ(evaluate("let g = odd_sums(i32(x))\n"
                     "[digits(g), digits(g), sum(v for v in g limit 1)]",
                     {9}, generators),
            Numbers({309, 309, 3}));
}
