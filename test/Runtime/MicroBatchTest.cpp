// Steps that run in micro-batches, on the mock GPU. Each launch there counts in
// its first buffer, so a micro-batch of two launches seems to run two items.

#include "Objects.h"

#include <algorithm>

namespace phasec::runtime {
namespace {

class MicroBatch : public Api {
protected:
  void open(int64_t leastItems, std::optional<uint32_t> progress) {
    openGpu();
    Bundle contents{{makeVariant("sm_90", 90)}};
    Plan &plan = contents.variants[0].plan;
    plan.kernels[1].parameters[0] = {counter, Access::Write};
    plan.programs[1].steps = {clearStep(counter), launchStep(1), launchStep(1),
                              launchStep(2)};
    plan.programs[1].microBatches = {1, 2, leastItems, progress};
    build(contents);
    EXPECT_DONE(reopen());
    x = allocate();
  }

  /// Takes a step, which must end once, and gives its micro-batches.
  int64_t countMicroBatches(int64_t items) {
    mock.log.clear();
    mock.captured.clear();
    EXPECT_DONE(fit(items, x));
    for (const auto &node : mock.captured)
      node();
    auto launches = [&](const char *kernel) {
      return std::ranges::count_if(mock.log, [&](const std::string &line) {
        return line.starts_with(kernel);
      });
    };
    EXPECT_EQ(launches("rest"), 1);
    EXPECT_TRUE(mock.log.back().starts_with("rest"));
    return launches("fit") / 2;
  }

  static constexpr uint32_t counter = 3;
  int32_t *x = nullptr;
};

TEST_F(MicroBatch, TheDeviceSaysWhenAllItemsHaveRun) {
  open(1, counter);
  // The later of these are launched as graphs.
  for (int64_t items : {2, 8, 4, 6, 8, 2})
    EXPECT_EQ(countMicroBatches(items), items / 2);
  EXPECT_GT(mock.graphLaunches, 0);
}

TEST_F(MicroBatch, ThoseOfOneSizeAreNotWaitedFor) {
  open(3, std::nullopt);
  int waits = mock.streamWaits;
  for (int64_t items = 1; items <= 8; ++items)
    EXPECT_EQ(countMicroBatches(items), (items + 2) / 3);
  EXPECT_EQ(mock.streamWaits, waits);
}

TEST_F(MicroBatch, ACapturedStepHasEnoughForTheWorstCase) {
  open(1, counter);
  mock.capturing = true;
  EXPECT_EQ(countMicroBatches(6), 6);
  mock.capturing = false;
}

} // namespace
} // namespace phasec::runtime
