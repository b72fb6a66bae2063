// Which optimiser a parameter gets, and the order in which optimisers run.

#include "Program.h"

using namespace phasec::test;
using phasec::frontend::Entry;
using testing::IsSubstring;

/// These ignore the gradient, which is zero in a `Program`.
static const std::string adders = R"(import optim
    optimizer Add(amount) { update for i in 0..size { value[i] += amount } }
    field Pair { param a: f32; param b: f32 }
    field One { param w: f32 }
    let (pair, one) = (Pair(), One())
    let both = [pair, one]
)";

static phasec::frontend::Request withClauses(const std::string &clauses) {
  return stepOf(adders + "train fit() batch 1 with " + clauses + " = 0");
}

static Numbers afterAStep(const phasec::frontend::Request &request) {
  Program program(request);
  program.run("fit");
  return {program["pair.a"][0], program["pair.b"][0], program["one.w"][0]};
}

TEST(Optimizers, TheNarrowerClauseWinsInEitherOrder) {
  const std::tuple<std::string, std::string, Numbers> cases[] = {
      {"pair", "pair.b", {1, 2, 0}},
      {"one", "one.w", {0, 0, 2}},
      {"both", "both[1]", {1, 1, 2}},
      {"[pair.a, pair.b]", "pair.a", {2, 1, 0}},
      {"pair", "[pair.a, one]", {2, 1, 2}}};
  for (const auto &[wide, narrow, expected] : cases) {
    std::string first = "Add(1) for " + wide, second = "Add(2) for " + narrow;
    EXPECT_EQ(afterAStep(withClauses(first + ", " += second)), expected);
    EXPECT_EQ(afterAStep(withClauses(second + ", " += first)), expected);
  }
}

TEST(Optimizers, UnclearClausesAreRefused) {
  for (const char *clauses :
       {"Add(1) for pair, Add(2) for pair",
        "Add(1) for [pair.a, pair.b], Add(2) for [pair.b, one]"})
    EXPECT_PRED_FORMAT2(IsSubstring, "is given to two optimizers",
                        errorsOf(withClauses(clauses)));
  EXPECT_PRED_FORMAT2(IsSubstring, "takes whole tensors",
                      errorsOf(stepOf(R"(import optim
      param w: f32[2, 2]
      train fit() with Sgd() for w[0] = 0)")));
}

TEST(Optimizers, TheFirstClauseWinsInTheFirstEdition) {
  auto request = withClauses("Add(1) for pair, Add(2) for pair.b");
  request.edition = 1;
  EXPECT_EQ(afterAStep(request), Numbers({1, 1, 0}));
}

TEST(Optimizers, UpdatesRunInStepAcrossParameters) {
  Program program(stepOf(adders + R"(
      state total: f32
      field Count(amount) { update { total += amount } }
      optimizer Share(amount, doubles = false) {
          if doubles { update { total += amount } }
          counter = Count(amount)
          update for i in 0..size { value[i] = total }
      }
      train fit() batch 1 with Share(1) for pair, Share(10, true) = 0)"));
  program.run("fit");
  for (const char *name : {"pair.a", "pair.b", "one.w"})
    EXPECT_EQ(program[name], Numbers({22})) << name;
}

static Program twoBlocks(const std::string &first, const std::string &second) {
  auto request =
      stepOf("import optim\nparam w: f32\nkernel f() = w\n"
             "train fit() batch 1 with " +
             first + " = 0\ntrain tune() batch 1 with " + second + " = 0");
  request.entries.push_back({"tune", Entry::Kind::Step});
  request.entries.push_back({"f"});
  return Program(request);
}

static void descend(Program &program, const char *block) {
  program["w.gradient"] = {-1};
  program.run(block);
}

TEST(Optimizers, AdamCountsItsOwnSteps) {
  Program program = twoBlocks("Adam(0.25, epsilon: 0)", "Adam(2, epsilon: 0)");
  for (int round = 1; round <= 2; ++round) {
    for (int i = 0; i < 8; ++i)
      descend(program, "fit");
    descend(program, "tune");
    EXPECT_TRUE(near(program["w"], {4.0 * round}, 1e-4));
  }
  EXPECT_EQ(program["training.applied"], Numbers({18}));
}

TEST(Optimizers, KernelsSeeWhatTheLatestBlockDid) {
  for (const char *second :
       {"Adam(2, epsilon: 0)", "Adam(2, epsilon: 0, average: 0.5)"}) {
    Program program = twoBlocks("Adam(1, epsilon: 0, average: 0.5)", second);
    descend(program, "fit");
    descend(program, "tune");
    program.run("f", 1);
    EXPECT_TRUE(near(program["f.result"], {3}, 1e-4)) << second;
  }
}

TEST(Optimizers, ManyParametersEachCountTheirSteps) {
  Program program(stepOf(R"(import optim
      field One { param w: f32 }
      let many = [One() for i in 0..70]
      train fit() batch 1 with Adam() = 0)"));
  program.run("fit");
  for (int i = 0; i < 70; ++i)
    EXPECT_EQ(program["many." + std::to_string(i) + ".w.clock.steps"],
              Numbers({1}));
}
