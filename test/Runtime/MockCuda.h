// The settings and the records of a stand-in for the CUDA driver.

#ifndef PHASEC_TEST_RUNTIME_MOCKCUDA_H
#define PHASEC_TEST_RUNTIME_MOCKCUDA_H

#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <vector>

struct MockCuda {
  int gpus = 1, sm = 90, hasWatchdog = 0, residentBlocks = 2;
  size_t freeBytes = 1 << 30;
  /// Whether the stream is being captured; launches then go to `captured`.
  bool capturing = false;
  /// Whether another, blocking stream is being captured, in the global mode.
  bool capturingElsewhere = false;
  bool reachesHost = false;
  /// An address in a GPU that is not a peer.
  const void *foreign = nullptr;
  /// Whether launches are left out of `log`, so that they allocate nothing.
  bool quiet = false;
  /// Between any two events; negative if the GPU has not yet reached them.
  float milliseconds = 2;
  /// What waiting for the stream returns.
  int fault = 0;

  /// Handles and allocations that have not been given back.
  int live = 0;
  int graphsBuilt = 0, graphLaunches = 0, eventWaits = 0, streamWaits = 0;
  /// A line for each launch, and each node of a graph as it is launched.
  std::vector<std::string> log;
  std::vector<std::function<void()>> captured;
  /// Of each launch of a kernel with one buffer, if there is a watchdog: its
  /// first block, and all blocks.
  std::vector<std::pair<unsigned, unsigned>> parts;
  /// Of the last launch.
  void *stream = nullptr;
  /// Calls without a current context, and those that a capture forbids.
  int misuses = 0;
  std::map<const char *, size_t> allocations;
};

MockCuda &mockCuda();
/// How many contexts are on this thread's stack.
int &mockContexts();
/// This thread's `CUstreamCaptureMode`.
int &mockCaptureMode();

#endif // PHASEC_TEST_RUNTIME_MOCKCUDA_H
