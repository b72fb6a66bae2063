// Checks that no partition changes a loss or a gradient, with buffers so small
// that they overflow all the time.

#include "PlanRunner.h"
#include "phasec/Autodiff/Passes.h"
#include "phasec/Dialect/Phase/Simplify.h"
#include "phasec/Frontend/Lower.h"
#include "phasec/Schedule/Passes.h"

#include "mlir/Pass/PassManager.h"

#include <gtest/gtest.h>

#include <random>

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;
using namespace phasec::schedule;
using interpreter::Tensor;

namespace {

/// The losses, and the gradients by name.
using Outcome = std::map<std::string, Tensor>;

struct Limits {
  int64_t activations, items, samples;
  bool layered = false;
  std::vector<int64_t> rounds = {};
};

/// The parameter is a train block of ray-loops.phase.
class ScheduleTest : public testing::TestWithParam<std::string> {
protected:
  void SetUp() override {
    context.loadDialect<PhaseDialect, tile::TileDialect, plan::PlanDialect>();
    frontend::Request request;
    request.sources = cantFail(frontend::loadSources(
        PHASEC_SOURCE_DIR "/test/Schedule/ray-loops.phase"));
    request.entries.emplace_back().name = GetParam();
    auto lowered = frontend::lower(request, context);
    ASSERT_TRUE(bool(lowered)) << toString(lowered.takeError());
    source = std::move(*lowered);
  }

  static KernelOp findKernel(ModuleOp module) {
    KernelOp kernel;
    module.walk(
        [&](BackwardOp op) { kernel = op->getParentOfType<KernelOp>(); });
    return kernel;
  }

  OwningOpRef<ModuleOp> partitioned(const Limits &limits) {
    OwningOpRef<ModuleOp> module = source->clone();
    findKernel(*module)->setAttr(
        "partition",
        tile::PartitionAttr::get(
            &context, true, true, limits.activations, true, limits.items,
            limits.samples, /*weights=*/limits.layered ? 64 : 0, limits.layered,
            DenseI64ArrayAttr::get(&context, limits.rounds),
            /*micro_batches=*/1, /*checkpoints=*/false));
    return module;
  }

  void runPasses(ModuleOp module, bool flatten) {
    PassManager passes(&context);
    passes.addPass(createSimplifyPass());
    // Only launches can exchange values within a bundle.
    if (flatten)
      addLoopPasses(passes, /*isGpu=*/true);
    passes.addPass(createSplitRayLoops());
    passes.addPass(createCutMaps());
    autodiff::addPasses(passes);
    passes.addPass(createSimplifyPass());
    passes.addPass(createStoreLayers());
    if (flatten) {
      passes.addPass(createFlattenKernels());
      passes.addPass(createPlaceScratch());
    }
    ASSERT_TRUE(succeeded(passes.run(module)));
  }

  /// Fills the parameters and arguments, and makes room for the results. An
  /// item's arguments do not depend on the number of items.
  void fill(function_ref<Tensor &(StringRef)> tensor, int64_t items) {
    for (auto op : source->getOps<TensorOp>()) {
      Tensor &elements = tensor(op.getSymName());
      if (!op.getType().hasStaticShape())
        elements.resize(items * sizeOf(rowType(op.getType())));
      std::mt19937 random(op.getRole() == Role::Param ? elements.size() : 0);
      for (double &element : elements)
        if (op.getRole() == Role::Argument)
          element = random() / 0x1p32;
        else if (op.getRole() == Role::Param)
          element = random() / 0x1p32 - 0.5;
    }
  }

  Outcome collect(function_ref<Tensor &(StringRef)> tensor) {
    Outcome outcome;
    for (auto op : source->getOps<TensorOp>()) {
      if (op.getRole() == Role::Result)
        outcome["loss"] = tensor(op.getSymName());
      if (std::optional<StringRef> gradient = op.getGradient())
        outcome[gradient->str()] = tensor(*gradient);
    }
    return outcome;
  }

  Outcome interpret(OwningOpRef<ModuleOp> module, int64_t items) {
    runPasses(*module, /*flatten=*/false);
    interpreter::Interpreter interpreter(*module);
    auto tensor = [&](StringRef name) -> Tensor & {
      return cantFail(interpreter.tensor(name));
    };
    fill(tensor, items);
    EXPECT_EQ(toString(interpreter.run(GetParam(), items)), "");
    return collect(tensor);
  }

