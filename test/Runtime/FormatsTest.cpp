// Files: atomic writes, .npy, safetensors and plans.

#include "Testing.h"
#include "phasec/Runtime/File.h"
#include "phasec/Runtime/Npy.h"
#include "phasec/Runtime/PlanFormat.h"
#include "phasec/Runtime/Safetensors.h"

#include <sys/resource.h>

#include <cmath>
#include <csignal>

namespace phasec::runtime {
namespace {

using namespace std::string_literals;
using Floats = std::vector<float>;

class Formats : public ::testing::Test {
protected:
  const std::string &fileOf(const std::string &contents) {
    EXPECT_OK(writeFile(path, contents));
    return path;
  }
  Result<Array> npy(const std::string &header, const std::string &data) {
    return readNpy(fileOf("\x93NUMPY\2\0"s + char(header.size()) + "\0\0\0"s +
                          header + data));
  }
  Result<Safetensors> safetensors(const std::string &header, size_t bytes) {
    return readSafetensors(fileOf(char(header.size()) + std::string(7, 0) +
                                  header + std::string(bytes, 0)));
  }

  TemporaryDirectory directory;
  std::string path = directory / "file";
};

TEST_F(Formats, AFailedWriteKeepsTheOldFile) {
  fileOf("old");
  rlimit limit;
  getrlimit(RLIMIT_FSIZE, &limit);
  rlimit small{16, limit.rlim_max};
  auto *handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  Status status = writeFile(path, std::string(100, 'x'));
  setrlimit(RLIMIT_FSIZE, &limit);
  std::signal(SIGXFSZ, handler);

  EXPECT_FAILS(status, "cannot write '" + path);
  EXPECT_EQ(take(readFile(path)), "old");
  EXPECT_EQ(directory.countFiles(), 1U);
}

TEST_F(Formats, WritingFollowsALink) {
  std::filesystem::create_symlink(fileOf("old"), directory / "link");
  EXPECT_OK(writeFile(directory / "link", "new"));
  EXPECT_EQ(take(readFile(path)), "new");
}

TEST_F(Formats, TheProbeLeavesNothing) {
  EXPECT_OK(checkWritable(path));
  EXPECT_EQ(directory.countFiles(), 0U);
  EXPECT_FAILS(checkWritable(directory / "no/file"), "No such file");
  EXPECT_FAILS(checkWritable(directory / "."), "Is a directory");
  EXPECT_FAILS(checkWritable(""), "cannot write");
  EXPECT_FAILS(readFile(path), "No such file");
}

TEST_F(Formats, NpyIsWrittenAsNumPyDoes) {
  EXPECT_OK(writeNpy(path, Array::of(DataType::F32, {2}, Floats{1, 2})));
  std::string file = take(readFile(path));
  EXPECT_TRUE(file.starts_with(
      "\x93NUMPY\1\0v\0{'descr': '<f4', 'fortran_order': False, "
      "'shape': (2,), }"s));
  EXPECT_EQ(file.size(), 128U + 8);
  EXPECT_EQ(elements<float>(take(readNpy(path))), (Floats{1, 2}));
  for (size_t length = 0; length < file.size(); ++length)
    EXPECT_FAILS(readNpy(fileOf(file.substr(0, length))), path);
}

TEST_F(Formats, NpyInOtherOrders) {
  Array array = take(npy(
      "{'descr': '|u1', 'fortran_order': True, 'shape': (2, 3)}", "adbecf"));
  EXPECT_EQ(std::string(array.as<char>().data(), 6), "abcdef");
  array = take(npy("{'descr': '>i4', 'fortran_order': False, 'shape': ()}",
                   "\0\0\1\2"s));
  EXPECT_EQ(elements<int32_t>(array), std::vector{258});
  array =
      take(npy("{'descr': '<f8', 'fortran_order': True, 'shape': (0, 3)}", ""));
  EXPECT_EQ(describe(array.type, array.shape), "f64[0, 3]");
}

TEST_F(Formats, BadNpy) {
  auto header = [](const std::string &type, const std::string &shape) {
    return "{'descr': " + type + ", 'fortran_order': False, 'shape': " + shape;
  };
  EXPECT_FAILS(npy(header("'<c8'", "()}"), ""), "its type 'c8'");
  EXPECT_FAILS(npy(header("[('a', '<f4')]", "()}"), ""), "records");
  EXPECT_FAILS(npy(header("'<f4'", "(1, "), ""), "header is damaged");
  EXPECT_FAILS(npy(header("'<f4'", "(-1,)}"), ""), "do not make f32[-1]");
  EXPECT_FAILS(npy(header("'<f4'", "(4611686018427387904,)}"), ""), "damaged");
}

TEST_F(Formats, ConversionIsExactOrRefused) {
  auto from = [](double value, DataType type) {
    return convert(Array::of(DataType::F64, {}, std::vector{value}), type);
  };
  EXPECT_EQ(take(from(0.1, DataType::F32)).as<float>()[0], 0.1F);
  EXPECT_EQ(take(from(-2, DataType::F16)).as<uint16_t>()[0], 0xc000);
  EXPECT_EQ(take(from(4294967295, DataType::U32)).as<uint32_t>()[0], ~0U);
  EXPECT_FAILS(from(2147483648, DataType::I32), "i32 cannot hold");
  EXPECT_FAILS(from(0.5, DataType::I32), "element 0 is 0.5");
  EXPECT_FAILS(from(NAN, DataType::U32), "u32 cannot hold");
  EXPECT_FAILS(from(2, DataType::Bool), "bool cannot hold");
}

TEST_F(Formats, SafetensorsRoundTrip) {
  Safetensors model{
      {{"a\"b", Array::of(DataType::Bool, {3}, std::vector<char>{1, 0, 1})},
       {"empty", Array{DataType::I32, {0}, {}}},
       {"w", Array::of(DataType::F32, {2, 1}, Floats{1, 2})}},
      {{"source", "// π\n\"\\\0"s}}};
  EXPECT_OK(writeSafetensors(path, model));
  Safetensors read = take(readSafetensors(path));
  EXPECT_EQ(read.metadata, model.metadata);
  for (const auto &[name, array] : model.tensors) {
    EXPECT_EQ(read.tensors[name].type, array.type);
    EXPECT_EQ(read.tensors[name].shape, array.shape);
    EXPECT_EQ(read.tensors[name].bytes, array.bytes);
  }
  std::string file = take(readFile(path));
  for (size_t length = 0; length < file.size(); length += 3)
    EXPECT_FAILS(readSafetensors(fileOf(file.substr(0, length))), path);
}

TEST_F(Formats, BadSafetensors) {
  auto tensor = [](const std::string &type, const std::string &shape) {
    return R"({"w":{"dtype":")" + type + R"(","shape":)" + shape +
           R"(,"data_offsets":[0,8]}})";
  };
  EXPECT_OK(safetensors(tensor("F32", "[2]"), 8));
  EXPECT_FAILS(safetensors(tensor("F32", "[2]"), 7), "truncated");
  EXPECT_FAILS(safetensors(tensor("F32", "[2]"), 9), "belong to no tensor");
  EXPECT_FAILS(safetensors(tensor("F32", "[3]"), 8), "do not make f32[3]");
  EXPECT_FAILS(safetensors(tensor("F32", "[-2]"), 8), "damaged description");
  EXPECT_FAILS(safetensors(tensor("C64", "[1]"), 8), "unsupported type C64");
  EXPECT_FAILS(safetensors(R"({"w":3})", 0), "tensor 'w'");
  EXPECT_FAILS(safetensors(R"({"__metadata__":{"a":1}})", 0), "metadata");
  EXPECT_FAILS(safetensors("{]", 0), "header is damaged");
}

Plan examplePlan() {
  return {
      {makeBuffer("w", Role::Param, {2, 3}),
       makeBuffer("call", Role::Derived, {3}, ElementType::I32),
       makeBuffer("x", Role::Argument, {3}, ElementType::F16),
       makeBuffer("y", Role::Result, {}, ElementType::Bool),
       makeBuffer("s", Role::Scratch, {4}, ElementType::U32, 16)},
      {{"f", {{0, Access::Accumulate}, {2}, {3, Access::Write}}, {}, 2, 32, 8},
       {"g", {}, 7}},
      {{"f", {clearStep(4), launchStep(0), launchStep(1)}, {2}, {3}, 1, true}},
      32};
}

Plan planWithMessage() {
  Plan plan = examplePlan();
  plan.messages = {{Message::Occasion::Assert,
                    "a.phase:1:2",
                    "here\n",
                    {{"x is ", ElementType::F32, {3}}}}};
  return plan;
}

TEST(PlanFormat, RoundTrip) {
  Plan plan = planWithMessage();
  plan.kernels[1].uneven = true;
  Plan read = take(deserializePlan(serialize(plan)));
  EXPECT_EQ(serialize(read), serialize(plan));
  EXPECT_TRUE(read.kernels[1].uneven);
  EXPECT_EQ(read.messages.at(0).place, "a.phase:1:2");
}

TEST(PlanFormat, AnOlderVersionIsRefused) {
  std::string file = take(readFile(PHASEC_SOURCE_DIR "/test/Runtime/v3.plan"));
  EXPECT_FAILS(deserializePlan(file), "has version 3");
  EXPECT_FAILS(deserializePlan(file), "compile it again");
}

TEST(PlanFormat, DamageIsRefusedOrHarmless) {
  std::string bytes = serialize(planWithMessage());
  for (size_t i = 0; i < bytes.size(); ++i) {
    EXPECT_FALSE(deserializePlan(bytes.substr(0, i)).ok());
    std::string damaged = bytes;
    damaged[i] ^= 0xc0;
    if (Result<Plan> plan = deserializePlan(damaged); plan.ok())
      EXPECT_OK(validate(*plan));
  }
  bytes[8] = 99;
  EXPECT_FAILS(deserializePlan(bytes), "has version 99");
}

TEST(PlanFormat, Rules) {
  auto changed = [](auto change) {
    Plan plan = examplePlan();
    change(plan);
    return validate(plan);
  };
  EXPECT_FAILS(changed([](Plan &p) { p.arenaBytes = 31; }), "buffer 's'");
  EXPECT_FAILS(changed([](Plan &p) { p.kernels[0].blockItems = 0; }),
               "kernel 'f'");
  EXPECT_FAILS(changed([](Plan &p) { p.programs[0].results.clear(); }),
               "program 'f'");
  EXPECT_FAILS(changed([](Plan &p) { p.programs[0].call.reset(); }),
               "program 'f'");
}

} // namespace
} // namespace phasec::runtime
