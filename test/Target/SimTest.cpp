// cuda-sim: what its instructions compute, and the faults that it finds.

#include "Fixture.h"

#include <bit>

namespace phasec::target {
namespace {

using namespace runtime;
using Words = std::vector<uint32_t>;

constexpr int words = 512;

/// Runs the body of a kernel that has `%t` and `%b`, its thread and its block,
/// the buffers `%in` and `%out`, and `%mine`, the thread's word of `%out`.
class Sim : public ::testing::Test {
protected:
  Result<Words> run(const std::string &body, Words input = {}) {
    std::string text = R"(
      @shared = external addrspace(3) global [0 x i8], align 16
      define ptx_kernel void @"a.k"(ptr addrspace(1) %in, ptr addrspace(1) %out) {
      entry:
        %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
        %b = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
        %mine = getelementptr i32, ptr addrspace(1) %out, i32 %t
      )" + body + "\nret void\n}";
    Plan plan{{makeBuffer("in", Role::State, {words}),
               makeBuffer("out", Role::State, {words})},
              {kernel},
              {{"p", {launchStep(0)}}}};
    Result<Instance> instance = instantiate(text, plan, *device);
    PHASEC_TRY(instance.status());
    input.resize(words);
    PHASEC_TRY(instance->write("in", bytesOf(input)));
    PHASEC_TRY(instance->run("p"));
    return elements<uint32_t>(take(instance->read("out")));
  }

  /// Checks the `%r` of each thread.
  void expectEach(const std::string &body,
                  const std::function<uint32_t(uint32_t)> &expected) {
    Words out = take(run(body + "\nstore i32 %r, ptr addrspace(1) %mine"));
    for (uint32_t t = 0; t < kernel.threads; ++t)
      ASSERT_EQ(out[t], expected(t)) << "thread " << t << " of " << body;
  }

  std::unique_ptr<Device> device = openSimulator(TargetInfo::nvidia(90));
  Kernel kernel{"a.k", {{0, Access::Read}, {1, Access::Write}}, 1, 1, 64, 1024};
};

float asFloat(uint32_t word) { return std::bit_cast<float>(word); }

TEST_F(Sim, BlocksStrideAndReduce) {
  kernel.maxItems = 1000;
  kernel.parameters[1].access = Access::Accumulate;
  Words out = take(run(R"(
      %n = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
      %g = call i32 @llvm.nvvm.read.ptx.sreg.nctaid.x()
      %base = mul i32 %b, %n
      %first = add i32 %base, %t
      %stride = mul i32 %g, %n
      br label %loop
    loop:
      %i = phi i32 [%first, %entry], [%next, %loop]
      %x = uitofp i32 %i to float
      call void asm sideeffect "red.global.add.v2.f32 [$0], {$1, $2};", "l,f,f"(
          ptr addrspace(1) %out, float 1.0, float %x)
      %p = getelementptr i32, ptr addrspace(1) %out, i32 2
      atomicrmw fmax ptr addrspace(1) %p, float %x syncscope("device") monotonic
      %q = getelementptr i32, ptr addrspace(1) %out, i32 3
      atomicrmw max ptr addrspace(1) %q, i32 %b monotonic
      %next = add i32 %i, %stride
      %more = icmp slt i32 %next, 1000
      br i1 %more, label %loop, label %done
    done:)"));
  EXPECT_EQ(asFloat(out[0]), 1000);
  EXPECT_EQ(asFloat(out[1]), 499500);
  EXPECT_EQ(asFloat(out[2]), 999);
  EXPECT_EQ(out[3], 2U);
}

TEST_F(Sim, Shuffles) {
  auto shuffle = [](const std::string &kind, int operand, int bounds) {
    return "%r = call i32 @llvm.nvvm.shfl.sync." + kind +
           ".i32(i32 -1, i32 %t, i32 " + std::to_string(operand) + ", i32 " +
           std::to_string(bounds) + ")";
  };
  expectEach(shuffle("idx", 5, 31), [](auto t) { return t / 32 * 32 + 5; });
  expectEach(shuffle("idx", 1, 0x1c1f), [](auto t) { return t / 4 * 4 + 1; });
  expectEach(shuffle("bfly", 6, 31), [](auto t) { return t ^ 6; });
  expectEach(shuffle("up", 2, 0),
             [](auto t) { return t % 32 < 2 ? t : t - 2; });
  expectEach(shuffle("down", 3, 31),
             [](auto t) { return t % 32 > 28 ? t : t + 3; });
}

TEST_F(Sim, Votes) {
  auto vote = [](const std::string &call) {
    return "%c = icmp uge i32 %t, 30\n%v = call i1 @llvm.nvvm." + call +
           ", i1 %c)\n%r = zext i1 %v to i32";
  };
  expectEach(vote("vote.all.sync(i32 -1"), [](auto t) { return t >= 32; });
  expectEach(vote("vote.any.sync(i32 -1"), [](auto) { return 1; });
  expectEach(R"(%l = call i32 @llvm.nvvm.read.ptx.sreg.laneid()
                %c = icmp ult i32 %l, 3
                %r = call i32 @llvm.nvvm.vote.ballot.sync(i32 -1, i1 %c))",
             [](auto) { return 7; });
  expectEach(R"(%c = icmp eq i32 %t, 40
                %v = call i1 @llvm.nvvm.barrier.cta.red.or.aligned.all(i32 0, i1 %c)
                %r = zext i1 %v to i32)",
             [](auto) { return 1; });
}

