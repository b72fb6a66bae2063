// Running one block of a kernel, with its threads as fibers.
//
// A thread runs until it needs others, and a warp until it needs the block, so
// they are as far apart as the kernel allows. Odd blocks take them in the
// opposite order, so a missing barrier shows whichever thread is the writer.

#include "Block.h"

#include "Warp.h"

// Boost's fiber class unwinds a stack that is abandoned, which a kernel's
// frames do not allow; the switch beneath it does not.
#include <boost/context/detail/fcontext.hpp>

#include <algorithm>
#include <deque>

namespace phasec::target::sim {
namespace {

namespace context = boost::context::detail;
using runtime::Access;
using runtime::error;
using runtime::Region;
using runtime::Status;

class Block;

/// Where a thread has stopped.
struct Stop {
  bool exited = false;
  Collective collective = Collective::Barrier;
  uint32_t site = 0, results = 0;

  bool operator==(const Stop &) const = default;
  bool needsBlock() const {
    return exited || collective <= Collective::BarrierOr;
  }
};

struct Fiber : Thread {
  Block *owner = nullptr;
  /// The side that is not running: this fiber, or the scheduler.
  context::fcontext_t other = nullptr;
  Stop stop;
  /// Asynchronous copies, to and from. A null pair ends a group.
  std::deque<std::pair<std::byte *, const std::byte *>> copies;

  void swap() { other = context::jump_fcontext(other, this).fctx; }
};

std::string describe(Stop stop) {
  constexpr const char *names[] = {
      "bar.sync", "bar.red.or",     "bar.warp.sync", "shfl.idx", "shfl.bfly",
      "shfl.up",  "shfl.down",      "vote.any",      "vote.all", "vote.ballot",
      "ldmatrix", "ldmatrix.trans", "stmatrix",      "mma.sync", "wgmma"};
  if (stop.exited)
    return "has returned";
  return std::string("is at ") + names[static_cast<size_t>(stop.collective)] +
         " (collective " + std::to_string(stop.site) + ")";
}

int64_t offsetIn(Region region, const std::byte *address) {
  return reinterpret_cast<uintptr_t>(address) -
         reinterpret_cast<uintptr_t>(region.address);
}

bool holds(Region region, const std::byte *address, uint64_t bytes) {
  uint64_t offset = offsetIn(region, address);
  return offset <= region.bytes && bytes <= region.bytes - offset;
}

class Block {
public:
  Block(const Launch &launch, uint32_t block)
      : launch(launch), fibers(launch.kernel.threads), backwards(block % 2) {
    for (Region region : launch.regions)
      parameters.push_back(region.address);
    // All ones is a NaN both as f32 and as f16.
    std::fill_n(launch.shared.address, launch.shared.bytes, std::byte{0xff});
    for (uint32_t index = 0; index < fibers.size(); ++index) {
      Fiber &fiber = fibers[index];
      static_cast<Thread &>(fiber) = {.index = index,
                                      .lane = index % warpSize,
                                      .threads = launch.kernel.threads,
                                      .block = block,
                                      .blocks = launch.blocks,
                                      .parameters = parameters.data(),
                                      .shared = launch.shared.address,
                                      .check = check,
                                      .meet = meet,
                                      .queueCopy = queueCopy,
                                      .awaitCopies = awaitCopies};
      fiber.owner = this;
      Region stack = launch.stacks[index];
      fiber.other = context::make_fcontext(stack.address + stack.bytes,
                                           stack.bytes, start);
    }
  }

  Status run() {
    size_t warps = (fibers.size() + warpSize - 1) / warpSize;
    while (true) {
      for (size_t i = 0; i < warps; ++i) {
        auto rest = std::span(fibers).subspan(inOrder(i, warps) * warpSize);
        PHASEC_TRY(
            runWarp(rest.first(std::min<size_t>(rest.size(), warpSize))));
      }
      PHASEC_TRY(checkTogether(fibers));
      if (fibers.front().stop.exited)
        return {};
      if (fibers.front().stop.collective == Collective::BarrierOr) {
        bool any = std::ranges::any_of(
            fibers, [](const Fiber &fiber) { return fiber.words[1]; });
        for (Fiber &fiber : fibers)
          fiber.words[0] = any;
      }
    }
  }

private:
  // These run on a fiber's stack.

  static void start(context::transfer_t from) {
    auto &fiber = *static_cast<Fiber *>(from.data);
    fiber.other = from.fctx;
    fiber.owner->launch.entry(&fiber);
    fiber.stop = {.exited = true};
    fiber.swap();
  }

  static void meet(Thread *thread, Collective collective, uint32_t site,
                   uint32_t results) {
    auto &fiber = *static_cast<Fiber *>(thread);
    fiber.stop = {false, collective, site, results};
    fiber.swap();
  }

  // A copy spoils its target as early as it may, and lands as late as it may.
  static void queueCopy(Thread *thread, std::byte *to, const std::byte *from) {
    if (to) {
      check(thread, from, 16, 16, Touch::Load, unknownOrigin);
      check(thread, to, 16, 16, Touch::Store, sharedOrigin);
      std::fill_n(to, 16, std::byte{0xff});
    }
    static_cast<Fiber *>(thread)->copies.emplace_back(to, from);
  }

  static void awaitCopies(Thread *thread, uint32_t pending) {
    auto &copies = static_cast<Fiber *>(thread)->copies;
    auto groups =
        std::ranges::count_if(copies, [](auto copy) { return !copy.first; });
    for (; groups > pending; copies.pop_front())
      if (auto [to, from] = copies.front(); to)
        std::copy_n(from, 16, to);
      else
        --groups;
  }

