// cuda-sim: what simt ops compute on each machine, and the faults that it
// finds.

#include "Fixture.h"
#include "phasec/Conversion/Passes.h"
#include "phasec/Conversion/SimtPasses.h"
#include "phasec/Pipeline/Passes.h"

#include "mlir/Parser/Parser.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/Support/FormatVariadic.h"

#include <bit>
#include <numeric>

namespace phasec::target {
namespace {

using namespace runtime;
using Words = std::vector<uint32_t>;
using std::to_string;

constexpr int words = 512;

float asFloat(uint32_t word) { return std::bit_cast<float>(word); }

/// `name` points to the word `index` of `base`, which is in address space 3 if
/// it is `%shared`.
std::string wordAt(const std::string &name, const std::string &base,
                   const std::string &index, int bytes = 4) {
  return llvm::formatv("\n{0} = llvm.getelementptr {1}[{2}] : (!llvm.ptr<{3}>, "
                       "i32) -> !llvm.ptr<{3}>, !llvm.array<{4} x i8>\n",
                       name, base, index, base == "%shared" ? 3 : 1, bytes);
}

/// Runs the body of a kernel that has `%t`, its thread, the buffers `%in`,
/// `%out` and `%shared`, `%mine`, the thread's word of `%out`, and the numbers
/// `%c0` to `%c40`.
class Sim : public ::testing::Test {
protected:
  Result<Words> run(const std::string &body, Words input = {}) {
    std::string text = R"(
      llvm.func @k(%in: !llvm.ptr<1>, %out: !llvm.ptr<1>)
          attributes {simt.threads = 64 : i32} {
        %t = simt.index thread
        %shared = simt.shared_memory)" +
                       wordAt("%mine", "%out", "%t");
    for (int n = 0; n <= 40; ++n)
      text += llvm::formatv("%c{0} = arith.constant {0} : i32\n", n);
    auto module = mlir::parseSourceString<mlir::ModuleOp>(
        text + body + "\nllvm.return\n}", context.get());
    mlir::PassManager passes(context.get());
    passes.addPass(conversion::createExpandSimtPass({machine}));
    passes.addPass(conversion::createLowerSimtToSimulatorPass({machine}));
    passes.addPass(conversion::createLowerArithmeticPass());
    if (!module || failed(passes.run(*module)))
      return error("the kernel is not valid");

    llvm::LLVMContext llvmContext;
    std::unique_ptr<Device> device = openSimulator(machine);
    Result<Instance> instance =
        instantiate(*mlir::translateModuleToLLVMIR(*module, llvmContext),
                    {{makeBuffer("in", Role::State, {words}),
                      makeBuffer("out", Role::State, {words})},
                     {kernel},
                     {{"p", {launchStep(0)}}}},
                    *device);
    PHASEC_TRY(instance.status());
    input.resize(words);
    PHASEC_TRY(instance->write("in", bytesOf(input)));
    PHASEC_TRY(instance->run("p"));
    return elements<uint32_t>(take(instance->read("out")));
  }

  /// Checks the `%r` of each thread.
  void expectEach(const std::string &body,
                  const std::function<uint32_t(uint32_t)> &expected) {
    Words out = take(run(body + "\nllvm.store %r, %mine : i32, !llvm.ptr<1>"));
    for (uint32_t t = 0; t < kernel.threads; ++t)
      ASSERT_EQ(out[t], expected(t))
          << "thread " << t << " on " << machine.name() << " of " << body;
  }

