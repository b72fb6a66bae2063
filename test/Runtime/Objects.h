// An object that is made by hand, so that testing it needs no compiler.

#ifndef PHASEC_TEST_RUNTIME_OBJECTS_H
#define PHASEC_TEST_RUNTIME_OBJECTS_H

#include "../../lib/Runtime/Api/Handles.h"
#include "MockCuda.h"
#include "Testing.h"
#include "phasec/Runtime/CudaDevice.h"
#include "phasec/Runtime/Object.h"
#include "phasec/Runtime/Safetensors.h"

#define EXPECT_DONE(call) EXPECT_EQ(call, PHASEC_OK) << phasec_error()
#define EXPECT_REFUSED(call, status, text)                                     \
  EXPECT_EQ(call, status);                                                     \
  EXPECT_PRED_FORMAT2(::testing::IsSubstring, text, phasec_error())

namespace phasec::runtime {

/// On a CPU, "scale" multiplies by `gain`, and "fit" adds its items to `gain`.
/// On the mock GPU, each launch counts in the first word of `y` or of `gain`.
inline Variant makeVariant(std::string target, uint32_t sm,
                           uint32_t level = 1) {
  using enum Access;
  Plan plan{
      {makeBuffer("y", Role::Result, {}), makeBuffer("x", Role::Argument, {}),
       makeBuffer("gain", Role::Param, {1}),
       makeBuffer("call", Role::Derived, {3}, ElementType::I32),
       makeBuffer("training.items", Role::State, {}, ElementType::I32),
       makeBuffer("knob", Role::Extern, {})},
      {{"scale", {{0, Write}, {1, Read}, {2, Read}, {3, Read}}, {}, 2, 32},
       {"fit", {{2, Accumulate}, {1, Read}, {4, Read}}, 8, 2, 32},
       {"rest", {{5, Write}}, 1, 1, 32}},
      {{"scale", {launchStep(0)}, {1}, {0}, 3},
       {"fit", {launchStep(1), launchStep(2)}, {1}}}};
  plan.programs[1].maxItems = 8;
  Variant variant{std::move(target), sm, sm ? 0 : level, plan};
  for (size_t i = 0; sm && i < plan.kernels.size(); ++i)
    variant.binaries.push_back(
        {plan.kernels[i].symbol, ".entry " + plan.kernels[i].symbol});
  return variant;
}

inline Safetensors makeWeights(std::vector<float> gain) {
  return {{{"gain", Array::of(DataType::F32, {int64_t(gain.size())}, gain)}},
          {{"phasec.version", "1"}}};
}

inline float *floats(void *pointer) { return static_cast<float *>(pointer); }

class Api : public ::testing::Test {
protected:
  void SetUp() override {
    mock = {};
    mockContexts() = 0;
  }
  void TearDown() override {
    phasec_device_close(device);
    phasec_model_close(model);
    EXPECT_EQ(mock.live, 0);
    EXPECT_EQ(mock.misuses, 0);
    EXPECT_EQ(mockContexts(), 0);
    EXPECT_EQ(mockCaptureMode(), 0);
  }

  void build(const Bundle &contents) {
    static const CpuFunction kernels[] = {
        [](void *const *p, int32_t worker, int32_t workers) {
          for (int i = worker; i < static_cast<int32_t *>(p[3])[1];
               i += workers)
            floats(p[0])[i] = floats(p[1])[i] * *floats(p[2]);
        },
        [](void *const *p, int32_t worker, int32_t workers) {
          for (int i = worker; i < *static_cast<int32_t *>(p[2]); i += workers)
            *floats(p[0]) += floats(p[1])[i];
        },
        [](void *const *, int32_t, int32_t) {}};
    functions.clear();
    for (const Variant &variant : contents.variants)
      if (!variant.sm)
        functions.insert(functions.end(), kernels, std::end(kernels));
    bundle = serialize(contents);
    object = {objectVersion,   "toy",          "0.1.0",        bundle.data(),
              bundle.size(),   weights.data(), weights.size(), functions.data(),
              functions.size()};
  }

  phasec_status reopen() {
    phasec_model_close(model);
    return phasec_model_open(device, &object, &model);
  }

  void openCpu() {
    build({{makeVariant("cpu", 0)}});
    EXPECT_DONE(phasec_device_open_cpu(2, &device));
    EXPECT_DONE(reopen());
  }

  void openGpu(int sm = 90) {
    mock.sm = sm;
    phasec_device_close(device);
    device =
        api::makeDevice(take(CudaDevice::attach(nullptr, &stream, MOCK_CUDA)))
            .release();
  }

  phasec_status scale(int64_t items, const void *x, void *y) {
    const void *arrays[] = {x, y};
    return phasec_run(model, "scale", "(x: f32) -> (y: f32)", items, arrays, 2);
  }
  phasec_status fit(int64_t items, const void *x) {
    return phasec_run(model, "fit", "(x: f32)", items, &x, 1);
  }

  template <typename T>
  T read(const char *name) {
    T value{};
    EXPECT_DONE(phasec_tensor_read(model, name, &value, sizeof(value)));
    return value;
  }

  int32_t *allocate() {
    void *memory = nullptr;
    EXPECT_DONE(phasec_alloc(device, 64, &memory));
    return static_cast<int32_t *>(memory);
  }

  MockCuda &mock = mockCuda();
  int stream = 0;
  std::string bundle, weights = take(serialize(makeWeights({3})));
  std::vector<CpuFunction> functions;
  phasec_object object{};
  phasec_device *device = nullptr;
  phasec_model *model = nullptr;
};

} // namespace phasec::runtime

#endif // PHASEC_TEST_RUNTIME_OBJECTS_H
