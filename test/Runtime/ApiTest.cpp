// The C interface, on the CPU and against the stand-in for the CUDA driver.

#include "Objects.h"
#include "phasec/Model/File.h"
#include "phasec/Runtime/File.h"

#include <sys/wait.h>

#include <array>
#include <random>
#include <thread>

namespace phasec::runtime {
namespace {

TEST_F(Api, RunsAndTrainsOnTheCallersArrays) {
  openCpu();
  std::array<float, 3> x = {1, 2, 4}, y = {};
  EXPECT_DONE(scale(2, x.data(), y.data()));
  EXPECT_EQ(y, (std::array<float, 3>{3, 6, 0}));
  EXPECT_DONE(fit(3, x.data()));
  EXPECT_DONE(scale(3, x.data(), y.data()));
  EXPECT_EQ(y, (std::array<float, 3>{10, 20, 40}));
  EXPECT_DONE(scale(0, nullptr, nullptr));

  phasec_tensor gain;
  EXPECT_DONE(phasec_tensor_find(model, "gain", &gain));
  EXPECT_EQ(*floats(gain.data), 10);
  EXPECT_EQ(phasec_tensor_count(model), 3U);
}

TEST_F(Api, WrongArguments) {
  openCpu();
  float x[9] = {};
  phasec_tensor tensor;
  auto invalid = PHASEC_INVALID_ARGUMENT;
  EXPECT_REFUSED(scale(1, nullptr, x), invalid, "'x' of 'scale' is null");
  EXPECT_REFUSED(scale(-1, x, x), invalid, "items, not -1");
  EXPECT_REFUSED(scale(1, x, reinterpret_cast<char *>(x) + 1), invalid,
                 "aligned to 4");
  EXPECT_REFUSED(fit(9, x), invalid, "from 1 to 8 items");
  EXPECT_REFUSED(phasec_run(model, "fit", "(x: i32)", 1, nullptr, 0), invalid,
                 "'fit' is (x: f32), not (x: i32)");
  EXPECT_REFUSED(phasec_run(model, "fit", nullptr, 1, nullptr, 0), invalid,
                 "takes 1 arrays, not 0");
  EXPECT_REFUSED(phasec_run(model, "fat", nullptr, 1, nullptr, 0), invalid,
                 "no kernel or train block 'fat'");
  EXPECT_REFUSED(phasec_model_load(nullptr, "a"), invalid,
                 "phasec_model_load: 'model' is null");
  EXPECT_REFUSED(phasec_device_open_cpu(1, nullptr), invalid, "is null");
  EXPECT_REFUSED(phasec_tensor_find(model, "call", &tensor), invalid,
                 "no tensor 'call'");
  EXPECT_REFUSED(phasec_tensor_at(model, 3, &tensor), invalid, "has 3");
  EXPECT_REFUSED(phasec_tensor_write(model, "gain", x, 8), invalid,
                 "4 bytes, not 8");
  EXPECT_REFUSED(phasec_upload(device, allocate() + 10, x, sizeof(x)), invalid,
                 "36 bytes do not fit in the 24");
  EXPECT_REFUSED(phasec_free(device, x), invalid, "not from this device");
}

TEST_F(Api, Weights) {
  openCpu();
  TemporaryDirectory folder;
  std::string path = folder / "w";
  auto load = [&](const Safetensors &file) {
    EXPECT_OK(writeSafetensors(path, file));
    return phasec_model_load(model, path.c_str());
  };
  EXPECT_DONE(load(makeWeights({5})));
  EXPECT_REFUSED(load(makeWeights({1, 2})), PHASEC_FAILED,
                 "'gain' is f32[2], but the program declares f32[1]");
  EXPECT_REFUSED(load({}), PHASEC_FAILED, "lacks the tensor 'gain'");
  Safetensors newer = makeWeights({7});
  newer.metadata["phasec.version"] = "99";
  EXPECT_REFUSED(load(newer), PHASEC_FAILED, "format version 99");
  EXPECT_OK(writeFile(path, weights.substr(0, weights.size() - 1)));
  EXPECT_REFUSED(phasec_model_load(model, path.c_str()), PHASEC_FAILED,
                 "truncated");

  EXPECT_DONE(phasec_model_save(model, path.c_str()));
  EXPECT_DONE(reopen());
  EXPECT_EQ(read<float>("gain"), 3);
  EXPECT_DONE(phasec_model_load(model, path.c_str()));
  EXPECT_EQ(read<float>("gain"), 5);

  // At an odd address, as an asset in an archive may be.
  std::string held = " " + take(serialize(makeWeights({9})));
  EXPECT_REFUSED(phasec_model_load_memory(model, &held[1], held.size() - 2),
                 PHASEC_FAILED, "truncated");
  EXPECT_REFUSED(phasec_model_load_memory(model, nullptr, 8),
                 PHASEC_INVALID_ARGUMENT, "'file' is null");
  EXPECT_REFUSED(load(makeWeights({INFINITY})), PHASEC_FAILED,
                 "'gain' is not finite");
  EXPECT_EQ(read<float>("gain"), 5);
  EXPECT_DONE(phasec_model_load_memory(model, &held[1], held.size() - 1));
  EXPECT_EQ(read<float>("gain"), 9);
}

TEST_F(Api, AnotherProgramsWeightsAreRefused) {
  const Metadata program = {{"phasec.version", "2"},
                            {"phasec.edition", "2"},
                            {"phasec.source", "param gain: f32[1] // one"},
                            {"phasec.path", "/home/a.phase"},
                            {"phasec.library.grid", "const n = 1"},
                            {"phasec.const.width", "8"},
                            {"phasec.defaults", "gpu"}};
  weights = take(serialize(
      {makeWeights({3}).tensors, phasec::model::withoutSource(program)}));
  openCpu();
  EXPECT_EQ(phasec_model_metadata(model, "phasec.source"), nullptr);
  EXPECT_EQ(phasec_model_metadata(model, "phasec.path"), nullptr);
  TemporaryDirectory folder;
  std::string path = folder / "w";
  auto load = [&](const char *key, const char *value) {
    Safetensors file = {makeWeights({5}).tensors, program};
    file.metadata[key] = value;
    EXPECT_OK(phasec::model::writeModelFile(path, file));
    return phasec_model_load(model, path.c_str());
  };
  EXPECT_REFUSED(load("phasec.source", "param gain: f32[1] = 2"), PHASEC_FAILED,
                 "another program's: its source differs");
  EXPECT_REFUSED(load("phasec.module.m", "const n = 1"), PHASEC_FAILED,
                 "its module 'm' differs");
  EXPECT_REFUSED(load("phasec.library.grid", "const n = 2"), PHASEC_FAILED,
                 "the library's 'grid'");
  EXPECT_REFUSED(load("phasec.const.width", "9"), PHASEC_FAILED,
                 "'width' is 9, not 8");
  EXPECT_REFUSED(load("phasec.const.grid.n", "9"), PHASEC_FAILED,
                 "'grid.n' is 9, not the default");
  EXPECT_EQ(read<float>("gain"), 3);

  EXPECT_DONE(load("phasec.const.textures.image_size", "[4, 4]"));
  EXPECT_DONE(load("phasec.defaults", "cpu"));
  EXPECT_DONE(load("phasec.source", "// Two.\r\nparam gain : f32[1]\r\n"));
  EXPECT_EQ(read<float>("gain"), 5);
  EXPECT_DONE(phasec_model_save(model, path.c_str()));
  EXPECT_TRUE(take(phasec::model::readModelFile(path))
                  .metadata.contains("phasec.source"));

  std::string bytes = take(readFile(path));
  bytes.back() ^= 1;
  EXPECT_OK(writeFile(path, bytes));
  EXPECT_REFUSED(phasec_model_load(model, path.c_str()), PHASEC_FAILED,
                 "checksum");
}

TEST_F(Api, AnExternMustBeSupplied) {
  openCpu();
  Variant variant = makeVariant("cpu", 0);
  variant.plan.kernels[0].parameters[2].buffer = 5;
  build({{variant}});
  EXPECT_DONE(reopen());
  float x = 2, y = 0, knob = 7;
  EXPECT_REFUSED(scale(1, &x, &y), PHASEC_INVALID_ARGUMENT,
                 "'scale' reads the extern 'knob'");
  EXPECT_DONE(phasec_tensor_write(model, "knob", &knob, sizeof(knob)));
  EXPECT_DONE(scale(1, &x, &y));
  EXPECT_EQ(y, 14);
}

TEST_F(Api, AForkedProcessGetsErrors) {
  openCpu();
  float x[4] = {1}, y[4];
  EXPECT_DONE(scale(4, x, y));
  pid_t child = fork();
  if (child == 0) {
    // A call that hangs ends the child with a signal.
    alarm(60);
    void *memory = nullptr;
    bool refused =
        scale(4, x, y) == PHASEC_FAILED &&
        std::string_view(phasec_error()).find("after a fork") != ~0UL &&
        phasec_tensor_read(model, "gain", y, 4) == PHASEC_FAILED &&
        phasec_alloc(device, 4, &memory) == PHASEC_FAILED &&
        phasec_device_wait(device) == PHASEC_FAILED;
    phasec_model_close(std::exchange(model, nullptr));
    phasec_device_close(device);
    bool reopens = !phasec_device_open_cpu(1, &device) && !reopen() &&
                   !scale(4, x, y) && y[0] == 3;
    _exit(refused && reopens ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_DONE(scale(4, x, y));
}

TEST_F(Api, AnObjectOfAnotherVersionIsRefusedByName) {
  openCpu();
  object.version = 0;
  object.compiler = "0.0.7";
  EXPECT_REFUSED(reopen(), PHASEC_FAILED,
                 "the object 'toy' was written by phasec 0.0.7 in format 0");
  EXPECT_EQ(model, nullptr);
}

TEST_F(Api, ACpuSkipsCodeThatItCannotRun) {
  openCpu();
  build({{makeVariant("future", 0, 9), makeVariant("plain", 0),
          makeVariant("sm_80", 80)}});
  EXPECT_DONE(reopen());
  EXPECT_STREQ(phasec_model_target(model), "plain");
  build({{makeVariant("future", 0, 9)}});
  EXPECT_REFUSED(reopen(), PHASEC_FAILED, "future: this CPU lacks");
}

TEST_F(Api, EachGpuGetsTheBestCodeThatItCanRun) {
  Bundle all{{makeVariant("sm_80", 80), makeVariant("sm_90", 90),
              makeVariant("sm_86", 86), makeVariant("cpu", 0)}};
  build(all);
  for (auto [sm, target] :
       {std::pair(80, "sm_80"), {89, "sm_86"}, {90, "sm_90"}, {120, "sm_86"}}) {
    openGpu(sm);
    EXPECT_DONE(reopen());
    EXPECT_STREQ(phasec_model_target(model), target);
  }

  all.variants[2].binaries[1].image = ".version 99";
  build(all);
  EXPECT_DONE(reopen());
  EXPECT_STREQ(phasec_model_target(model), "sm_80");
  all.variants[0].plan.kernels[0].localBytes = 163 << 10;
  build(all);
  EXPECT_EQ(reopen(), PHASEC_FAILED);
  EXPECT_STREQ(phasec_error(),
               "phasec_model_open: the object 'toy' has no code that runs on "
               "Mock (sm_120, 2.0 GiB), whose --target is sm_120\n"
               "  sm_90: it has instructions that only sm_90 has\n"
               "  sm_86: the NVIDIA driver is too old for its PTX\n"
               "  sm_80: kernel 'scale' needs 163.0 KiB of shared memory, but "
               "this GPU gives a block 100.0 KiB\n"
               "  cpu: it is for a CPU");
}

TEST_F(Api, TheCallersContextStreamAndPointers) {
  int stranger = 0;
  EXPECT_FAILS(CudaDevice::attach(&stranger, nullptr, MOCK_CUDA),
               "use the context");
  mockContexts() = 1;
  openGpu();
  EXPECT_EQ(mock.live, 0) << "the caller's context needs no retaining";
  mockContexts() = 0;
  build({{makeVariant("sm_90", 90)}});
  EXPECT_DONE(reopen());

  int32_t *x = allocate(), *y = allocate();
  EXPECT_DONE(scale(4, x, y));
  EXPECT_EQ(*y, 1);
  EXPECT_EQ(mock.stream, &stream);
  EXPECT_DONE(phasec_device_set_stream(device, &stranger));
  EXPECT_DONE(scale(4, x, y));
  EXPECT_EQ(mock.stream, &stranger);
  EXPECT_REFUSED(scale(1, &stranger, y), PHASEC_INVALID_ARGUMENT,
                 "'x' of 'scale' is not in memory that the GPU can reach");

  // A step becomes one graph, whatever its number of items.
  for (int items = 1; items <= 6; ++items)
    EXPECT_DONE(fit(items, x));
  EXPECT_EQ(mock.graphsBuilt, 1);
  EXPECT_EQ(read<int32_t>("training.items"), 6);
  mock.fault = 700;
  EXPECT_REFUSED(phasec_device_wait(device), PHASEC_FAILED, "error 700");
}

TEST_F(Api, Capture) {
  openGpu();
  Bundle contents{{makeVariant("sm_90", 90)}};
  build(contents);
  EXPECT_DONE(reopen());
  int32_t *x = allocate(), *y = allocate(), knob = 40;
  for (int warm = 0; warm < 4; ++warm)
    EXPECT_DONE(fit(2, x));
  EXPECT_DONE(scale(4, x, y));

  mock.capturing = true;
  EXPECT_DONE(scale(4, x, y));
  EXPECT_EQ(mock.captured.size(), 3U) << "the graph must hold its own count";
  EXPECT_DONE(phasec_tensor_write(model, "knob", &knob, 4));
  EXPECT_DONE(fit(5, x));
  EXPECT_REFUSED(phasec_tensor_read(model, "knob", &knob, 4), PHASEC_FAILED,
                 "being captured");
  EXPECT_REFUSED(phasec_tensor_write(model, "gain", &knob, 4), PHASEC_FAILED,
                 "being captured");
  mock.capturing = false;
  EXPECT_EQ(*y, 1);
  for (const auto &node : mock.captured)
    node();
  EXPECT_EQ(*y, 2);
  EXPECT_EQ(read<int32_t>("knob"), 41);
  EXPECT_EQ(read<int32_t>("training.items"), 5);

  contents.variants[0].plan.programs[0].chunked = true;
  build(contents);
  EXPECT_DONE(reopen());
  mock.capturing = true;
  EXPECT_REFUSED(scale(4, x, y), PHASEC_FAILED, "cannot be captured");
  mock.capturing = false;
}

TEST_F(Api, CapturingNewArraysDestroysNoGraph) {
  openGpu();
  build({{makeVariant("sm_90", 90)}});
  EXPECT_DONE(reopen());
  int32_t *x = allocate();
  for (int warm = 0; warm < 3; ++warm)
    EXPECT_DONE(fit(2, x));

  // The last of these takes the place of the arrays that have a graph.
  mock.capturing = true;
  for (int set = 1; set <= 4; ++set)
    EXPECT_DONE(fit(2, x + set));
  mock.capturing = false;
  EXPECT_EQ(mock.misuses, 0);

  for (int use = 1; use <= 4; ++use) {
    int before = mock.graphLaunches;
    EXPECT_DONE(fit(2, x + 4));
    EXPECT_EQ(mock.graphLaunches - before, use >= 3);
  }
  EXPECT_EQ(mock.graphsBuilt, 2);
}

TEST_F(Api, TheCaptureOfAnotherStreamSurvives) {
  openGpu();
  build({{makeVariant("sm_90", 90)}});
  mock.capturingElsewhere = true;
  EXPECT_DONE(reopen());
  int32_t *x = allocate(), knob = 0;
  for (int warm = 0; warm < 3; ++warm)
    EXPECT_DONE(fit(2, x));
  EXPECT_EQ(read<int32_t>("knob"), 3);
  EXPECT_EQ(mock.misuses, 0);

  EXPECT_DONE(phasec_device_set_stream(device, nullptr));
  const char *reason = "the default stream cannot be used";
  EXPECT_REFUSED(fit(2, x), PHASEC_FAILED, reason);
  EXPECT_REFUSED(phasec_tensor_write(model, "knob", &knob, 4), PHASEC_FAILED,
                 reason);
  EXPECT_REFUSED(phasec_model_refresh(model), PHASEC_FAILED, reason);
  EXPECT_REFUSED(phasec_device_wait(device), PHASEC_FAILED, reason);
  mock.capturingElsewhere = false;
  EXPECT_DONE(fit(2, x));
}

TEST_F(Api, AnotherGpusMemoryIsRefused) {
  build({{makeVariant("sm_90", 90)}});
  int32_t foreign = 0, host = 0;
  mock.foreign = &foreign;
  for (bool reachesHost : {false, true}) {
    mock.reachesHost = reachesHost;
    openGpu();
    EXPECT_DONE(reopen());
    EXPECT_REFUSED(fit(1, &foreign), PHASEC_INVALID_ARGUMENT, "can reach");
    EXPECT_EQ(fit(1, &host) == PHASEC_OK, reachesHost);
  }
}

TEST_F(Api, AModelThatFailsToOpenKeepsNoMemory) {
  openGpu();
  weights = take(serialize(makeWeights({1, 2})));
  build({{makeVariant("sm_90", 90)}});
  EXPECT_REFUSED(reopen(), PHASEC_FAILED, "'gain' is f32[2]");
  EXPECT_EQ(mock.allocations.size(), 0U);
}

TEST_F(Api, ALackOfMemory) {
  openGpu();
  build({{makeVariant("sm_90", 90)}});
  void *memory = &stream;
  for (size_t free : {8, 100}) {
    mock.freeBytes = free;
    EXPECT_REFUSED(reopen(), PHASEC_OUT_OF_MEMORY, "not enough memory on cuda");
  }
  EXPECT_REFUSED(phasec_alloc(device, SIZE_MAX, &memory), PHASEC_OUT_OF_MEMORY,
                 "is needed");
  EXPECT_EQ(memory, nullptr);
}

TEST_F(Api, ThreadsShareAModel) {
  openCpu();
  std::vector<std::jthread> threads(4);
  for (std::jthread &thread : threads)
    thread = std::jthread([&] {
      float x[4] = {1, 1, 1, 1}, y[4];
      for (int round = 0; round < 50; ++round) {
        EXPECT_DONE(fit(4, x));
        EXPECT_DONE(scale(4, x, y));
        EXPECT_REFUSED(fit(0, x), PHASEC_INVALID_ARGUMENT, "not 0");
      }
    });
  threads.clear();
  EXPECT_EQ(read<float>("gain"), 3 + 4 * 50 * 4);
}

TEST_F(Api, ADamagedObjectOpensOrSaysWhyNot) {
  openGpu();
  mock.freeBytes = 1 << 20;
  std::string whole = weights;
  std::mt19937 random(1);
  int refused = 0;
  for (int round = 0; round < 1000; ++round) {
    weights = whole;
    build({{makeVariant("sm_90", 90), makeVariant("cpu", 0)}});
    std::string &bytes = round % 2 ? bundle : weights;
    bytes[random() % bytes.size()] = static_cast<char>(random());
    refused += reopen() != PHASEC_OK;
  }
  EXPECT_GT(refused, 400);
  EXPECT_LT(refused, 1000);
}

} // namespace
} // namespace phasec::runtime