  /// `product` makes `%d` of the blocks `%a`, the sums `%s0` to `%s3`, and B.
  /// Row-major A (16 by 16) and B (16 by 8) are in shared memory, B at `%rows`.
  void expectProduct(const std::string &product, const std::string &pair) {
    kernel.threads = 32;
    auto a = [](int m, int k) { return (m * 5 + k * 3 + m * k) % 11 - 5; };
    auto b = [](int k, int n) { return (k * 7 + n * n + k * n) % 9 - 4; };
    std::vector<float> values;
    for (int i = 0; i < 256 + 128; ++i)
      values.push_back(i < 256 ? a(i / 16, i % 16) : b((i - 256) / 8, i % 8));
    Words input = elements<uint32_t>(take(
        convert(Array::of(DataType::F32, {256 + 128}, values), DataType::F16)));
    for (size_t i = 0; pair == "vector<2xi16>" && i < input.size(); ++i)
      input[i] = std::bit_cast<uint32_t>(values[2 * i]) >> 16 |
                 std::bit_cast<uint32_t>(values[2 * i + 1]);

    std::string body = wordAt("%from", "%in", "%t", 32) +
                       wordAt("%to", "%shared", "%t", 32) +
                       R"(%true = arith.constant true
           simt.copy_async %to + 0, %from + 0 if %true
           simt.copy_async %to + 16, %from + 16 if %true
           simt.commit_copies
           simt.await_copies 0
           simt.barrier subgroup
           %row = arith.andi %t, %c15 : i32
           %side = arith.shrui %t, %c4 : i32
           %twice = arith.addi %row, %row : i32
           %piece = arith.addi %twice, %side : i32
           %later = arith.addi %row, %c32 : i32)" +
                       wordAt("%ofA", "%shared", "%piece", 16) +
                       wordAt("%ofB", "%shared", "%later", 16) +
                       wordAt("%rows", "%shared", "%c32", 16) +
                       "%a:4 = simt.load_matrix %ofA : " + pair +
                       "\n%b:4 = simt.load_matrix %ofB {transposed} : " + pair;
    for (int i = 0; i < 4; ++i)
      body += llvm::formatv("\n%s{0} = arith.constant {0}00.0 : f32", i);
    body += "\n" + product + wordAt("%own", "%out", "%t", 16);
    for (int i = 0; i < 4; ++i)
      body += wordAt("%p" + to_string(i), "%own", "%c" + to_string(i)) +
              llvm::formatv("llvm.store %d#{0}, %p{0} : f32, !llvm.ptr<1>", i)
                  .str();

    Words out = take(run(body, input));
    for (int lane = 0; lane < 32; ++lane) {
      for (int i = 0; i < 4; ++i) {
        int m = lane / 4 + (i < 2 ? 0 : 8), n = lane % 4 * 2 + i % 2;
        int sum = 100 * i;
        for (int k = 0; k < 16; ++k)
          sum += a(m, k) * b(k, n);
        ASSERT_EQ(asFloat(out[lane * 4 + i]), sum)
            << m << ", " << n << " of " << pair << " on " << machine.name();
      }
    }
  }

  std::unique_ptr<mlir::MLIRContext> context = pipeline::createContext();
  TargetInfo machine = TargetInfo::nvidia(90);
  Kernel kernel{"k", {{0, Access::Read}, {1, Access::Write}}, 1, 1, 64, 1024};
};

TEST_F(Sim, BlocksAdd) {
  kernel.maxItems = 1000;
  kernel.parameters[1].access = Access::Accumulate;
  Words out = take(run(R"(%block = simt.index block
                          %blocks = simt.index blocks
                          %x = arith.uitofp %block : i32 to f32
                          %y = arith.uitofp %blocks : i32 to f32
                          simt.atomic_add %out, %x, %y)"));
  EXPECT_EQ(asFloat(out[0]), 64 * (0 + 1 + 2));
  EXPECT_EQ(asFloat(out[1]), 64 * 3 * 3);
}

TEST_F(Sim, SubgroupsOfAnyWidth) {
  for (uint32_t width : {32, 8}) {
    machine.subgroupWidth = width;
    expectEach("%r = simt.shuffle index %t, %c37 : i32",
               [&](auto t) { return t / width * width + 5; });
    expectEach("%r = simt.shuffle xor %t, %c6 : i32",
               [](auto t) { return t ^ 6; });
    expectEach("%r = simt.shuffle up %t, %c2 : i32",
               [&](auto t) { return t % width < 2 ? t : t - 2; });
    expectEach("%r = simt.shuffle down %t, %c3 : i32",
               [&](auto t) { return t % width + 3 < width ? t + 3 : t; });
    expectEach("%r = simt.reduce add %t : i32", [&](auto t) {
      return t / width * width * width + width * (width - 1) / 2;
    });

    std::string is33 = "%c = arith.cmpi eq, %t, %c33 : i32\n";
    std::string widen = "\n%r = arith.extui %v : i1 to i32";
    expectEach(is33 + "%r = simt.ballot %c",
               [&](auto t) { return t / width == 33 / width ? 2 : 0; });
    expectEach(is33 + "%v = simt.any subgroup %c" + widen,
               [&](auto t) { return t / width == 33 / width; });
    expectEach(is33 + "%v = simt.any block %c" + widen, [](auto) { return 1; });
  }
}

TEST_F(Sim, ApproximateMath) {
  expectEach(R"(%x = arith.uitofp %t : i32 to f32
                %four = arith.constant 4.0 : f32
                %e = simt.approximate exp2 %x
                %l = simt.approximate log2 %e
                %i = simt.approximate reciprocal %four
                %d = simt.divide %l, %i
                %r = arith.fptoui %d : f32 to i32)",
             [](auto t) { return 4 * t; });
}

TEST_F(Sim, ConversionsSaturate) {
  // Minus infinity, NaN, and then infinity.
  std::string convert = R"(%i = arith.subi %t, %c1 : i32
                           %x = arith.sitofp %i : i32 to f32
                           %zero = arith.constant 0.0 : f32
                           %y = arith.divf %x, %zero : f32
                           %r = simt.to_integer %y)";
  expectEach(convert, [](auto t) {
    return t == 0 ? INT32_MIN : t == 1 ? 0 : INT32_MAX;
  });
  expectEach(convert + " {is_unsigned}",
             [](auto t) { return t < 2 ? 0 : UINT32_MAX; });
}

