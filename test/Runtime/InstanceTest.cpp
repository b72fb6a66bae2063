// Instances on the CPU device, with kernels written in C++.

#include "Testing.h"
#include "phasec/Runtime/CpuDevice.h"

#include <algorithm>
#include <cfloat>
#include <numeric>

namespace phasec::runtime {
namespace {

using Floats = std::vector<float>;

template <typename T = float>
T *at(void *const *pointers, int index) {
  return static_cast<T *>(pointers[index]);
}

void setWeight(void *const *p, int32_t, int32_t) { *at(p, 0) = 2; }

void copyWeight(void *const *p, int32_t, int32_t) {
  *at(p, 1) = *at(p, 0);
  ++*at<int32_t>(p, 2);
}

/// Runs at most 400,000 items at a time.
void scale(void *const *p, int32_t worker, int32_t workers) {
  auto *call = at<int32_t>(p, 0);
  int32_t count = std::min(call[1], 400000);
  for (int32_t i = worker; i < count; i += workers)
    at(p, 3)[call[0] + i] = at(p, 2)[call[0] + i] * *at(p, 1);
  if (worker == 0)
    call[2] = count;
}

Plan scalingPlan() {
  using enum Access;
  return {{makeBuffer("weight", Role::Param, {}),
           makeBuffer("copy", Role::Derived, {}),
           makeBuffer("refreshes", Role::State, {}, ElementType::I32),
           makeBuffer("call", Role::Derived, {3}, ElementType::I32),
           makeBuffer("x", Role::Argument, {}),
           makeBuffer("y", Role::Result, {}),
           makeBuffer("seed", Role::Extern, {}, ElementType::U32)},
          {{"init", {{0, Write}}, 1},
           {"refresh", {{0}, {1, Write}, {2, Write}}, 1},
           {"scale", {{3, Write}, {1}, {4}, {5, Write}}, {}, 64}},
          {{"@init", {launchStep(0)}},
           {"@refresh", {launchStep(1)}},
           {"scale", {launchStep(2)}, {4}, {5}, 3, true},
           {"stuck", {}, {}, {}, 3, true},
           {"forget", {clearStep(1)}}}};
}

class Instances : public ::testing::Test {
protected:
  Result<Instance> create(const Plan &plan, std::vector<CpuFunction> code) {
    return Instance::create(device, plan, take(device.load(plan, code)));
  }
  Floats scaled(const Floats &x) {
    auto items = static_cast<int64_t>(x.size());
    return elements<float>(take(scaling.call(
        "scale", items, {{"x", Array::of(DataType::F32, {items}, x)}}))["y"]);
  }