  /// What a kernel without a partition gives.
  Outcome reference(int64_t items) { return interpret(source->clone(), items); }

  plan::ProgramOp findProgram(ModuleOp module) {
    return *llvm::find_if(module.getOps<plan::ProgramOp>(), [](auto program) {
      return program.getName() == GetParam();
    });
  }

  /// Gives the kernel a count, and a report if its batch is to be dynamic.
  static void makeCounted(ModuleOp module, int64_t items, bool isDynamic) {
    KernelOp kernel = findKernel(module);
    ImplicitLocOpBuilder builder(kernel.getLoc(), kernel);
    TensorOp::create(builder, Role::State, "report",
                     stackedType(builder.getI32Type(), 3));
    if (isDynamic)
      kernel.setReport("report");
    kernel.setMaxItems(std::max<int64_t>(items, 1));
    builder.createBlock(&kernel.getCount());
    YieldOp::create(builder, createIndex(builder, kernel.getLoc(), items));
  }

  static void expectSame(const Outcome &actual, const Outcome &expected) {
    for (const auto &[name, elements] : expected) {
      ASSERT_EQ(actual.at(name).size(), elements.size()) << name;
      for (auto [at, element] : llvm::enumerate(elements))
        ASSERT_NEAR(actual.at(name)[at], element, 1e-9) << name << " at " << at;
    }
  }

  /// Calls the flattened kernel, a chunk at a time.
  void checkCall(const Limits &limits, int items) {
    OwningOpRef<ModuleOp> module = partitioned(limits);
    runPasses(*module, /*flatten=*/true);
    plan::ProgramOp program = findProgram(*module);
    ASSERT_TRUE(program.getChunked());
    PlanRunner runner(*module);
    auto tensor = std::bind_front(&PlanRunner::tensor, &runner);
    fill(tensor, items);
    double done = 0;
    do {
      Tensor &call = tensor(*program.getCall()) = {done, items - done, -1};
      ASSERT_EQ(toString(runner.run(program)), "");
      double ran = call[2];
      if (std::optional<uint64_t> fixed = program.getChunkItems())
        ran = std::min<double>(*fixed, items - done);
      ASSERT_GE(ran, std::min(items, 1));
      done += ran;
    } while (done < items);
    EXPECT_EQ(done, items);
    expectSame(collect(tensor), reference(items));
  }

  /// Takes as many micro-batches as a captured step does, so that some find no
  /// items.
  void checkStep(const Limits &limits, int64_t items) {
    OwningOpRef<ModuleOp> module = partitioned(limits);
    makeCounted(*module, items, /*isDynamic=*/true);
    runPasses(*module, /*flatten=*/true);
    plan::ProgramOp program = findProgram(*module);
    EXPECT_EQ(program.getMaxItems(), items);
    auto repeats = program.getOps<plan::RepeatOp>();
    ASSERT_FALSE(repeats.empty());
    uint64_t least = *(*repeats.begin()).getLeastItems();
    PlanRunner runner(*module);
    auto tensor = std::bind_front(&PlanRunner::tensor, &runner);
    fill(tensor, items);
    ASSERT_EQ(toString(runner.run(program, llvm::divideCeil(items, least))),
              "");
    EXPECT_EQ(tensor("report")[0], items);
    expectSame(collect(tensor), reference(items));
  }

  MLIRContext context{MLIRContext::Threading::DISABLED};
  OwningOpRef<ModuleOp> source;
};

} // namespace

TEST_P(ScheduleTest, SplitAndCutKeepResults) {
  Outcome expected = reference(20);
  ASSERT_TRUE(llvm::any_of(expected.at("cells.gradient"),
                           [](double element) { return element != 0; }));
  for (int64_t activations : {0, 4})
    expectSame(interpret(partitioned({activations, 1, 1}), 20), expected);
}

TEST_P(ScheduleTest, CallsRunInChunks) {
  checkCall({0, 16, 100}, 0);
  checkCall({0, 16, 1}, 3);
  checkCall({4, 8, 100}, 20);
}

TEST_P(ScheduleTest, StoredLayersKeepResults) {
  checkCall({4, 8, 100, /*layered=*/true}, 20);
}