TEST_F(Sim, Pairs) {
  auto round = [](const std::string &low, const std::string &high,
                  const std::string &how, const std::string &pair) {
    return llvm::formatv("%low = arith.constant {0} : f32\n"
                         "%high = arith.constant {1} : f32\n"
                         "%p = simt.round %low, %high {2} : {3}\n"
                         "%r = llvm.bitcast %p : {3} to i32",
                         low, high, how, pair)
        .str();
  };
  auto always = [](uint32_t word) { return [=](uint32_t) { return word; }; };
  std::string two = "%a = arith.constant 0x3c000001 : i32\n"
                    "%b = arith.constant 0x38004000 : i32\n";
  for (int sm : {75, 80, 90}) {
    machine = TargetInfo::nvidia(sm);
    expectEach(round("-2.0", "1.0", "{relu}", "vector<2xf16>"),
               always(0x3c000000));
    // Both are ties.
    expectEach(round("257.0", "-259.0", "", "vector<2xi16>"),
               always(0xc3824380));
    expectEach(two + "%r = simt.pair_max %a, %b", always(0x3c004000));
    expectEach(two + "%r = simt.pair_mul %a, %b", always(0x38000002));
  }
  expectEach(two + "%r = simt.permute %a, %b by 0x7630", always(0x38003c01));
}

TEST_F(Sim, AMissingBarrierShows) {
  auto exchange = [](const std::string &scope) {
    return wordAt("%p", "%shared", "%t") +
           "llvm.store %t, %p : i32, !llvm.ptr<3>\nsimt.barrier " + scope +
           "\n%u = arith.xori %t, %c32 : i32" + wordAt("%q", "%shared", "%u") +
           "%r = llvm.load %q : !llvm.ptr<3> -> i32";
  };
  expectEach(exchange("block"), [](auto t) { return t ^ 32; });
  expectEach(exchange("subgroup"),
             [](auto t) { return t < 32 ? ~0U : t ^ 32; });
}

// Each of two subgroups copies 128 bytes, and then reads the other's.
TEST_F(Sim, BulkCopiesLandWhenAwaited) {
  auto exchange = [](const std::string &announced, const std::string &wait) {
    return "%bytes = arith.constant 128 : i32\n"
           "%own = arith.shrui %t, %c5 : i32\n%u = arith.xori %t, %c32 : i32" +
           wordAt("%signal", "%shared", "%c32", 8) +
           wordAt("%to", "%shared", "%own", 128) +
           wordAt("%from", "%in", "%own", 128) + wordAt("%q", "%shared", "%u") +
           "simt.init_signal %signal for 2\nsimt.barrier block\n"
           "simt.arrive %signal, " +
           announced + "\nsimt.load_bulk %to, %from, %bytes, %signal\n" + wait +
           "\n%r = llvm.load %q : !llvm.ptr<3> -> i32\n"
           "llvm.store %r, %mine : i32, !llvm.ptr<1>";
  };
  Words input(64);
  std::iota(input.begin(), input.end(), 100);
  std::string wait = "simt.await_signal %signal, %c0";
  Words out = take(run(exchange("%bytes", wait), input));
  for (uint32_t t = 0; t < 64; ++t)
    EXPECT_EQ(out[t], input[t ^ 32]);
  EXPECT_FAILS(run(exchange("%bytes", "")), "ends during a bulk copy");
  EXPECT_FAILS(run(exchange("%c16", wait)), "more bytes than were announced");
  EXPECT_FAILS(
      run(exchange("%bytes", wait + "\nsimt.await_signal %signal, %c1")),
      "is at simt.await_signal");
}

