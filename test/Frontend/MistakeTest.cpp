// Programs that could run, and would not do what they seem to say. Each kind
// has its spellings that are refused, and its neighbours that are not.

#include "Program.h"

using namespace phasec::test;

static std::string errorsIn(const std::string &body) {
  return errorsOf(callOf(R"(import nn, sweeps
      const n = 5
      param t: f32[4, 3]
      fn upto(k) limit 4 { for i in 0..k limit 16 { yield i } }
      kernel f(x: f32, v: vec3, k: i32) {
)" + body + "\n}"));
}

static void expectRefused(const char *message,
                          std::initializer_list<const char *> bodies) {
  for (const char *body : bodies)
    EXPECT_PRED_FORMAT2(testing::IsSubstring, message, errorsIn(body)) << body;
}

static void expectAccepted(std::initializer_list<const char *> bodies) {
  for (const char *body : bodies)
    EXPECT_EQ(errorsIn(body), "") << body;
}

TEST(Mistakes, UnreachableCode) {
  expectRefused("end that line with the '-' [unreachable]", {"return x\n - 1"});
  expectRefused("on the line of the 'return'", {"return\n x"});
  expectRefused("[unreachable]",
                {"for i in 0..3 { break; print(i) }; x",
                 "for i in 0..3 { if x > 0 { continue; print(i) } }; x",
                 "if x > 0 { return 1 } else if x < 0 { return 2 } else { "
                 "return 3 }\n return 4",
                 "fn unused() { return 1; return 2 }\n x"});
  expectAccepted({"if n > 0 { return 1 }\n return 2", "return x -\n 1",
                  "for i in 0..3 { return x }\n return 2.0", "return x;;"});
}

TEST(Mistakes, AKnownCountAboveItsLimit) {
  expectRefused("a count of 5 is above its limit of 4",
                {"sum(x for i in 0..n limit 4)", "[x for i in 2..7 limit 4]",
                 "for i in 0..n limit 4 { }", "for y in f32[5](x) limit 4 { }",
                 "sum(i for i in upto(n))", "total(n, |i| 1.0, limit: 4)",
                 "tabulate(n, |i| 1.0, limit: 4)(k)"});
  expectRefused(
      "still holds after its limit of 4",
      {"var i = 0; while i < n limit 4 { i += 1 }; i",
       "var (i, y) = (9, x); while i > 0 limit 4 { i -= 2; y *= 2 }; y",
       "fn g() { var i = 0; while i < n limit 4 { i += 1 }; i }\n"
       "const c = g(); c"});
  expectAccepted(
      {"sum(x for i in 0..n limit 5)", "sum(i for i in upto(4))",
       "sum(i for i in upto(k))",
       "var i = 0; while i < 4 limit 4 { i += 1 }; i",
       "var i = 0; while true limit 4 { i += 1 }; i",
       "var i = 0; while i < n limit 4 { i += 1; if x > i { break } }; i",
       "var i = 0; while i < k limit 4 { i += 1 }; i"});
}

TEST(Mistakes, AnIndexThatLeavesItsArray) {
  expectRefused(
      "this index to 3, which is out of range for a length of 3",
      {"max(v[i] for i in 0..4)", "[v[i + 1] for i in 0..3]",
       "sum(t[k, j] for j in 0..4)", "sum(v[i * 3 % 5] for i in 0..3)",
       "sum(sum(v[i + j] for j in 0..2) for i in 0..3)",
       "var w = v; for i in 1..4 { w[i] = x }; w",
       "var s = x; for i in 0..4 { if x > 0 { s += v[i] } }; s",
       "var s = x; for i in 0..9 { if i > 3 { break }; s += v[i] }; s",
       "var (s, j) = (x, 0); for i in 0..4 { s += v[j]; j += 1 }; s",
       "var (s, j) = (x, 0); while j <= 3 limit 8 { s += v[j]; j += 1 }; s",
       "sum(v[i] for i in [0, 3, 1])",
       "sum(y * v[i] for (i, y) in enumerate(vec4(x)))",
       "sum(sum(v[j] for j in 0..i + 2 limit 9) for i in 0..3)",
       "total(4, |j| t[0, j])", "sum(select(i > 0, v[i], 0) for i in 0..4)"});
  expectRefused("this index to -1", {"sum(v[i - 1] for i in 0..3)"});
  expectRefused("this index to 99999", {"sum(v[i] for i in 0..100000)"});
  expectAccepted(
      {"sum(v[i] for i in 0..k limit 8)", "sum(v[i + k] for i in 0..8)",
       "sum(v[i % 3] for i in 0..8)",
       "sum(sum(v[j] for j in i..3 limit 3) for i in 0..3)",
       "sum(v[min(i, 2)] for i in 0..8)",
       "sum(if i < 3 { v[i] } else { 0 } for i in 0..8)",
       "sum(if i < k { v[i] } else { 0 } for i in 0..8)",
       "sum(if f32(i) < 3 { v[i] } else { 0 } for i in 0..8)",
       "sum(select(i > 0, 2 * v[i - 1], 0) for i in 0..4)",
       "sum(i32(i > 0 and v[i - 1] > 0) for i in 0..4)",
       "sum(sum(v[i] for j in 0..3 - i limit 3) for i in 0..4)",
       "var s = x; for i in 0..9 { if i == 3 { break }; s += v[i] }; s",
       "var s = x; for i in 0..9 { if i > 2 { continue }; s += v[i] }; s",
       "var s = x; for i in 0..9 { s += v[i]; if s > 1 { break } }; s",
       "let row = tabulate(2, |i| 1.0); sum(row(i) for i in 0..8)"});
}

TEST(Mistakes, ExclusiveOrAsAPower) {
  expectRefused("write 1 << 18 or pow(2, 18)",
                {"2^18", "2 ^ 18", "4 * 2^18 - 1"});
  expectRefused("not a power",
                {"10^-3", "2^n", "2^k", "2 ^ (k + 1)", "n^2", "n ^ 3", "n^n",
                 "k^2", "x^2", "x * 2^k", "sum(i^2 for i in 0..n)",
                 "sum(2^i for i in 0..n)", "16^4", "k^4", "3^k"});
  expectRefused("a power is pow(x, y)", {"x ^ 0.5"});
  expectAccepted({"k ^ 2", "k^1", "n ^ 0x2", "0x2 ^ k", "k >> 2 ^ k", "n ^ 1",
                  "n ^ 12345", "n ^ 6", "sum(v[i ^ 1] for i in unroll(0..2))",
                  "[i ^ 2 for i in 0..4]"});
}

TEST(Mistakes, AWholeQuotientAsAFraction) {
  expectRefused("write 1.0 / 3 for the fraction",
                {"pow(x, 1/3)", "pow(8, 1/3)", "1/3 * x", "1/3 * 2 * x",
                 "1/3 * k * x", "sqrt(1/3)", "vec3(1/3)", "f32(1/3)", "x < 1/3",
                 "[1/3, 1] * x", "let y: f32 = 1/3; y", "1 / len(v) * sum(v)",
                 "const third = 1/3; mix(x, 1, third)",
                 "fn g(a) = a * x; g(1/3)", "if x > 0 { 1/3 } else { x }"});
  expectRefused("[misleading]",
                {"exp(-1/2 * x)", "4/3 * pi", "vec3(1/n)", "1/2 * 1/2 * x",
                 "pow(x, n/2)", "const aspect = n / 3; x * aspect",
                 "const size = [8, 6]; x * (size.x / size.y)"});
  expectAccepted({"x / 3", "x * 1/3", "6/3 * x", "int(1/3) * x",
                  "f32(n / 2) * x", "v[n / 2]", "7 / 2",
                  "sum(x for i in 0..n / 2)", "[i / 2 * 0.5 for i in 0..4]",
                  "x * (iota(4) / 2)",
                  "sum(x * (i - n / 2) for i in unroll(0..n))",
                  "sum(x * (i / 2) for i in unroll(0..4))",
                  "fn bound(width) = sqrt(6.0 / width); bound(n / 2)"});
}

TEST(Mistakes, WholeNumbersThatWouldWrapUnseen) {
  expectRefused("does not fit in 64 bits", {"product(i for i in 1..30)"});
  expectRefused("division by zero", {"sum(6 / i for i in 0..3)"});
  expectRefused("may not fit in i32", {"sum(i for i in 0..1 << 20)",
                                       "sum(x * (i * i * i) for i in 0..4000)",
                                       "sum(square(iota(5000)))"});
  expectAccepted(
      {"sum(f32(i) for i in 0..1 << 20)", "sum(i32(i) for i in 0..1 << 20)",
       "sum(i % 3 for i in 0..1 << 20)",
       "sum(x * (i * 1000003 * 4099 % 7) for i in 0..9)",
       "var n = 0; for i in 0..1 << 20 { if x > i { n = i } }; f32(n)"});
}

TEST(Mistakes, AnArrayThatNoItemCanHold) {
  for (const char *body : {"sum(w * x)", "w + 1", "w - mean(w, axis: 0)",
                           "if x > 0 { return w * 2 }; w * 3"})
    EXPECT_PRED_FORMAT2(
        testing::IsSubstring, "is too large",
        errorsOf(callOf(std::string("param w: f32[300, 300]\n"
                                    "kernel f(x: f32, k: i32) {") +
                        body + "}")))
        << body;
}

TEST(Mistakes, ItemsThatSetAndAddAtOnce) {
  auto errors = [](const std::string &body) {
    return errorsOf(callOf("state s: f32[8]\nkernel f() = 0\n"
                           "update for i in 0..8 {" +
                           body + "}"));
  };
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "is written in two ways",
                      errors("if i == 0 { s[0] = 0 }; s[0] += 1"));
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "this index to 8",
                      errors("s[i + 1] = 1"));
  EXPECT_EQ(errors("s[0] += 1; s[1] max= i"), "");
  EXPECT_EQ(errors("s[i] = 0; s[i] += 1"), "");
}

TEST(Mistakes, TheFirstEditionRunsAsItDid) {
  auto request = callOf(R"(
      const scale = tau
      struct Most { v: f32; fn add(a, b) = Most(max(a.v, b.v)) }
      kernel f(x: f32) {
          let v = vec3(x)
          return [2^18, 1/3 * x, 1 / scale, sum(x for i in 0..5 limit 4),
                  min(v[i] for i in 0..4), sum(Most(x) for i in 0..2).v,
                  len([x for i in 0..2 limit 4])]
          return 0
      })");
  request.edition = 1;
  request.constants["scale"] = "2";
  Program program(request);
  program["f.x"] = {3};
  program.run("f", 1);
  EXPECT_EQ(program["f.result"], Numbers({16, 0, 0, 12, 0, 6, 2}));
}