  CpuDevice device{4};
  Instance scaling =
      take(create(scalingPlan(), {setWeight, copyWeight, scale}));
};

TEST_F(Instances, CallsOfAnySize) {
  EXPECT_OK(scaling.run("@init"));
  for (int items : {0, 1, 1000003}) {
    Floats x(items), y(items);
    std::iota(x.begin(), x.end(), 1);
    std::ranges::transform(x, y.begin(), [](float v) { return 2 * v; });
    EXPECT_EQ(scaled(x), y);
  }
}

TEST_F(Instances, RefreshRunsOnlyWhenDue) {
  EXPECT_OK(scaling.run("@init"));
  EXPECT_EQ(scaled({1}), Floats{2});
  EXPECT_OK(scaling.set("seed", 7U));
  EXPECT_EQ(scaled({1}), Floats{2});
  EXPECT_EQ(take(scaling.get<int32_t>("refreshes")), 1);
  EXPECT_OK(scaling.set("weight", 3.0F));
  EXPECT_EQ(scaled({1}), Floats{3});
  EXPECT_OK(scaling.run("forget"));
  EXPECT_EQ(scaled({1}), Floats{0});
}

TEST_F(Instances, ACallIsKeptAndProfiled) {
  EXPECT_OK(scaling.run("@init"));
  Call call = take(scaling.prepare("scale", 2));
  EXPECT_OK(call.write("x", bytesOf(Floats{1, 2})));
  EXPECT_OK(scaling.run(call));
  EXPECT_OK(scaling.set("weight", 5.0F));
  std::vector<StepProfile> steps = take(scaling.profile(call));
  EXPECT_EQ(elements<float>(take(call.read("y"))), (Floats{5, 10}));
  EXPECT_EQ(steps.at(0).name, "scale");
  EXPECT_GT(steps.at(0).milliseconds, 0);
  EXPECT_EQ(take(scaling.profile("forget")).at(0).name, "clear copy");
}

TEST_F(Instances, ALentTensorMayMoveBetweenCalls) {
  Plan plan = scalingPlan();
  Instance lent = take(Instance::create(
      device, plan, take(device.load(plan, {setWeight, copyWeight, scale})),
      [](const Buffer &buffer) { return buffer.name == "copy"; }));
  Floats x{1, 2, 3}, y(3), factors{5, 7};
  const void *arrays[] = {x.data(), y.data()};
  for (int first : {0, 1}) {
    lent.lend(*lent.findTensor("copy"), &factors[first]);
    EXPECT_OK(lent.run(*lent.findProgram("scale"), 3, arrays, first));
  }
  EXPECT_EQ(y, (Floats{5, 14, 21}));
}

TEST_F(Instances, AChunkOfAFixedSizeIsNotWaitedFor) {
  // It leaves a count of zero, which would be an error if it were read.
  auto count = [](void *const *p, int32_t, int32_t) {
    *at<int32_t>(p, 1) += std::min(at<int32_t>(p, 0)[1], 10);
  };
  Plan plan{{makeBuffer("call", Role::Derived, {3}, ElementType::I32),
             makeBuffer("ran", Role::State, {}, ElementType::I32)},
            {{"count", {{0, Access::Read}, {1, Access::Write}}, 1}},
            {{"f", {launchStep(0)}, {}, {}, 0, true}}};
  plan.programs[0].chunkItems = 10;
  Instance fixed = take(create(plan, {count}));
  EXPECT_OK(fixed.call("f", 5, {}));
  EXPECT_OK(fixed.call("f", 25, {}));
  EXPECT_EQ(take(fixed.get<int32_t>("ran")), 30);
}

TEST_F(Instances, Misuse) {
  Array pair = Array::of(DataType::F64, {2}, std::vector<double>{1, 2});
  EXPECT_OK(scaling.call("scale", 2, {{"x", pair}}));
  EXPECT_FAILS(scaling.call("scale", 3, {{"x", pair}}), "must be f32[3]");
  EXPECT_FAILS(scaling.call("scale", 2, {{"z", pair}}), "no argument 'z'");
  EXPECT_FAILS(scaling.call("scale", 2, {}), "needs the argument 'x'");
  EXPECT_FAILS(scaling.prepare("scale", maxCallItems + 1), "a call takes");
  EXPECT_FAILS(scaling.prepare("scale", -1), "a call takes");
  EXPECT_FAILS(scaling.run("scale"), "number of items");
  EXPECT_FAILS(scaling.run("none"), "no program 'none'");
  EXPECT_FAILS(scaling.write("weight", pair.bytes), "4 bytes, not 16");
  EXPECT_FAILS(scaling.read("x"), "no tensor 'x'");
}

TEST_F(Instances, AChunkMustAdvance) {
  EXPECT_FAILS(scaling.call("stuck", 5, {}), "ran 0 of the 5");
}

TEST_F(Instances, SavingCopiesParamsAndStates) {
  EXPECT_OK(scaling.set("weight", 4.0F));
  Arrays saved = take(scaling.save());
  EXPECT_EQ(saved.size(), 2U);
  EXPECT_EQ(elements<float>(saved.at("weight")), Floats{4});
}

TEST_F(Instances, TooLargeForMemory) {
  Plan plan{{makeBuffer("small", Role::State, {4}),
             makeBuffer("table", Role::Param, {1 << 30, 1 << 18})}};
  EXPECT_FAILS(create(plan, {}), "not enough memory on cpu");
  EXPECT_FAILS(create(plan, {}),
               "are\n  table: f32[1073741824, 262144], 1.0 PiB");
  EXPECT_FAILS(device.allocate(1ULL << 46), "64.0 TiB is needed");
  EXPECT_LT(device.peakBytes(), 1U << 20);
}

TEST_F(Instances, ThePoolReusesAndClears) {
  Region first = take(device.allocate(1 << 20)).region();
  uint64_t peak = device.peakBytes();
  EXPECT_OK(device.store(first.address + 1000, 1));
  Memory second = take(device.allocate(1 << 20));
  EXPECT_EQ(second.region().address, first.address);
  EXPECT_EQ(second.region().address[1000], std::byte{0});
  EXPECT_EQ(device.peakBytes(), peak);
}

TEST_F(Instances, WorkersAccumulateApart) {
  constexpr int size = 100003;
  auto add = [](void *const *p, int32_t worker, int32_t) {
    for (int i = 0; i < size; ++i)
      at(p, 0)[i] += static_cast<float>(worker + 1);
    *at(p, 1) += 1;
  };
  std::vector<Parameter> sums{{0, Access::Accumulate}, {1, Access::Accumulate}};
  Instance instance =
      take(create({{makeBuffer("sums", Role::State, {size}),
                    makeBuffer("workers", Role::State, {})},
                   {{"many", sums, 1000, 8}, {"few", sums, 8, 8}},
                   {{"add", {launchStep(0), launchStep(1), launchStep(0)}}}},
                  {add, add}));
  EXPECT_OK(instance.run("add"));
  EXPECT_EQ(elements<float>(take(instance.read("sums"))), Floats(size, 21));
  EXPECT_EQ(take(instance.get<float>("workers")), 9);
}

TEST_F(Instances, KernelsHaveTheirStackAndFlushDenormals) {
  constexpr uint32_t bytes = 24 << 20;
  auto halve = [](void *const *p, int32_t worker, int32_t) {
    volatile float tiny = FLT_MIN;
    at(p, 0)[worker] = tiny / 2;
  };
  auto deep = [](void *const *p, int32_t worker, int32_t) {
    volatile char local[bytes];
    for (uint32_t i = 0; i < bytes; i += 4096)
      local[i] = 1;
    at(p, 0)[worker] = local[0];
  };
  Plan plan{{makeBuffer("out", Role::State, {4})},
            {{"k", {{0, Access::Write}}, 4}},
            {{"p", {launchStep(0)}}}};
  auto result = [&](CpuFunction function) {
    Instance instance = take(create(plan, {function}));
    EXPECT_OK(instance.run("p"));
    return elements<float>(take(instance.read("out")));
  };
  EXPECT_EQ(result(halve), Floats(4, 0));
  volatile float tiny = FLT_MIN;
  EXPECT_GT(tiny / 2, 0);
  plan.kernels[0].localBytes = bytes;
  EXPECT_EQ(result(deep), Floats(4, 1));
}

} // namespace
} // namespace phasec::runtime