TEST_F(Sim, CopiersAreApartFromBarriers) {
  // The second subgroup waits for a signal that the first gives after a
  // barrier.
  auto parted = [](const std::string &worker, const std::string &copier) {
    return "simt.init_signal %shared for 1\n"
           "%works = arith.cmpi ult, %t, %c32 : i32\n"
           "llvm.cond_br %works, ^worker, ^copier\n"
           "^worker:\nsimt.part 32\nsimt.barrier block\n" +
           worker +
           "\nllvm.return\n^copier:\nsimt.part 32 {copies}\n"
           "simt.await_signal %shared, %c0\n" +
           copier + "\nllvm.store %t, %mine : i32, !llvm.ptr<1>";
  };
  std::string signal = "simt.arrive %shared, %c0\nsimt.barrier block";
  EXPECT_EQ(take(run(parted(signal, "")))[40], 40u);
  EXPECT_FAILS(run(parted("", "")), "for ever");
  EXPECT_FAILS(run(parted(signal, "simt.barrier block")), "but is a copier");
}

TEST_F(Sim, MatrixProducts) {
  for (std::string pair : {"vector<2xf16>", "vector<2xi16>"}) {
    std::string left = "(%a#0, %a#1, %a#2, %a#3 : " + pair + ") * ";
    std::string sums = " + (%s0, %s1, %s2, %s3)";
    for (const char *name : {"vulkan_mma", "sm_75", "sm_90"}) {
      machine = *TargetInfo::find(name);
      expectProduct("%d:4 = simt.mma " + left + "(%b#0, %b#1 : " + pair + ")" +
                        sums,
                    pair);
    }
    expectProduct("%d:4 = simt.group_mma " + left + "%rows" + sums +
                      " {along_inputs = 128 : i32, along_outputs = 0 : i32, "
                      "transposed} : 4 x f32",
                  pair);
  }
}

TEST_F(Sim, BadAccesses) {
  EXPECT_FAILS(run(wordAt("%p", "%mine", "%c20", 100) +
                   "llvm.store %t, %p : i32, !llvm.ptr<1>"),
               "kernel 'k', block 0, thread 12: a store of 4 bytes at offset "
               "2048 of 'out' (2048 bytes) is out of bounds");
  EXPECT_FAILS(run("%x = arith.constant 1.0 : f32\n"
                   "simt.atomic_add %mine, %x, %x"),
               "offset 4 of 'out' (2048 bytes) is misaligned");
  EXPECT_FAILS(run("llvm.store %t, %in : i32, !llvm.ptr<1>"), "only read");
  EXPECT_FAILS(run(wordAt("%p", "%shared", "%t", 32) +
                   "llvm.store %t, %p : i32, !llvm.ptr<3>"),
               "of shared memory (1024 bytes) is out of bounds");
  EXPECT_FAILS(run(wordAt("%p", "%shared", "%t", 8) +
                   "%r:4 = simt.load_matrix %p : vector<2xf16>"),
               "offset 8 of shared memory (1024 bytes) is misaligned");
}

TEST_F(Sim, Divergence) {
  auto below = [](int threads, const std::string &scope) {
    return llvm::formatv("%c = arith.cmpi ult, %t, %c{0} : i32\n"
                         "llvm.cond_br %c, ^some, ^all\n"
                         "^some: simt.barrier {1}\nllvm.br ^all\n^all:",
                         threads, scope)
        .str();
  };
  EXPECT_OK(run(below(32, "subgroup")));
  EXPECT_FAILS(run(below(7, "subgroup")), "but thread 7 has returned");
  EXPECT_FAILS(run(below(32, "block")), "thread 0 is at simt.barrier block");
  kernel.threads = 40;
  EXPECT_FAILS(run("simt.barrier subgroup"), "without a whole subgroup");
}

} // namespace
} // namespace phasec::target
