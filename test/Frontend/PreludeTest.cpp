// The prelude's functions, against the C library and closed forms.

#include "Program.h"

#include <cmath>
#include <complex>

using namespace phasec::test;

TEST(Prelude, ElementwiseFunctions) {
  for (double x : {-0.75, 0.3}) {
    double y = std::abs(x);
    EXPECT_TRUE(near(evaluate("let y = abs(x)\n"
                              "[ceil(x), round(x), fract(x), mod(x, 0.5), "
                              "sign(x), rsqrt(y), log2(y), log10(y),\n"
                              "tan(x), asin(x), acos(x), atan(x), exp2(x), "
                              "pow(y, x), pow(x, 3), pow(x, -2),\n"
                              "relu(x), leaky_relu(x, 0.5), sigmoid(x), "
                              "softplus(x, 10), silu(x), trunc_exp(x),\n"
                              "smoothstep(0, 2, y)]",
                              {x}),
                     {std::ceil(x),
                      std::round(x),
                      x - std::floor(x),
                      x < 0 ? 0.25 : 0.3,
                      x / y,
                      1 / std::sqrt(y),
                      std::log2(y),
                      std::log10(y),
                      std::tan(x),
                      std::asin(x),
                      std::acos(x),
                      std::atan(x),
                      std::exp2(x),
                      std::pow(y, x),
                      x * x * x,
                      1 / (x * x),
                      std::max(x, 0.0),
                      std::max(x, x / 2),
                      1 / (1 + std::exp(-x)),
                      std::log1p(std::exp(10 * x)) / 10,
                      x / (1 + std::exp(-x)),
                      std::exp(x),
                      y * y * (3 - y) / 4}));
  }
}

TEST(Prelude, EdgesOfTheDomain) {
  EXPECT_EQ(
      evaluate("[pow(x, 2.5), pow(x, x), pow(x, 0), pow(3, 20) - 3486784400,"
               " softplus(x + 1000), normalize(vec3(x)).x]",
               {0}),
      Numbers({0, 1, 1, 1, 1000, 0}));
  EXPECT_EQ(evaluate("is_finite([1 / x, x / x, x])", {0}), Numbers({0, 0, 1}));
}

TEST(Prelude, Vectors) {
  EXPECT_TRUE(near(evaluate(R"(
      let (a, b) = (vec3(x, 2, 2), vec3(0, 0, 1))
      concat(cross(a, b), reflect(a, b), normalize(a), distance(a, 2 * b), Ray(b, a).at(2),
             flatten(outer(a.xy, b.yz)), mean(a), f32([any(a > 1), all(a > 1)])))",
                            {1}),
                   {2, -1, 0, 1, 2, -2, 1. / 3, 2. / 3, 2. / 3, std::sqrt(5),
                    2, 4,  5, 0, 1, 0,  2,      5. / 3, 1,      0}));
}

TEST(Prelude, ComplexNumbers) {
  using namespace std::complex_literals;
  std::complex<double> z = 0.5 + 2i;
  std::complex<double> w =
      std::exp(1i * z) * z / (3.0 - z) + 2.0 / z - conj(z) / 4.0;
  EXPECT_TRUE(near(evaluate(R"(
      let z = x + 2i
      let w = exp(1i * z) * z / (3 - z) + 2 / z + -conj(z) / 4
      [w.re, w.im, abs(w), arg(w)])",
                            {0.5}),
                   {w.real(), w.imag(), abs(w), arg(w)}));
}

static constexpr size_t items = 4096;
/// Four standard deviations of the mean of that many values of variance 1.
static constexpr double chance = 4.0 / 64;

TEST(Prelude, RandomNumbersAreUncorrelated) {
  // Calls, elements, iterations and callers all differ, and so do neighbouring
  // items.
  constexpr size_t width = 10;
  Numbers values = evaluate(R"(
      var carried = vec2(0)
      for i in 0..2 { carried[i] = draw() }
      concat(draw(), draw(), uniform(vec2(-1), 1) * sqrt(3), [draw() for i in 0..2], carried,
             normal(), (random_below(2) - 0.5) * 2))",
                            Numbers(items + 1),
                            "fn draw() = (random(f32) - 0.5) * sqrt(12)");
  for (size_t a = 0; a < width; ++a) {
    for (size_t b = a; b < 2 * width; ++b) {
      double mean = 0, covariance = 0;
      for (size_t item = 0; item < items; ++item) {
        mean += values[item * width + a] / items;
        covariance +=
            values[item * width + a] * values[item * width + b] / items;
      }
      EXPECT_NEAR(mean, 0, chance) << a;
      EXPECT_NEAR(covariance, a == b, 1.5 * chance) << a << ' ' << b;
    }
  }
}

TEST(Prelude, RandomNumbersFollowTheSeedAndTheStep) {
  auto draw = [](const char *path, double seed, double step) {
    phasec::frontend::Request request = callOf("kernel f() = random(u32[2])");
    request.sources.main.path = path;
    Program program(request);
    program["training.seed"] = {seed};
    program["training.step"] = {step};
    program.run("f", 2);
    return program["f.result"];
  };
  EXPECT_EQ(draw("a.phase", 0, 1), draw("elsewhere/b.phase", 0, 1));
  EXPECT_NE(draw("a.phase", 0, 1), draw("a.phase", 0, 0));
  EXPECT_NE(draw("a.phase", 0, 1), draw("a.phase", 1, 0));
}

TEST(Prelude, InstancesAreInitialisedDifferently) {
  Program program(callOf("field F { param w: f32[4] = uniform(-1, 1) }\n"
                         "let pair = [F() for i in 0..2]\nkernel f() = 0"));
  EXPECT_NE(program["pair.0.w"], program["pair.1.w"]);
}