TEST_P(ScheduleTest, DroppedItemsLeaveNoTrace) {
  constexpr int64_t asked = 120;
  OwningOpRef<ModuleOp> module = partitioned({0, asked, 100});
  makeCounted(*module, asked, /*isDynamic=*/true);
  runPasses(*module, /*flatten=*/true);
  PlanRunner runner(*module);
  auto tensor = std::bind_front(&PlanRunner::tensor, &runner);
  fill(tensor, asked);
  ASSERT_EQ(toString(runner.run(findProgram(*module))), "");

  const Tensor &report = tensor("report");
  double ran = report[0], kept = report[1], demand = report[2];
  EXPECT_GE(ran, 1);
  EXPECT_LT(ran, asked);
  EXPECT_GE(kept, 1);
  EXPECT_LE(kept, 2 * 100) << "no kernel has more than two ray loops";
  EXPECT_GT(demand, 1024);
  Outcome expected = reference(ran);
  expected.at("loss").resize(asked);
  expectSame(collect(tensor), expected);
}

TEST_P(ScheduleTest, GivenItemsAllRunInMicroBatches) {
  checkStep({0, 16, 100}, 21);
}

TEST_P(ScheduleTest, KernelsWithAFixedBatchRunAllItems) {
  OwningOpRef<ModuleOp> module = partitioned({0, 1, 1});
  makeCounted(*module, 10, /*isDynamic=*/false);
  runPasses(*module, /*flatten=*/true);
  PlanRunner runner(*module);
  auto tensor = std::bind_front(&PlanRunner::tensor, &runner);
  fill(tensor, 10);
  ASSERT_EQ(toString(runner.run(findProgram(*module))), "");
  expectSame(collect(tensor), reference(10));
}

namespace {
class ManyItemsTest : public ScheduleTest {};
class RoundsTest : public ScheduleTest {};
} // namespace

TEST_P(RoundsTest, KeepResults) {
  checkCall({0, 16, 100, /*layered=*/false, {1}}, 20);
  checkCall({4, 16, 40, /*layered=*/true, {3, 9, 100}}, 30);
}

TEST_P(RoundsTest, GivenItemsAllRunInMicroBatches) {
  checkStep({4, 25, 60, /*layered=*/false, {3, 9}}, 25);
}

TEST_P(RoundsTest, DropWholeItemsAndReportAllTheirSamples) {
  constexpr int64_t asked = 60;
  auto step = [&](const Limits &limits, int64_t items, Tensor &report) {
    OwningOpRef<ModuleOp> module = partitioned(limits);
    makeCounted(*module, items, /*isDynamic=*/true);
    runPasses(*module, /*flatten=*/true);
    PlanRunner runner(*module);
    auto tensor = std::bind_front(&PlanRunner::tensor, &runner);
    fill(tensor, asked);
    EXPECT_EQ(toString(runner.run(findProgram(*module))), "");
    report = tensor("report");
    return collect(tensor);
  };
  Tensor divided, whole;
  Outcome actual =
      step({0, asked, 150, /*layered=*/false, {4}}, asked, divided);
  ASSERT_GE(divided[0], 1);
  ASSERT_LT(divided[0], asked);
  expectSame(actual, step({0, asked, 4000}, int64_t(divided[0]), whole));
  EXPECT_EQ(divided[0], whole[0]);
  EXPECT_EQ(divided[1], whole[1]);
}

INSTANTIATE_TEST_SUITE_P(RayLoops, RoundsTest,
                         testing::Values("stops", "stops_midway",
                                         "evenly_until_opaque", "twice"),
                         [](const auto &info) { return info.param; });

TEST_P(ManyItemsTest, OffsetsComeFromGroupTotals) {
  checkCall({0, 300, 3000}, 310);
}

INSTANTIATE_TEST_SUITE_P(RayLoops, ManyItemsTest, testing::Values("stops"));

INSTANTIATE_TEST_SUITE_P(RayLoops, ScheduleTest,
                         testing::Values("stops", "stops_midway", "evenly",
                                         "evenly_until_opaque", "branches",
                                         "twice", "neighbours", "traces",
                                         "coded", "mapped", "points", "patch"),
                         [](const auto &info) { return info.param; });
