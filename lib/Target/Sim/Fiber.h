// A simulated thread with its own stack, and the functions that it calls.

#ifndef PHASEC_LIB_TARGET_SIM_FIBER_H
#define PHASEC_LIB_TARGET_SIM_FIBER_H

#include "Block.h"
#include "Signals.h"

// Boost's fiber class unwinds a stack that is abandoned, which a kernel's
// frames do not allow; the switch beneath it does not.
#include <boost/context/detail/fcontext.hpp>

#include <deque>

namespace phasec::target::sim {

/// Where a thread has stopped.
struct Stop {
  bool exited = false;
  Collective collective = Collective::BlockBarrier;
  uint32_t site = 0;

  bool operator==(const Stop &) const = default;
  bool needsBlock() const {
    return exited || collective <= Collective::BlockAny;
  }
};

struct Fiber : Thread {
  /// Makes the first `swap` enter the kernel.
  void prepare();
  /// From the scheduler to the thread, or back.
  void swap();
  /// Leaves the reason for a refusal in `fault`.
  bool allow(const std::byte *address, uint64_t bytes, uint32_t alignment,
             Touch touch, int32_t origin);

  const Launch *launch = nullptr;
  uint32_t block = 0;
  Stop stop;
  /// Whether `simt.part` has excused it from the block's barriers.
  bool isCopier = false;
  runtime::Status fault;
  /// Asynchronous copies, to and from. A null pair ends a group.
  std::deque<std::pair<std::byte *, const std::byte *>> copies;
  /// The block's, and the one that this thread waits for.
  Signals *signals = nullptr;
  const std::byte *awaited = nullptr;
  /// The side that is not running: this fiber, or the scheduler.
  boost::context::detail::fcontext_t other = nullptr;
};

/// Those that take the thread. `check` comes before each access to memory, and
/// does not return from a bad one.
std::vector<Export> threadFunctions();

} // namespace phasec::target::sim

#endif // PHASEC_LIB_TARGET_SIM_FIBER_H