TEST_F(Sim, ApproximateMath) {
  expectEach(R"(%x = uitofp i32 %t to float
                %e = call float @llvm.nvvm.ex2.approx.ftz.f32(float %x)
                %l = call float @llvm.nvvm.lg2.approx.ftz.f(float %e)
                %i = call float @llvm.nvvm.rcp.approx.ftz.f(float 4.0)
                %d = call float @llvm.nvvm.div.approx.ftz.f(float %l, float %i)
                %r = fptoui float %d to i32)",
             [](auto t) { return 4 * t; });
}

TEST_F(Sim, ConversionsSaturate) {
  auto convert = [](const std::string &name) {
    return R"(%i = sub i32 %t, 1
              %x = sitofp i32 %i to float
              %y = fdiv float %x, 0.0
              %r = call i32 @llvm.nvvm.)" +
           name + "(float %y)";
  };
  // Minus infinity, NaN, and then infinity.
  expectEach(convert("f2i.rz"), [](auto t) {
    return t == 0 ? INT32_MIN : t == 1 ? 0 : INT32_MAX;
  });
  expectEach(convert("f2ui.rz"), [](auto t) { return t < 2 ? 0 : UINT32_MAX; });
}

TEST_F(Sim, AMissingBarrierShows) {
  auto exchange = [](const std::string &barrier) {
    return R"(%p = getelementptr i32, ptr addrspace(3) @shared, i32 %t
              store i32 %t, ptr addrspace(3) %p
           )" +
           barrier + R"(
              %u = xor i32 %t, 32
              %q = getelementptr i32, ptr addrspace(3) @shared, i32 %u
              %r = load i32, ptr addrspace(3) %q)";
  };
  expectEach(
      exchange("call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)"),
      [](auto t) { return t ^ 32; });
  expectEach(exchange("call void @llvm.nvvm.bar.warp.sync(i32 -1)"),
             [](auto t) { return t < 32 ? ~0U : t ^ 32; });
}

