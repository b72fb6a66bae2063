// A training step: optimisers, updates and the bookkeeping of training.phase.

#include "Program.h"

#include <cmath>

using namespace phasec::test;

static constexpr double batch = 4;

static std::string trainedWith(const std::string &optimizers) {
  return "import optim\nparam w: f32[2] = 1\nparam other: f32 = 1\n"
         "kernel f() = w\n"
         "train fit() batch 4 with " +
         optimizers + " { return (loss: sum(w), error: 0.25) }";
}

/// One step, as if its backward pass had found this mean gradient of `w`.
static void step(Program &program, Numbers gradient) {
  program["training.items"] = {batch};
  for (double &element : gradient)
    element *= batch;
  program["w.gradient"] = gradient;
  program.run("fit");
}

TEST(Training, AdamMatchesItsPaper) {
  Program program(
      stepOf(trainedWith("Adam(rate: 0.125, beta1: 0.5, beta2: 0.75, epsilon: "
                         "0.25, l2: 0.5, weight_decay: 0.25)")));
  double w = 1, m = 0, v = 0, t = 0;
  for (double gradient : {2.0, -1.0, 0.5}) {
    step(program, {gradient, gradient});
    double g = gradient + 0.5 * w;
    m = 0.5 * m + 0.5 * g;
    v = 0.75 * v + 0.25 * g * g;
    ++t;
    w -= 0.125 * (m / (1 - std::pow(0.5, t)) /
                      (std::sqrt(v / (1 - std::pow(0.75, t))) + 0.25) +
                  0.25 * w);
    EXPECT_TRUE(near(program["w"], {w, w}));
    EXPECT_EQ(program["w.gradient"], Numbers({0, 0}));
  }
  EXPECT_EQ(program["training.step"], Numbers({3}));
}

TEST(Training, SparseAdamLeavesUntouchedElementsAlone) {
  Program program(stepOf(trainedWith("Adam(rate: 0.25, sparse: true)")));
  step(program, {1, 1});
  step(program, {0, 1});
  EXPECT_TRUE(near(program["w"], {0.75, 0.5}, 1e-4));
  EXPECT_TRUE(near(program["w.moment"], {0.1, 0.19}));
}

TEST(Training, KernelsReadTheAverage) {
  phasec::frontend::Request request =
      stepOf(trainedWith("Adam(rate: 0.25, average: 0.5)"));
  request.entries.push_back({"f"});
  Program program(request);
  program.run("f", 1);
  EXPECT_EQ(program["f.result"], Numbers({1, 1}));
  step(program, {1, 0});
  step(program, {1, 0});
  program.run("f", 1);
  EXPECT_TRUE(near(program["f.result"], {(0.75 + 2 * 0.5) / 3, 1}, 1e-4));
  step(program, {0, 0});
  EXPECT_TRUE(near(program["training.loss"], {1.5}, 1e-4));
}

TEST(Training, GroupsAndMomentum) {
  Program program(
      stepOf(trainedWith("Adam(), Sgd(rate: 0.5, momentum: 0.5) for w")));
  step(program, {1, 2});
  step(program, {1, 0});
  EXPECT_EQ(program["w"], Numbers({-0.25, -0.5}));
  EXPECT_EQ(
      program.savedTensors(),
      std::vector<std::string>({"w", "other", "w.velocity", "other.moment",
                                "other.variance", "other.clock.steps"}));
}

TEST(Training, Schedules) {
  Program program(callOf(R"(import optim
      const rates = [exponential_decay(16, 1), cosine_decay(3, 1, hold: 0.25),
                     step_decay(8, 0.5, every: 10, after: 20), warm_up(2, 100)]
      kernel f() = [rate() for rate in rates])"));
  auto at = [&](double progress, double step) {
    program["training.progress"] = {progress};
    program["training.step"] = {step};
    program.run("f", 1);
    return program["f.result"];
  };
  EXPECT_TRUE(near(at(0, 0), {16, 3, 8, 0.02}));
  EXPECT_TRUE(near(at(0.5, 19), {4, 2.5, 8, 0.4}));
  EXPECT_TRUE(near(at(1, 30), {1, 1, 2, 0.62}));
}

TEST(Training, AnOverflowSkipsTheOptimizer) {
  for (double fault : {INFINITY, NAN}) {
    Program program(stepOf(trainedWith("Sgd(rate: 1)")));
    step(program, {1, fault});
    EXPECT_EQ(program["w"], Numbers({1, 1}));
    step(program, {1, 2});
    EXPECT_EQ(program["w"], Numbers({0, -1}));
    EXPECT_EQ(program["training.loss"], Numbers({2}));
    EXPECT_EQ(program["training.error"], Numbers({0.25}));
  }
}

TEST(Training, ItemsAdaptToTheSamplesThatTheyKeep) {
  // The update stands in for a ray loop.
  Program program(stepOf(R"(import optim, training
      extern kept: i32
      extern demand: i32
      update { training.report[1] = kept; training.report[2] = demand }
      train fit() batch 6400 with Sgd() = 0)"));
  auto next = [&](double kept, double demand) {
    program["kept"] = {kept};
    program["demand"] = {demand};
    program.run("fit");
    return program["training.items"][0];
  };
  EXPECT_EQ(next(800, 10), 200);
  EXPECT_EQ(next(5120, 10), 250);
  EXPECT_EQ(next(6400, 2048), 112);
  EXPECT_EQ(next(112, 1024), 6400);
}

TEST(Training, UpdatesRunInOrderAfterTheOptimizer) {
  Program program(stepOf(trainedWith("Sgd(rate: 1)") + R"(
      state seen: f32[4]
      state total: f32
      state most: i32[2]
      update { seen[step] = w[0] }
      update for i in 1..5 when step % 2 == 1 {
          if i == 2 { return }
          total += seen[0] + i
          most[i % 2] max= i
      })"));
  step(program, {3, 0});
  EXPECT_EQ(program["total"], Numbers({0}));
  step(program, {1, 0});
  EXPECT_EQ(program["seen"], Numbers({-2, -3, 0, 0}));
  EXPECT_EQ(program["total"], Numbers({2}));
  EXPECT_EQ(program["most"], Numbers({4, 3}));
}
