// Checks that each worker's part runs once, whichever thread takes it.

#include "../../lib/Runtime/ThreadPool.h"

#include <gtest/gtest.h>

TEST(ThreadPool, RunsEachPartOnce) {
  // With more threads than cores, the caller often comes first.
  phasec::runtime::ThreadPool pool(16, 0);
  std::vector<int> calls(pool.size()), expected(pool.size());
  for (unsigned round = 0; round < 2000; ++round) {
    unsigned workers = 1 + round % pool.size();
    pool.run(workers, [&](unsigned worker) { ++calls[worker]; });
    for (unsigned worker = 0; worker < workers; ++worker)
      ++expected[worker];
    ASSERT_EQ(calls, expected) << "in round " << round;
  }
}
