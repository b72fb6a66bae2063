// The table of machines.

#include "phasec/TargetInfo/TargetInfo.h"

#include <gtest/gtest.h>

namespace phasec {
namespace {

TEST(Machines, AreFoundByTheirNames) {
  for (const TargetInfo &gpu : TargetInfo::gpus())
    EXPECT_EQ(TargetInfo::find(gpu.name()), gpu);
  EXPECT_EQ(TargetInfo::find("cpu"), TargetInfo());
  for (const char *name : {"", "sm_", "sm_70", "sm_090", "sm_90a", "sm_1000"})
    EXPECT_FALSE(TargetInfo::find(name)) << name;
}

TEST(Machines, AnUnknownOneTakesAnOlderOnesInstructions) {
  TargetInfo unknown = TargetInfo::nvidia(95);
  EXPECT_EQ(unknown.name(), "sm_95");
  EXPECT_EQ(unknown.ptxArchitecture, 90);
  EXPECT_FALSE(unknown.hasWarpgroups);
  EXPECT_EQ(unknown.sharedPerBlock, 99 << 10);
  EXPECT_TRUE(TargetInfo::nvidia(75).runsOn(unknown));
  EXPECT_FALSE(TargetInfo::nvidia(90).runsOn(unknown));
}

TEST(Machines, HoldBlocksByTheirMemoryAndWarps) {
  TargetInfo rtx3090 = TargetInfo::nvidia(86);
  // The driver keeps 1 KiB for each block, of 100.
  EXPECT_EQ(rtx3090.blocksHeld(49 << 10, 4), 2);
  EXPECT_EQ(rtx3090.blocksHeld((49 << 10) + 1, 4), 1);
  EXPECT_EQ(rtx3090.sharedForEachOf(2), 49 << 10);
  EXPECT_EQ(rtx3090.blocksHeld(0, 8), 6);
  EXPECT_EQ(rtx3090.blocksHeld(0, 1), 16);
  EXPECT_EQ(TargetInfo::nvidia(75).blocksHeld(32 << 10, 4), 2);
}

TEST(Machines, VulkanTakesTheSizesOfTheCardThatIsMostAlike) {
  TargetInfo h100 = TargetInfo::vulkanWithMatrices(64, 128);
  EXPECT_EQ(h100.l2Bytes, TargetInfo::nvidia(90).l2Bytes);
  EXPECT_EQ(h100.multiprocessors, 128);
  // A block has less than a quarter of the shared memory.
  EXPECT_EQ(h100.sharedForEachOf(2), h100.sharedPerBlock);
  EXPECT_EQ(h100.blocksHeld(h100.sharedPerBlock, 4), 4);
  EXPECT_EQ(TargetInfo::vulkanWithMatrices(48, 132).l2Bytes,
            TargetInfo::nvidia(89).l2Bytes);
}

} // namespace
} // namespace phasec
