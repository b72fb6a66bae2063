// The settings and the records of a stand-in for the CUDA driver.

#ifndef PHASEC_TEST_RUNTIME_MOCKCUDA_H
#define PHASEC_TEST_RUNTIME_MOCKCUDA_H

#include <cstddef>
#include <string>
#include <vector>

struct MockCuda {
  int gpus = 1, sm = 90, residentBlocks = 2;
  size_t freeBytes = 1 << 30;
  /// What waiting for the stream returns.
  int fault = 0;

  /// Handles and allocations that have not been given back.
  int live = 0;
  int graphsBuilt = 0, eventWaits = 0, streamWaits = 0;
  /// A line for each launch, and each node of a graph as it is launched.
  std::vector<std::string> log;
};

MockCuda &mockCuda();

#endif // PHASEC_TEST_RUNTIME_MOCKCUDA_H
