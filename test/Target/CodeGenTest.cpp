// Code for real machines: PTX, and the host's CPU.

#include "phasec/Target/CodeGen.h"
#include "../Runtime/MockCuda.h"
#include "Fixture.h"
#include "phasec/Runtime/CpuDevice.h"
#include "phasec/Runtime/CudaDevice.h"
#include "phasec/Runtime/File.h"

#include "llvm/Support/Program.h"

#include <cmath>

namespace phasec::target {
namespace {

using namespace runtime;
using ::testing::IsNotSubstring;
using ::testing::IsSubstring;

constexpr const char *gpuKernel = R"(
  @shared = external addrspace(3) global [0 x i8], align 16
  define internal float @square(float %x) {
    %y = fmul float %x, %x
    ret float %y
  }
  define ptx_kernel void @a_kernel(ptr addrspace(1) %p) {
    %local = alloca float
    %x = load float, ptr addrspace(1) %p
    store float %x, ptr %local
    %y = load float, ptr %local
    %s = call float @square(float %y)
    %z = fadd float %s, 1.0
    store float %z, ptr addrspace(3) @shared
    call void asm sideeffect "red.global.add.f32 [$0], $1;", "l,f"(
        ptr addrspace(1) %p, float %z)
    ret void
  })";

std::string ptxFor(int sm) {
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> module = parse(gpuKernel, context);
  llvm::cantFail(optimize(*module, TargetInfo::nvidia(sm)));
  return llvm::cantFail(emitPtx(*module, TargetInfo::nvidia(sm)));
}

TEST(Ptx, IsInlinedAndNotContracted) {
  std::string ptx = ptxFor(90);
  EXPECT_PRED_FORMAT2(IsSubstring, ".version 8.1\n.target sm_90a", ptx);
  EXPECT_PRED_FORMAT2(IsSubstring, "mul.rn.f32", ptx);
  EXPECT_PRED_FORMAT2(IsNotSubstring, "fma", ptx);
  EXPECT_PRED_FORMAT2(IsNotSubstring, ".local", ptx);
  EXPECT_PRED_FORMAT2(IsNotSubstring, "call", ptx);
}

TEST(Ptx, ANewCardGetsTheNearestOlderTarget) {
  EXPECT_PRED_FORMAT2(IsSubstring, ".target sm_100", ptxFor(103));
  EXPECT_PRED_FORMAT2(IsSubstring, ".target sm_120", ptxFor(150));
}

TEST(Ptx, Assembles) {
  auto ptxas = llvm::sys::findProgramByName("ptxas");
  if (!ptxas)
    GTEST_SKIP() << "ptxas is not installed";
  TemporaryDirectory directory;
  std::string input = directory / "k.ptx", output = directory / "k.cubin";
  for (int sm : {75, 80, 86, 89, 90}) {
    EXPECT_OK(writeFile(input, ptxFor(sm)));
    std::string architecture =
        "-arch=sm_" + std::to_string(sm) + (sm == 90 ? "a" : "");
    EXPECT_EQ(llvm::sys::ExecuteAndWait(
                  *ptxas, {*ptxas, architecture, input, "-o", output}),
              0);
  }
}

TEST(Ptx, ReachesTheDriver) {
  auto device = take(CudaDevice::open(MOCK_CUDA));
  Instance instance = take(instantiate(gpuKernel,
                                       {{makeBuffer("x", Role::State, {})},
                                        {{"a_kernel", {{0}}, 1, 1, 32, 4}},
                                        {{"p", {launchStep(0)}}}},
                                       *device));
  EXPECT_OK(instance.run("p"));
  EXPECT_EQ(mockCuda().log.at(0), "a_kernel 1x32");
}

class Cpu : public ::testing::Test {
protected:
  CpuDevice device{1};
  Plan plan{{makeBuffer("x", Role::State, {16})},
            {{"exp", {{0, Access::Write}}, 1}},
            {{"p", {launchStep(0)}}}};
};

TEST_F(Cpu, KernelsShareConstantsAndCallTheCLibrary) {
  plan.kernels.push_back({"add", {{0, Access::Write}}, 1});
  plan.programs[0].steps = {launchStep(1), launchStep(0), launchStep(1)};
  Instance instance = take(instantiate(R"(
    @two = constant <16 x float> splat (float 2.0)
    define void @add(ptr %pointers, i32 %worker, i32 %workers) {
      %p = load ptr, ptr %pointers
      %x = load <16 x float>, ptr %p
      %c = load volatile <16 x float>, ptr @two
      %y = fadd <16 x float> %x, %c
      store <16 x float> %y, ptr %p
      ret void
    }
    define void @exp(ptr %pointers, i32 %worker, i32 %workers) {
      %p = load ptr, ptr %pointers
      %x = load <16 x float>, ptr %p
      %c = load volatile <16 x float>, ptr @two
      %e = call <16 x float> @llvm.exp(<16 x float> %x)
      %y = fmul <16 x float> %e, %c
      store <16 x float> %y, ptr %p
      ret void
    })",
                                       plan, device));
  EXPECT_OK(instance.run("p"));
  EXPECT_FLOAT_EQ(take(instance.read("x")).as<float>()[15],
                  2 * std::exp(2.0F) + 2);
}

TEST_F(Cpu, IdleLanesTouchNothing) {
  Instance instance = take(instantiate(R"(
    define void @exp(ptr %pointers, i32 %worker, i32 %workers) {
      %p = load ptr, ptr %pointers
      %all = getelementptr float, ptr %p, <4 x i64> <i64 0, i64 -1000000000000, i64 2, i64 3>
      %zeros = load <4 x float>, ptr %p
      %mask = fcmp oeq <4 x float> %zeros, <float 0.0, float 1.0, float 0.0, float 1.0>
      %x = call <4 x float> @llvm.masked.gather(<4 x ptr> align 4 %all, <4 x i1> %mask,
                                                <4 x float> splat (float 5.0))
      %y = fadd <4 x float> %x, splat (float 1.0)
      call void @llvm.masked.scatter(<4 x float> %y, <4 x ptr> align 4 %all, <4 x i1> %mask)
      %rest = getelementptr float, ptr %p, i32 4
      store <4 x float> %y, ptr %rest
      ret void
    })",
                                       plan, device));
  EXPECT_OK(instance.run("p"));
  Array x = take(instance.read("x"));
  EXPECT_EQ(std::vector(x.as<float>().begin(), x.as<float>().begin() + 8),
            (std::vector<float>{1, 0, 1, 0, 1, 6, 1, 6}));
}

TEST_F(Cpu, BadModulesAreErrors) {
  EXPECT_FAILS(instantiate("", plan, device), "it has no function");
  EXPECT_FAILS(instantiate(R"(
    declare void @absent()
    define void @exp(ptr %pointers, i32 %worker, i32 %workers) {
      call void @absent()
      ret void
    })",
                           plan, device),
               "absent");
}

} // namespace
} // namespace phasec::target
