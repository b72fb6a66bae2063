// The machines that code is made for: what each can do, and how large it is.

#ifndef PHASEC_TARGETINFO_TARGETINFO_H
#define PHASEC_TARGETINFO_TARGETINFO_H

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace phasec {

/// One instruction multiplies `m` by `k` and `k` by `n` narrow floats.
struct MatrixShape {
  int m = 0, n = 0, k = 0;
  bool operator==(const MatrixShape &) const = default;
};

/// The `f32` lanes of a vector register of the host's CPU.
int64_t hostVectorLanes();

/// A row of the table of machines; by default, the host's own CPU. A GPU's row
/// has the sizes of a common card, and an open device has those of its own.
struct TargetInfo {
  /// The host's CPU (0), any of its architecture (1), or x86-64-v2 to v4.
  static TargetInfo cpu(int level = 0);
  /// An architecture without a row takes the nearest older one's instructions.
  static TargetInfo nvidia(int computeCapability);
  /// Any vendor's GPU, with subgroups of one of `vulkanWidths`.
  static TargetInfo vulkan(int subgroupWidth);
  static constexpr int vulkanWidths[] = {32, 16, 8};
  /// One whose cooperative matrices hold their elements as `simt.mma` does. It
  /// has the sizes of the card that is most like it, or of a common one.
  static TargetInfo vulkanWithMatrices(int64_t mostWarps = 0,
                                       int64_t multiprocessors = 0);
  /// Takes what `name` gives.
  static std::optional<TargetInfo> find(std::string_view name);
  /// The GPUs that have a row.
  static std::vector<TargetInfo> gpus();
  /// The first architecture with the matrix instructions that kernels use.
  static int oldestComputeCapability();

  /// As `--target` spells it, such as "sm_90" or "x86-64-v3".
  std::string name() const;
  /// As a schedule file spells it: there, all CPUs are "cpu".
  std::string family() const { return isGpu() ? name() : "cpu"; }

  bool isGpu() const { return kind != Kind::Cpu; }
  bool isVulkan() const { return kind == Kind::Vulkan; }
  bool hasMatrices() const { return matrix.m != 0; }
  /// Whether `card` has all the instructions of code for this row.
  bool runsOn(const TargetInfo &card) const;

  /// The blocks that a multiprocessor's shared memory and warps allow at once.
  int64_t blocksHeld(int64_t sharedBytes, int64_t warps) const;
  /// The most shared memory that each of `blocks` resident blocks can have.
  int64_t sharedForEachOf(int64_t blocks) const;
  /// A multiprocessor's registers, each as wide as a subgroup.
  int64_t subgroupRegisters() const { return registers / subgroupWidth; }
  /// A thread's registers on a multiprocessor that holds `warps`.
  int64_t shareOfRegisters(int64_t warps) const {
    return subgroupRegisters() / warps / 8 * 8;
  }
  /// The largest table, a power of two, that stays in L2 beside other traffic.
  int64_t cachedTableBytes() const;

  bool operator==(const TargetInfo &) const = default;

  // What it is. Only back ends and loaders look at these.

  /// `Portable` is a GPU that has nothing but subgroups and shared memory.
  enum class Kind : uint8_t { Cpu, Nvidia, Portable, Vulkan };
  Kind kind = Kind::Cpu;
  /// As `cpu` takes it.
  int cpuLevel = 0;
  /// Such as 90.
  int computeCapability = 0;
  /// The architecture that PTX names, and the oldest version that will do,
  /// since a driver refuses a later one than its own.
  int ptxArchitecture = 0, ptxVersion = 0;

  // What it can do.

  /// The lanes that run in step: a warp's, or those of a CPU's `f32` vector.
  int64_t subgroupWidth = hostVectorLanes();
  /// Of a subgroup's product of `f16` into `f32`; zeros if it has none.
  MatrixShape matrix;
  /// The same for a product that has its operands' elements in unknown lanes,
  /// so that they must pass through shared memory.
  MatrixShape opaqueMatrix;
  /// Products of `bf16` too, and conversions to it.
  bool hasBf16 = false;
  /// Copies from global to shared memory that the thread does not wait for.
  bool hasAsyncCopies = false;
  /// Rounding two floats at once, and the maximum of pairs of `f16`.
  bool hasPairOps = false;
  /// The maximum of pairs of 16-bit integers.
  bool hasIntegerPairs = false;
  /// Loading a matrix's fragments from shared memory in one instruction, and
  /// storing them.
  bool hasMatrixLoads = false, hasMatrixStores = false;
  /// Atomic adds of a float, and of two or four.
  bool hasFloatAtomics = true;
  bool hasVectorAtomics = false;
  /// Whether lanes add the elements of one row together, in place of those.
  bool addsAcrossLanes = false;
  /// Whether code can limit its registers. If not, only a block's size does.
  bool hasRegisterLimits = true;
  /// Products by four subgroups together, from shared memory (`wgmma`), and
  /// the bulk copies and signals that feed them.
  bool hasWarpgroups = false;
  /// In Vulkan: ops on `f16` that round to even and keep subnormal numbers.
  bool hasHalves = false;
  /// In Vulkan: ops on `f32` that round to even unasked, and a multiply-add
  /// that rounds once.
  bool hasIeeeRounding = false;
  /// In Vulkan: arrays of several types over the same shared memory.
  bool hasSharedViews = false;
  /// Whether the system ends a launch that runs for seconds.
  bool hasWatchdog = false;

  // How large it is. Memory is in bytes.

  int64_t sharedPerBlock = 0, sharedPerMultiprocessor = 0;
  /// The warps and the blocks that a multiprocessor holds.
  int64_t mostWarps = 0, mostBlocks = 0;
  int64_t l2Bytes = 0, multiprocessors = 0;
  /// Of a multiprocessor, in words.
  int64_t registers = 0;
  int64_t registersPerThread = 0, threadsPerBlock = 0, localPerThread = 0;
  /// What the instruction cache holds.
  int64_t cachedInstructions = 0;
};

} // namespace phasec

#endif // PHASEC_TARGETINFO_TARGETINFO_H