/// Row-major A (16 by 16) and B (16 by 8) go through shared memory, `ldmatrix`
/// and one product.
TEST_F(Sim, MatrixProduct) {
  kernel.threads = 32;
  auto a = [](int m, int k) { return (m * 5 + k * 3 + m * k) % 11 - 5; };
  auto b = [](int k, int n) { return (k * 7 + n * n + k * n) % 9 - 4; };
  std::vector<float> values;
  for (int i = 0; i < 256 + 128; ++i)
    values.push_back(i < 256 ? a(i / 16, i % 16) : b((i - 256) / 8, i % 8));
  Array halves = take(
      convert(Array::of(DataType::F32, {256 + 128}, values), DataType::F16));

  std::string body = R"(
    %from = getelementptr <8 x i32>, ptr addrspace(1) %in, i32 %t
    %to = getelementptr <8 x i32>, ptr addrspace(3) @shared, i32 %t
    %v = load <8 x i32>, ptr addrspace(1) %from, align 16, !invariant.load !{}
    store <8 x i32> %v, ptr addrspace(3) %to, align 16
    call void @llvm.nvvm.bar.warp.sync(i32 -1)
    %row = and i32 %t, 15
    %side = lshr i32 %t, 4
    %pa = getelementptr [2 x [8 x half]], ptr addrspace(3) @shared, i32 %row, i32 %side
    %pb = getelementptr [8 x half], ptr addrspace(3) getelementptr (i8, ptr addrspace(3) @shared, i32 512), i32 %row
    %A = call {i32, i32, i32, i32} @llvm.nvvm.ldmatrix.sync.aligned.m8n8.x4.b16(ptr addrspace(3) %pa)
    %B = call {i32, i32} @llvm.nvvm.ldmatrix.sync.aligned.m8n8.x2.trans.b16(ptr addrspace(3) %pb)
  )";
  std::string operands;
  for (int i = 0; i < 6; ++i) {
    std::string n = std::to_string(i);
    body += "%w" + n + " = extractvalue " +
            (i < 4 ? "{i32, i32, i32, i32} %A, " : "{i32, i32} %B, ") +
            std::to_string(i % 4) + "\n%h" + n + " = bitcast i32 %w" + n +
            " to <2 x half>\n";
    operands += "<2 x half> %h" + n + ", ";
  }
  body += "%C = call {float, float, float, float} "
          "@llvm.nvvm.mma.m16n8k16.row.col.f32.f32(" +
          operands + R"(float 0.0, float 100.0, float 200.0, float 300.0)
    %to4 = getelementptr [4 x float], ptr addrspace(1) %out, i32 %t
    store {float, float, float, float} %C, ptr addrspace(1) %to4)";

  Words out = take(run(body, elements<uint32_t>(halves)));
  for (int lane = 0; lane < 32; ++lane) {
    for (int i = 0; i < 4; ++i) {
      int m = lane / 4 + (i < 2 ? 0 : 8), n = lane % 4 * 2 + i % 2;
      int sum = 100 * i;
      for (int k = 0; k < 16; ++k)
        sum += a(m, k) * b(k, n);
      ASSERT_EQ(asFloat(out[lane * 4 + i]), sum) << m << ", " << n;
    }
  }
}

TEST_F(Sim, BadAccesses) {
  EXPECT_FAILS(run(R"(%p = getelementptr i32, ptr addrspace(1) %mine, i32 500
                      store i32 1, ptr addrspace(1) %p)"),
               "kernel 'a.k', block 0, thread 12: a store of 4 bytes at offset "
               "2048 of 'out' (2048 bytes) is out of bounds");
  EXPECT_FAILS(run("store <2 x i32> <i32 1, i32 2>, ptr addrspace(1) %mine"),
               "offset 4 of 'out' (2048 bytes) is misaligned");
  EXPECT_FAILS(run("store i32 1, ptr addrspace(1) %in"), "only read");
  EXPECT_FAILS(
      run(R"(%p = getelementptr [32 x i8], ptr addrspace(3) @shared, i32 %t
                      store i32 1, ptr addrspace(3) %p)"),
      "of shared memory (1024 bytes) is out of bounds");
  EXPECT_FAILS(run(R"(%p = getelementptr i64, ptr addrspace(3) @shared, i32 %t
                      %r = call i32 @llvm.nvvm.ldmatrix.sync.aligned.m8n8.x1.b16(ptr addrspace(3) %p)
                      store i32 %r, ptr addrspace(1) %mine)"),
               "offset 8 of shared memory (1024 bytes) is misaligned");
}

TEST_F(Sim, Divergence) {
  auto below = [](int threads, const std::string &call) {
    return "%c = icmp ult i32 %t, " + std::to_string(threads) +
           "\nbr i1 %c, label %some, label %all\nsome:\ncall void @llvm.nvvm." +
           call + "\nbr label %all\nall:";
  };
  EXPECT_OK(run(below(32, "bar.warp.sync(i32 -1)")));
  EXPECT_FAILS(run(below(7, "bar.warp.sync(i32 -1)")),
               "but thread 7 has returned");
  EXPECT_FAILS(run(below(32, "barrier.cta.sync.aligned.all(i32 0)")),
               "thread 0 is at bar.sync");
  EXPECT_FAILS(run(below(32, "bar.warp.sync(i32 15)")), "without a whole warp");
}

TEST_F(Sim, UnknownInstructions) {
  EXPECT_FAILS(run(R"(call void asm sideeffect "membar.gl;", ""())"),
               "does not know the inline PTX 'membar.gl;'");
  EXPECT_FAILS(run("call void @llvm.nvvm.membar.gl()"),
               "does not know the function llvm.nvvm.membar.gl");
}

} // namespace
} // namespace phasec::target
