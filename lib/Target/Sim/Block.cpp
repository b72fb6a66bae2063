// Running one block of a kernel, with its threads as fibers.
//
// A thread runs until it needs others, and a subgroup until it needs the block
// or a signal, so they are as far apart as the kernel allows. Odd blocks take
// them in the opposite order, so a missing barrier shows whichever thread is
// the writer.

#include "Block.h"

#include "Fiber.h"
#include "Subgroup.h"

#include <algorithm>

namespace phasec::target::sim {
namespace {

using runtime::error;
using runtime::Status;

std::string describe(Stop stop) {
  constexpr const char *names[] = {
      "barrier block", "any block",     "barrier subgroup", "any subgroup",
      "ballot",        "shuffle index", "shuffle xor",      "shuffle up",
      "shuffle down",  "load_matrix",   "store_matrix",     "mma",
      "group_mma",     "await_signal"};
  if (stop.exited)
    return "has returned";
  return std::string("is at simt.") +
         names[static_cast<size_t>(stop.collective)] + " (collective " +
         std::to_string(stop.site) + ")";
}

class Block {
public:
  Block(const Launch &launch, uint32_t block)
      : width(launch.subgroupWidth), fibers(launch.kernel.threads),
        backwards(block % 2) {
    for (runtime::Region region : launch.regions)
      parameters.push_back(region.address);
    // All ones is a NaN both as f32 and as f16.
    std::fill_n(launch.shared.address, launch.shared.bytes, std::byte{0xff});
    for (Fiber &fiber : fibers) {
      fiber.parameters = parameters.data();
      fiber.index = threads.size();
      fiber.lane = fiber.index % width;
      fiber.launch = &launch;
      fiber.block = block;
      fiber.signals = &signals;
      fiber.prepare();
      threads.push_back(&fiber);
    }
  }

  Status run() {
    while (true) {
      PHASEC_TRY(runToBarrier());
      std::span workers(fibers.begin(),
                        std::ranges::find_if(fibers, &Fiber::isCopier));
      PHASEC_TRY(checkTogether(workers));
      if (fibers.front().stop.exited)
        return signals.checkIdle();
      if (fibers.front().stop.collective == Collective::BlockAny) {
        bool any = std::ranges::any_of(workers, &Fiber::value);
        for (Fiber &fiber : workers)
          fiber.result = any;
      }
    }
  }

private:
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

  /// Runs each subgroup until it needs the block.
  Status runToBarrier() {
    std::vector<std::span<Fiber>> waiting;
    size_t subgroups = (fibers.size() + width - 1) / width;
    for (size_t i = 0; i < subgroups; ++i) {
      auto rest = std::span(fibers).subspan(inOrder(i, subgroups) * width);
      if (!rest.front().stop.exited)
        waiting.push_back(rest.first(std::min(rest.size(), width)));
    }
    auto copies = [](std::span<Fiber> lanes) { return lanes[0].isCopier; };
    while (!waiting.empty()) {
      auto next = std::ranges::find_if(waiting, [&](std::span<Fiber> lanes) {
        const Fiber &first = lanes.front();
        return first.stop.collective != Collective::AwaitSignal ||
               signals.await(first.awaited, first.value);
      });
      // Workers at a barrier may yet give the signal that copiers wait for.
      if (next == waiting.end() && std::ranges::all_of(waiting, copies) &&
          !fibers.front().stop.exited)
        return {};
      if (next == waiting.end())
        return error("thread ", waiting[0].front().index, " ",
                     describe(waiting[0].front().stop), " for ever");
      PHASEC_TRY(runSubgroup(*next));
      if (const Fiber &first = next->front();
          first.isCopier && first.stop.needsBlock() && !first.stop.exited)
        return error("thread ", first.index, " ", describe(first.stop),
                     ", but is a copier");
      if (next->front().stop.needsBlock())
        waiting.erase(next);
    }
    return {};
  }

  Status runSubgroup(std::span<Fiber> lanes) {
    const Fiber &first = lanes.front();
    while (true) {
      for (size_t i = 0; i < lanes.size(); ++i) {
        Fiber &fiber = lanes[inOrder(i, lanes.size())];
        fiber.swap();
        if (!fiber.fault.ok())
          return fiber.fault;
      }
      PHASEC_TRY(checkTogether(lanes));
      if (first.stop.needsBlock() ||
          first.stop.collective == Collective::AwaitSignal)
        return {};
      if (lanes.size() < width)
        return error("thread ", first.index, " ", describe(first.stop),
                     " without a whole subgroup");
      runCollective(std::span(threads).subspan(first.index, width),
                    first.stop.collective);
    }
  }

  static void runCollective(Subgroup lanes, Collective kind) {
    switch (kind) {
    case Collective::ShuffleIndex:
    case Collective::ShuffleXor:
    case Collective::ShuffleUp:
    case Collective::ShuffleDown:
      return shuffle(lanes, kind);
    case Collective::SubgroupAny:
    case Collective::Ballot:
      return vote(lanes, kind);
    case Collective::LoadMatrix:
      return loadMatrices(lanes);
    case Collective::StoreMatrix:
      return storeMatrices(lanes);
    case Collective::Mma:
      return multiplyMatrices(lanes);
    case Collective::GroupMma:
      return multiplyGroup(lanes);
    case Collective::SubgroupBarrier:
    case Collective::BlockBarrier:
    case Collective::BlockAny:
    case Collective::AwaitSignal:
      return;
    }
  }

  size_t width;
  std::vector<void *> parameters;
  std::vector<Fiber> fibers;
  std::vector<Thread *> threads;
  bool backwards;
  Signals signals;
};

} // namespace

Status runBlock(const Launch &launch, uint32_t block) {
  return Block(launch, block).run();
}

} // namespace phasec::target::sim