  static void check(Thread *thread, const std::byte *address, uint64_t bytes,
                    uint32_t alignment, Touch touch, int32_t origin) {
    auto &fiber = *static_cast<Fiber *>(thread);
    if (!fiber.owner->allow(fiber, address, bytes, alignment, touch, origin))
      fiber.swap();
  }

  /// Leaves the reason for a refusal in `fault`.
  bool allow(const Thread &thread, const std::byte *address, uint64_t bytes,
             uint32_t alignment, Touch touch, int32_t origin) {
    if (origin == unknownOrigin) {
      if (holds(launch.stacks[thread.index], address, bytes))
        return true;
      origin = findOrigin(address, bytes);
    }
    Region region = origin >= 0 ? launch.regions[origin] : launch.shared;
    Access access =
        origin >= 0 ? launch.kernel.parameters[origin].access : Access::Write;
    const char *problem = nullptr;
    if (!holds(region, address, bytes))
      problem = "is out of bounds";
    else if (reinterpret_cast<uintptr_t>(address) & (alignment - 1))
      problem = "is misaligned";
    else if (access == Access::Read && touch != Touch::Load)
      problem = "changes a buffer that the plan says is only read";
    else if (access == Access::Accumulate && touch != Touch::Atomic)
      problem = "touches a buffer that the plan says is only added to";
    if (!problem)
      return true;

    constexpr const char *verbs[] = {"a load", "a store", "an atomic update"};
    fault = error("thread ", thread.index, ": ",
                  verbs[static_cast<size_t>(touch)], " of ", bytes, " bytes ",
                  describePlace(origin, region, address), " ", problem);
    return false;
  }

  int32_t findOrigin(const std::byte *address, uint64_t bytes) const {
    for (size_t i = 0; i < launch.regions.size(); ++i)
      if (holds(launch.regions[i], address, bytes))
        return i;
    return holds(launch.shared, address, bytes) ? sharedOrigin : unknownOrigin;
  }

  std::string describePlace(int32_t origin, Region region,
                            const std::byte *address) const {
    if (origin == unknownOrigin)
      return "in none of the kernel's buffers";
    std::string name = "shared memory";
    if (origin >= 0)
      name = "'" +
             launch.plan.buffers[launch.kernel.parameters[origin].buffer].name +
             "'";
    return "at offset " + std::to_string(offsetIn(region, address)) + " of " +
           name + " (" + std::to_string(region.bytes) + " bytes)";
  }

  size_t inOrder(size_t i, size_t count) const {
    return backwards ? count - 1 - i : i;
  }

  static Status checkTogether(std::span<const Fiber> group) {
    const Fiber &first = group.front();
    for (const Fiber &fiber : group)
      if (fiber.stop != first.stop)
        return error("threads diverge: thread ", first.index, " ",
                     describe(first.stop), ", but thread ", fiber.index, " ",
                     describe(fiber.stop));
    return {};
  }

  Status runWarp(std::span<Fiber> lanes) {
    while (true) {
      for (size_t i = 0; i < lanes.size(); ++i) {
        lanes[inOrder(i, lanes.size())].swap();
        if (!fault.ok())
          return fault;
      }
      PHASEC_TRY(checkTogether(lanes));
      if (lanes.front().stop.needsBlock())
        return {};
      PHASEC_TRY(runCollective(lanes));
    }
  }

  Status runCollective(std::span<Fiber> lanes) {
    Stop stop = lanes.front().stop;
    bool masked = stop.collective < Collective::LoadMatrix;
    Warp warp;
    for (Fiber &fiber : lanes) {
      if (lanes.size() < warpSize || (masked && fiber.words[0] != UINT32_MAX))
        return error("thread ", fiber.index, " ", describe(stop),
                     " without a whole warp");
      warp[fiber.lane] = &fiber;
    }

    switch (stop.collective) {
    case Collective::ShuffleIndex:
    case Collective::ShuffleButterfly:
    case Collective::ShuffleUp:
    case Collective::ShuffleDown:
      shuffle(warp, stop.collective);
      break;
    case Collective::VoteAny:
    case Collective::VoteAll:
    case Collective::VoteBallot:
      vote(warp, stop.collective);
      break;
    case Collective::LoadMatrix:
    case Collective::LoadMatrixTransposed:
      for (const Fiber &fiber : lanes.first(8 * stop.results))
        if (!allow(fiber, rowAddress(fiber), 16, 16, Touch::Load, sharedOrigin))
          return fault;
      loadMatrices(warp, stop.results,
                   stop.collective == Collective::LoadMatrixTransposed);
      break;
    case Collective::StoreMatrix:
      for (const Fiber &fiber : lanes)
        if (!allow(fiber, rowAddress(fiber), 16, 16, Touch::Store,
                   sharedOrigin))
          return fault;
      storeMatrices(warp);
      break;
    case Collective::Mma:
      multiplyMatrices(warp);
      break;
    case Collective::GroupMma:
      if (!multiplyGroup(warp, launch.shared.address, launch.shared.bytes))
        return error("thread ", warp[0]->index, " ", describe(stop),
                     " with a descriptor outside shared memory");
      break;
    case Collective::WarpBarrier:
    case Collective::Barrier:
    case Collective::BarrierOr:
      break;
    }
    return {};
  }

  const Launch &launch;
  std::vector<void *> parameters;
  std::vector<Fiber> fibers;
  bool backwards;
  Status fault;
};

} // namespace

Status runBlock(const Launch &launch, uint32_t block) {
  return Block(launch, block).run();
}

} // namespace phasec::target::sim
