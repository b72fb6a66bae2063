// The CUDA device, against a stand-in for the driver.

#include "MockCuda.h"
#include "Testing.h"
#include "phasec/Runtime/CudaDevice.h"

namespace phasec::runtime {
namespace {

using enum Access;
using Lines = std::vector<std::string>;

class Cuda : public ::testing::Test {
protected:
  void SetUp() override { mock = {}; }
  void TearDown() override {
    device.reset();
    EXPECT_EQ(mock.live, 0);
  }

  Result<Instance> create(const Plan &plan) {
    if (!device)
      device = take(CudaDevice::open(MOCK_CUDA));
    std::vector<Binary> binaries;
    for (const Kernel &kernel : plan.kernels)
      binaries.push_back(
          {kernel.symbol, take(device->assemble(".entry " + kernel.symbol))});
    auto code = device->load(plan, binaries);
    PHASEC_TRY(code.status());
    return Instance::create(*device, plan, std::move(*code));
  }

  MockCuda &mock = mockCuda();
  std::unique_ptr<CudaDevice> device;
  Plan counter{{makeBuffer("n", Role::State, {}, ElementType::I32)},
               {{"k", {{0, Write}}, 1, 1, 32}},
               {{"step", {launchStep(0)}}}};
};

TEST_F(Cuda, Opening) {
  EXPECT_EQ(take(CudaDevice::open(MOCK_CUDA))->info().description,
            "Mock (sm_90, 2.0 GiB)");
  EXPECT_FAILS(CudaDevice::open(MOCK_CUDA ".absent"), "no NVIDIA driver");
  mock.sm = 70;
  EXPECT_FAILS(CudaDevice::open(MOCK_CUDA), "is sm_70; sm_75");
  mock.gpus = 0;
  EXPECT_FAILS(CudaDevice::open(MOCK_CUDA), "finds no GPU");
}

TEST_F(Cuda, TheDriverFillsInTheRow) {
  mock.hasWatchdog = 1;
  auto gpu = take(CudaDevice::open(MOCK_CUDA));
  const TargetInfo &target = gpu->info().target;
  EXPECT_EQ(target.multiprocessors, 4);
  EXPECT_EQ(target.l2Bytes, 8 << 20);
  EXPECT_EQ(target.sharedPerBlock, 100 << 10);
  EXPECT_EQ(target.mostWarps, 48);
  EXPECT_TRUE(target.hasWatchdog);

  EXPECT_FAILS(gpu->imitate(TargetInfo::nvidia(100)), "does not run on Mock");
  EXPECT_OK(gpu->imitate(TargetInfo::nvidia(80)));
  EXPECT_EQ(gpu->info().description, "Mock (sm_90, 2.0 GiB) as sm_80");
  EXPECT_FALSE(target.hasWarpgroups);
  EXPECT_EQ(target.sharedPerBlock, 100 << 10);
}

// Eight blocks are resident, so 38 take five rounds.
TEST_F(Cuda, AWatchdogKeepsLaunchesShort) {
  using Parts = std::vector<std::pair<unsigned, unsigned>>;
  mock.hasWatchdog = 1;
  counter.kernels[0].maxItems = 38;
  Instance instance = take(create(counter));
  auto step = [&](float lastTook) {
    mock.milliseconds = lastTook;
    mock.log.clear();
    mock.parts.clear();
    EXPECT_OK(instance.run("step"));
    return mock.parts;
  };

  // Until it has been timed, a launch is one round.
  Parts rounds = {{0, 38}, {8, 38}, {16, 38}, {24, 38}, {32, 38}};
  EXPECT_EQ(step(-1), rounds);
  EXPECT_EQ(step(-1), rounds);
  EXPECT_EQ(mock.log.back(), "k 6x32");

  EXPECT_EQ(step(90), (Parts{{0, 16}, {8, 16}}));
  EXPECT_EQ(step(130), (Parts{{0, 24}, {8, 24}, {16, 24}}));
  EXPECT_EQ(mock.graphLaunches, 0);

  // Once it has long been quick, the graph runs, but for a timing now and then.
  for (int i = 0; i < 50; ++i)
    step(1);
  EXPECT_GT(mock.graphLaunches, 0);
  EXPECT_EQ(mock.log, Lines{"k 8x32"});
  for (int i = 0; i < 70; ++i)
    step(90);
  EXPECT_EQ(mock.parts.size(), 2U);
}

TEST_F(Cuda, AGraphHasOnlyTheEdgesThatItNeeds) {
  Instance instance = take(
      create({{makeBuffer("sum", Role::State, {}, ElementType::I32),
               makeBuffer("a", Role::Scratch, {4}, ElementType::F32, 0),
               makeBuffer("b", Role::Scratch, {4}, ElementType::F32, 16),
               makeBuffer("alias", Role::Scratch, {2}, ElementType::F32, 8),
               makeBuffer("empty", Role::State, {0})},
              {{"fill", {{1, Write}}, 100, 32, 64},
               {"add", {{0, Accumulate}, {1, Read}}, 1 << 20, 32, 64, 64 << 10},
               {"apart", {{2, Write}}, 0, 32, 32},
               {"reuse", {{3, Write}}, 1, 32, 32}},
              {{"step",
                {clearStep(0), clearStep(4), launchStep(0), launchStep(1),
                 launchStep(1), launchStep(2), launchStep(3)}}},
              32}));
  EXPECT_OK(instance.run("step"));
  EXPECT_EQ(mock.log, (Lines{"clear", "fill 4x64", "add 8x64 after 1 0",
                             "add 8x64 after 1 0", "apart 1x32",
                             "reuse 1x32 after 3 2"}));
  EXPECT_OK(instance.run("step"));
  EXPECT_EQ(mock.graphsBuilt, 1);
  EXPECT_EQ(take(instance.get<int32_t>("sum")), 2);
}

TEST_F(Cuda, ALoopStaysAheadWithoutDraining) {
  Instance instance = take(create(counter));
  EXPECT_OK(instance.set("n", 10));
  for (int step = 0; step < 10; ++step) {
    EXPECT_OK(instance.run("step"));
    EXPECT_OK(device->throttle(3));
  }
  EXPECT_EQ(mock.eventWaits, 7);
  EXPECT_EQ(mock.streamWaits, 0);
  EXPECT_EQ(take(instance.get<int32_t>("n")), 20);
}

TEST_F(Cuda, ACallSizesItsGrid) {
  Instance instance =
      take(create({{makeBuffer("y", Role::Result, {}, ElementType::I32),
                    makeBuffer("call", Role::Derived, {3}, ElementType::I32)},
                   {{"f", {{0, Write}}, {}, 2, 32}},
                   {{"f", {launchStep(0)}, {}, {0}, 1}}}));
  EXPECT_EQ(take(instance.call("f", 0, {}))["y"].bytes.size(), 0U);
  EXPECT_EQ(elements<int32_t>(take(instance.call("f", 3, {}))["y"]),
            (std::vector{1, 0, 0}));
  EXPECT_EQ(mock.log, Lines{"f 2x32"});
  EXPECT_EQ(elements<int32_t>(take(instance.read("call"))),
            (std::vector{0, 3, 0}));
}

TEST_F(Cuda, Profile) {
  StepProfile step = take(take(create(counter)).profile("step")).at(0);
  EXPECT_EQ(step.milliseconds, 2);
  EXPECT_EQ(step.usage.registers, 40);
  EXPECT_EQ(step.usage.localBytes, 16);
}

TEST_F(Cuda, Failures) {
  Instance instance = take(create(counter));
  EXPECT_FAILS(device->assemble("nonsense"), "line 1: syntax error");
  EXPECT_FAILS(device->allocate(3U << 30), "not enough memory on cuda");
  mock.residentBlocks = 0;
  EXPECT_FAILS(create(counter), "kernel 'k' does not fit");
  counter.kernels[0].localBytes = 200 << 10;
  EXPECT_FAILS(create(counter), "200.0 KiB of shared memory");
  mock.fault = 700;
  EXPECT_FAILS(instance.read("n"), "queued kernels: mock error (error 700)");
}

} // namespace
} // namespace phasec::runtime
