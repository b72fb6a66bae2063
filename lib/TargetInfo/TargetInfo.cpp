// The table of machines. No card's size is written anywhere else.

#include "phasec/TargetInfo/TargetInfo.h"

#include "phasec/Abi/Shaders.h"

#include <algorithm>
#include <bit>
#include <charconv>

namespace phasec {
namespace {

struct NvidiaRow {
  int computeCapability, ptxArchitecture, ptxVersion;
  int64_t blockKiB, multiprocessorKiB, warps, blocks, l2MiB, multiprocessors;
  bool hasWatchdog = false;
};

// clang-format off
constexpr NvidiaRow nvidiaRows[] = {
//        PTX        shared KiB   resident
//  sm    arch  ISA  block  all   warps blocks  L2   count  display
    {75,  75,   65,  64,    64,   32,   16,     4,   40},  // T4
    {80,  80,   70,  163,   164,  64,   32,     40,  108}, // A100
    {86,  86,   71,  99,    100,  48,   16,     6,   82,  true}, // RTX 3090
    {87,  87,   74,  163,   164,  48,   16,     4,   16},  // Jetson AGX Orin
    {89,  89,   78,  99,    100,  48,   24,     72,  128, true}, // RTX 4090
    {90,  90,   81,  227,   228,  64,   32,     50,  132}, // H100
    {100, 100,  86,  227,   228,  64,   32,     126, 148}, // B200
    {103, 100,  86,  227,   228,  64,   32,     126, 160}, // B300
    {120, 120,  87,  99,    100,  48,   24,     96,  170, true}, // RTX 5090
};
// clang-format on

#if defined(__x86_64__)
constexpr bool cpusHaveLevels = true;
#else
constexpr bool cpusHaveLevels = false;
#endif

TargetInfo expandRow(const NvidiaRow &row) {
  bool ampere = row.computeCapability >= 80;
  bool hopper = row.computeCapability >= 90;
  return {.kind = TargetInfo::Kind::Nvidia,
          .computeCapability = row.computeCapability,
          .ptxArchitecture = row.ptxArchitecture,
          .ptxVersion = row.ptxVersion,
          .subgroupWidth = 32,
          .matrix = {16, 8, ampere ? 16 : 8},
          .hasBf16 = ampere,
          .hasAsyncCopies = ampere,
          .hasPairOps = ampere,
          .hasIntegerPairs = hopper,
          .hasMatrixLoads = true,
          .hasMatrixStores = hopper,
          .hasVectorAtomics = hopper,
          .hasWarpgroups = row.computeCapability == 90,
          .hasWatchdog = row.hasWatchdog,
          .sharedPerBlock = row.blockKiB << 10,
          .sharedPerMultiprocessor = row.multiprocessorKiB << 10,
          .mostWarps = row.warps,
          .mostBlocks = row.blocks,
          .l2Bytes = row.l2MiB << 20,
          .multiprocessors = row.multiprocessors,
          .registers = 64 << 10,
          .registersPerThread = 255,
          .threadsPerBlock = 1024,
          .localPerThread = 512 << 10,
          .cachedInstructions = 8192};
}

/// The least that a GPU may have. Only the simulator runs it, to check that
/// kernels assume no more. LLVM optimises it as it would the oldest NVIDIA
/// card.
TargetInfo narrowestGpu() {
  return {.kind = TargetInfo::Kind::Portable,
          .ptxArchitecture = nvidiaRows[0].ptxArchitecture,
          .ptxVersion = nvidiaRows[0].ptxVersion,
          .subgroupWidth = 8,
          .sharedPerBlock = 32 << 10,
          .sharedPerMultiprocessor = 32 << 10,
          .mostWarps = 64,
          .mostBlocks = 16,
          .l2Bytes = 4 << 20,
          .multiprocessors = 16,
          .registers = 16 << 10,
          .registersPerThread = 255,
          .threadsPerBlock = 256,
          .localPerThread = 512 << 10,
          .cachedInstructions = 8192};
}

} // namespace

int64_t hostVectorLanes() {
#if defined(__x86_64__)
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx512f"))
    return 16;
  if (__builtin_cpu_supports("avx2"))
    return 8;
#endif
  return 4;
}

TargetInfo TargetInfo::cpu(int level) {
  if (!level)
    return {};
  return {.cpuLevel = level, .subgroupWidth = level > 2 ? 1 << level : 4};
}

TargetInfo TargetInfo::nvidia(int computeCapability) {
  NvidiaRow row = nvidiaRows[0];
  for (const NvidiaRow &candidate : nvidiaRows)
    if (candidate.computeCapability <= computeCapability)
      row = candidate;
  // Of an unknown card, assume no more than the smallest recent one has.
  if (row.computeCapability != computeCapability) {
    const NvidiaRow &newest = *std::rbegin(nvidiaRows);
    row.blockKiB = std::min(row.blockKiB, newest.blockKiB);
    row.multiprocessorKiB =
        std::min(row.multiprocessorKiB, newest.multiprocessorKiB);
    row.warps = std::min(row.warps, newest.warps);
  }
  TargetInfo target = expandRow(row);
  target.hasWarpgroups &= row.computeCapability == computeCapability;
  target.computeCapability = computeCapability;
  return target;
}

// An open device has its own shared memory and matrices. Vulkan reports none of
// the other sizes, which only guide the choice of schedules.
TargetInfo TargetInfo::vulkan(int subgroupWidth) {
  TargetInfo target = narrowestGpu();
  target.kind = Kind::Vulkan;
  target.hasRegisterLimits = false;
  target.subgroupWidth = subgroupWidth;
  target.mostWarps = 32;
  target.registers = 2048 * target.subgroupWidth;
  target.threadsPerBlock = target.mostWarps * subgroupWidth;
  return target;
}

TargetInfo TargetInfo::vulkanWithMatrices(int64_t mostWarps,
                                          int64_t multiprocessors) {
  auto distance = [&](const NvidiaRow &row) {
    return std::pair(row.warps != mostWarps,
                     std::abs(row.multiprocessors - multiprocessors));
  };
  TargetInfo card = mostWarps
                        ? expandRow(std::ranges::min(nvidiaRows, {}, distance))
                        : nvidia(86);
  TargetInfo target = vulkan(32);
  target.matrix = {16, 8, 16};
  target.hasPairOps = target.hasHalves = target.hasSharedViews = true;
  target.hasIeeeRounding = target.addsAcrossLanes = true;
  target.sharedPerBlock = (48 << 10) - abi::voteBytes;
  target.sharedPerMultiprocessor = card.sharedPerMultiprocessor;
  target.mostWarps = card.mostWarps;
  target.mostBlocks = card.mostBlocks;
  target.l2Bytes = card.l2Bytes;
  target.multiprocessors = mostWarps ? multiprocessors : card.multiprocessors;
  return target;
}

int TargetInfo::oldestComputeCapability() {
  return nvidiaRows[0].computeCapability;
}

std::vector<TargetInfo> TargetInfo::gpus() {
  std::vector<TargetInfo> all;
  for (const NvidiaRow &row : nvidiaRows)
    all.push_back(expandRow(row));
  all.push_back(narrowestGpu());
  for (int width : vulkanWidths)
    all.push_back(vulkan(width));
  all.push_back(vulkanWithMatrices());
  return all;
}

std::optional<TargetInfo> TargetInfo::find(std::string_view name) {
  for (int level = 0; level <= 4; ++level)
    if (cpu(level).name() == name)
      return cpu(level);
  for (const TargetInfo &gpu : gpus())
    if (gpu.name() == name)
      return gpu;
  int number = 0;
  if (name.starts_with("sm_"))
    std::from_chars(name.data() + 3, name.data() + name.size(), number);
  if (number < oldestComputeCapability() || number > 999 ||
      nvidia(number).name() != name)
    return std::nullopt;
  return nvidia(number);
}

std::string TargetInfo::name() const {
  if (kind == Kind::Nvidia)
    return "sm_" + std::to_string(computeCapability);
  if (kind == Kind::Portable)
    return "subgroup_" + std::to_string(subgroupWidth);
  if (kind == Kind::Vulkan && hasMatrices())
    return "vulkan_mma";
  if (kind == Kind::Vulkan)
    return subgroupWidth == vulkanWidths[0]
               ? "vulkan"
               : "vulkan_" + std::to_string(subgroupWidth);
  if (cpuLevel == 0 || !cpusHaveLevels)
    return "cpu";
  return cpuLevel == 1 ? "x86-64" : "x86-64-v" + std::to_string(cpuLevel);
}

bool TargetInfo::runsOn(const TargetInfo &card) const {
  return kind == card.kind && computeCapability <= card.computeCapability &&
         (!hasWarpgroups || card.hasWarpgroups);
}

/// The shared memory that the driver keeps for itself, of each block.
static int64_t reservedBytes(const TargetInfo &target) {
  return std::min<int64_t>(
      target.sharedPerMultiprocessor - target.sharedPerBlock, 1024);
}

int64_t TargetInfo::blocksHeld(int64_t sharedBytes, int64_t warps) const {
  int64_t taken = sharedBytes + reservedBytes(*this);
  return std::min({sharedPerMultiprocessor / std::max<int64_t>(taken, 1),
                   mostWarps / warps, mostBlocks});
}

int64_t TargetInfo::sharedForEachOf(int64_t blocks) const {
  return std::min(sharedPerMultiprocessor / blocks - reservedBytes(*this),
                  sharedPerBlock);
}

int64_t TargetInfo::cachedTableBytes() const {
  return static_cast<int64_t>(std::bit_floor<uint64_t>(l2Bytes * 2 / 3));
}

} // namespace phasec
