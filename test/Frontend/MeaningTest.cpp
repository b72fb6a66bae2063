// Results that must not depend on a program's spelling, layout or sizes.

#include "Program.h"

#include <cmath>
#include <set>

using namespace phasec::test;

static Numbers afterUpdates(const std::string &declarations) {
  Program program(stepOf("import optim\ntrain fit() batch 1 with Sgd() = 0\n" +
                         declarations));
  program.run("fit");
  return program["s"];
}

TEST(Meaning, AnUpdateReadsWhatWasThereBeforeIt) {
  EXPECT_EQ(afterUpdates(R"(state s: i32[2] = 5
      update for i in 0..9 { s[i % 2] = s[i % 2] + 1 })"),
            Numbers({6, 6}));
  EXPECT_EQ(afterUpdates(R"(state s: f32[2] = 1
      update for i in 0..8 { s[i / 4] += 0.5 * s[i / 4] })"),
            Numbers({3, 3}));
  EXPECT_EQ(afterUpdates(R"(state s: f16[2] = 3
      update for i in 0..8 { s[step % 2] *= 2 })"),
            Numbers({6, 3}));
  EXPECT_EQ(afterUpdates(R"(state s: bool[2]
      state which: i32[4] = |i| i / 2
      update for i in 0..4 { let j = which[i]; s[j] = not s[j] })"),
            Numbers({1, 1}));
}

static Numbers withConstant(const std::string &usual, const std::string &given,
                            const std::string &result) {
  auto request = callOf("const c = " + usual + "\nkernel f() = " + result);
  request.constants["c"] = given;
  Program program(request);
  program.run("f", 1);
  return program["f.result"];
}

TEST(Meaning, AReplacedConstKeepsItsType) {
  for (const char *usual : {"1.5", "-1.5", "tau", "sqrt(2)", "f32(3)"})
    EXPECT_EQ(withConstant(usual, "4", "1 / c"), Numbers({0.25})) << usual;
  EXPECT_EQ(withConstant("[0.5, 1]", "[2, 4]", "1 / c"), Numbers({0.5, 0.25}));
  EXPECT_EQ(
      withConstant("(a: 1, b: 1.0)", "(a: 4, b: 4)", "f32(9 / c.a) + 1 / c.b"),
      Numbers({2.25}));
  EXPECT_EQ(withConstant("u32(1)", "0", "c - 1 > 0"), Numbers({1}));
  EXPECT_EQ(withConstant("3", "4", "9 / c"), Numbers({2}));
  EXPECT_THROW(withConstant("0.5", "1/2", "c"), std::runtime_error);
}

TEST(Meaning, SumsUseAStructsOwnAdd) {
  const std::string declarations = R"(
      struct Most { v: f32
          fn add(a, b) = Most(max(a.v, b.v))
      }
      fn each(y) { for i in 0..3 { yield Most(y - i) } })";
  for (const char *body :
       {"sum(Most(x - i) for i in 0..3).v", "sum(Most(-2 - i) for i in 0..3).v",
        "sum(Most(x - i) for i in unroll(0..3)).v",
        "sum(Most(x - i) for i in 0..i32(-x) limit 4).v",
        "sum((Most(x - i), 1) for i in 0..3).0.v", "sum(m for m in each(x)).v",
        "sum([Most(x - 1), Most(x)]).v", "sum([Most(x - i) for i in 0..40]).v",
        "sum([[Most(x - i - j) for j in 0..2] for i in 0..3]).v"})
    EXPECT_EQ(evaluate(body, {-2}, declarations), Numbers({-2})) << body;
}

TEST(Meaning, ALongLoopComputesAsAShortOneDoes) {
  for (double n : {4096, 4097, 20000}) {
    std::string count = "const n = " + std::to_string(int(n));
    for (const char *body :
         {"f32(sum(i * i for i in 0..n))",
          "var s = 0; for i in 0..n { s += i * i }; f32(s)",
          "f32(sum(sum(i * i for i in 0..n) for _ in 0..2) / 2)",
          "f32(sum(if i > 0 { i * i } else { 0 } for i in 0..n))"})
      EXPECT_TRUE(
          near(evaluate(body, {0}, count), {(n - 1) * n * (2 * n - 1) / 6}))
          << n << ": " << body;
  }
}

TEST(Meaning, RowsAreTheSameForAKnownCount) {
  const std::string declarations = R"(
      fn upto(n) { for i in 0..n limit 4 { yield i + 1.0 } }
      fn rows(n) = concat([i + 1.0 for i in 0..n limit 4], [y for y in upto(n)])
      fn means(n) = [mean(i + 1.0 for i in 0..n limit 4), mean(y for y in upto(n)),
                     f32(all(i < 2 for i in 0..n limit 4))])";
  const std::tuple<int, Numbers, Numbers> cases[] = {
      {0, {0, 0, 0, 0, 0, 0, 0, 0}, {0, 0, 1}},
      {2, {1, 2, 0, 0, 1, 2, 0, 0}, {1.5, 1.5, 1}},
      {4, {1, 2, 3, 4, 1, 2, 3, 4}, {2.5, 2.5, 0}}};
  for (const auto &[n, rows, means] : cases)
    for (const std::string &count :
         {std::to_string(n), std::string("i32(x)")}) {
      EXPECT_EQ(evaluate("rows(" + count + ")", {double(n)}, declarations),
                rows);
      EXPECT_EQ(evaluate("means(" + count + ")", {double(n)}, declarations),
                means);
    }
}

static const std::string draws = R"(
    param w: f32[2] = uniform(0, 1)
    state s: f32[2]
    update { s[0] = random(f32) }; update { s[1] = random(f32) }
    fn noise() = random(f32) + random(f32)
    struct Odd { v: f32; fn add(a, b) = Odd(random(f32)) }
    fn maker() = || random(f32)
    kernel f() {
        let g = maker()
        let o = Odd(0)
        return [random(f32), random(f32), noise(), noise(), normal(), g(), g(),
                maker()(), (o + o).v, (o + o).v, w[0], w[1], s[0], s[1]]
    }
    train fit() batch 1 with Sgd(0) = 0)";

static Numbers drawn(const std::string &source) {
  auto request = stepOf("import optim\n" + source);
  request.entries.push_back({"f"});
  Program program(request);
  program.run("fit");
  program.run("f", 1);
  return program["f.result"];
}

TEST(Meaning, RandomNumbersFollowNamesAndNotLayout) {
  Numbers numbers = drawn(draws);
  EXPECT_EQ(std::set(numbers.begin(), numbers.end()).size(), numbers.size());

  std::string spread = "// A comment.\nfn other() = random(f32)\n";
  for (char c : draws)
    spread += c == '\n' ? "\n\n  " : c == '(' ? "( " : std::string(1, c);
  spread.insert(spread.find("let g"), "let unused = sin(1) * 2; ");
  EXPECT_EQ(drawn(spread), numbers);
}
