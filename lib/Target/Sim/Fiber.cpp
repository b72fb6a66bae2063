// A simulated thread with its own stack, and the functions that it calls.

#include "Fiber.h"

#include <algorithm>

namespace phasec::target::sim {
namespace {

namespace context = boost::context::detail;
using runtime::Access;
using runtime::Region;

int64_t offsetIn(Region region, const std::byte *address) {
  return reinterpret_cast<uintptr_t>(address) -
         reinterpret_cast<uintptr_t>(region.address);
}

bool holds(Region region, const std::byte *address, uint64_t bytes) {
  uint64_t offset = offsetIn(region, address);
  return offset <= region.bytes && bytes <= region.bytes - offset;
}

int32_t findOrigin(const Launch &launch, const std::byte *address,
                   uint64_t bytes) {
  for (size_t i = 0; i < launch.regions.size(); ++i)
    if (holds(launch.regions[i], address, bytes))
      return i;
  return holds(launch.shared, address, bytes) ? sharedOrigin : unknownOrigin;
}

std::string describePlace(const Launch &launch, int32_t origin, Region region,
                          const std::byte *address) {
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

// The rest run on a fiber's stack.

Fiber &fiberOf(Thread *thread) { return *static_cast<Fiber *>(thread); }

void enterKernel(context::transfer_t from) {
  auto &fiber = *static_cast<Fiber *>(from.data);
  fiber.other = from.fctx;
  fiber.launch->entry(&fiber);
  fiber.stop = {.exited = true};
  fiber.swap();
}

void checkAccess(Thread *thread, const std::byte *address, uint64_t bytes,
                 uint32_t alignment, Touch touch, int32_t origin) {
  if (!fiberOf(thread).allow(address, bytes, alignment, touch, origin))
    fiberOf(thread).swap();
}

uint32_t threadIndex(Thread *thread) { return thread->index; }
uint32_t blockIndex(Thread *thread) { return fiberOf(thread).block; }
uint32_t blockCount(Thread *thread) { return fiberOf(thread).launch->blocks; }
std::byte *sharedStart(Thread *thread) {
  return fiberOf(thread).launch->shared.address;
}
void doNothing(Thread *) {}

template <Collective Kind>
void meet(Thread *thread, uint32_t site) {
  fiberOf(thread).stop = {false, Kind, site};
  fiberOf(thread).swap();
}

template <Collective Kind>
uint32_t meetToVote(Thread *thread, uint32_t site, uint32_t value) {
  thread->value = value;
  meet<Kind>(thread, site);
  return thread->result;
}

template <Collective Kind>
uint32_t meetToShuffle(Thread *thread, uint32_t site, uint32_t value,
                       uint32_t source) {
  thread->source = source;
  return meetToVote<Kind>(thread, site, value);
}

// These only look at the addresses. The subgroup touches the memory.

void meetToLoad(Thread *thread, uint32_t site, std::byte *row,
                uint32_t transposed) {
  checkAccess(thread, row, 16, 16, Touch::Load, sharedOrigin);
  thread->matrix = {.address = row, .transposed = transposed != 0};
  meet<Collective::LoadMatrix>(thread, site);
}

void meetToStore(Thread *thread, uint32_t site, std::byte *row) {
  checkAccess(thread, row, 16, 16, Touch::Store, sharedOrigin);
  thread->matrix = {.address = row};
  meet<Collective::StoreMatrix>(thread, site);
}

void meetToMultiply(Thread *thread, uint32_t site, uint32_t depth,
                    uint32_t isBf16) {
  thread->matrix = {.depth = depth, .isBf16 = isBf16 != 0};
  meet<Collective::Mma>(thread, site);
}

void meetAsGroup(Thread *thread, uint32_t site, std::byte *b, uint32_t tiles,
                 uint32_t alongInputs, uint32_t alongOutputs,
                 uint32_t transposed, uint32_t isBf16, uint32_t adds) {
  checkAccess(thread, b, alongInputs + (tiles - 1) * alongOutputs + 128, 16,
              Touch::Load, sharedOrigin);
  thread->matrix = {.address = b,
                    .tiles = tiles,
                    .alongInputs = alongInputs,
                    .alongOutputs = alongOutputs,
                    .transposed = transposed != 0,
                    .isBf16 = isBf16 != 0,
                    .adds = adds != 0};
  meet<Collective::GroupMma>(thread, site);
}

// A copy spoils its target as early as it may, and lands as late as it may.
void queueCopy(Thread *thread, std::byte *to, const std::byte *from,
               uint32_t wanted) {
  if (!wanted)
    return;
  checkAccess(thread, from, 16, 16, Touch::Load, unknownOrigin);
  checkAccess(thread, to, 16, 16, Touch::Store, sharedOrigin);
  std::fill_n(to, 16, std::byte{0xff});
  fiberOf(thread).copies.emplace_back(to, from);
}

void commitCopies(Thread *thread) { fiberOf(thread).copies.emplace_back(); }

void awaitCopies(Thread *thread, uint32_t pending) {
  auto &copies = fiberOf(thread).copies;
  auto groups =
      std::ranges::count_if(copies, [](auto copy) { return !copy.first; });
  for (; groups > pending; copies.pop_front())
    if (auto [to, from] = copies.front(); to)
      std::copy_n(from, 16, to);
    else
      --groups;
}

void stopUnless(Thread *thread, runtime::Status status) {
  if (status.ok())
    return;
  fiberOf(thread).fault =
      runtime::error("thread ", thread->index, ": ", status);
  fiberOf(thread).swap();
}

void initSignal(Thread *thread, const std::byte *signal, uint32_t arrivals) {
  checkAccess(thread, signal, 8, 8, Touch::Store, sharedOrigin);
  fiberOf(thread).signals->create(signal, arrivals);
}

// The two parts meet at different ops, so they name no site.
void meetToPart(Thread *thread, uint32_t isCopier) {
  meet<Collective::BlockBarrier>(thread, UINT32_MAX);
  fiberOf(thread).isCopier = isCopier;
}

void meetToArrive(Thread *thread, uint32_t site, const std::byte *signal,
                  uint32_t bytes) {
  meet<Collective::SubgroupBarrier>(thread, site);
  if (!thread->lane)
    stopUnless(thread, fiberOf(thread).signals->arrive(signal, bytes));
}

void meetAtSignal(Thread *thread, uint32_t site, const std::byte *signal,
                  uint32_t parity) {
  fiberOf(thread).awaited = signal;
  meetToVote<Collective::AwaitSignal>(thread, site, parity);
}

void meetToCopy(Thread *thread, uint32_t site, std::byte *to,
                const std::byte *from, uint32_t bytes,
                const std::byte *signal) {
  meet<Collective::SubgroupBarrier>(thread, site);
  if (thread->lane || !bytes)
    return;
  checkAccess(thread, from, bytes, 16, Touch::Load, unknownOrigin);
  checkAccess(thread, to, bytes, 16, Touch::Store, sharedOrigin);
  stopUnless(thread, fiberOf(thread).signals->load(signal, {to, from, bytes}));
}

} // namespace

void Fiber::prepare() {
  Region stack = launch->stacks[index];
  other = context::make_fcontext(stack.address + stack.bytes, stack.bytes,
                                 enterKernel);
}

void Fiber::swap() { other = context::jump_fcontext(other, this).fctx; }

bool Fiber::allow(const std::byte *address, uint64_t bytes, uint32_t alignment,
                  Touch touch, int32_t origin) {
  if (origin == unknownOrigin) {
    if (holds(launch->stacks[index], address, bytes))
      return true;
    origin = findOrigin(*launch, address, bytes);
  }
  Region region = origin >= 0 ? launch->regions[origin] : launch->shared;
  Access access =
      origin >= 0 ? launch->kernel.parameters[origin].access : Access::Write;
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
  fault = runtime::error(
      "thread ", index, ": ", verbs[static_cast<size_t>(touch)], " of ", bytes,
      " bytes ", describePlace(*launch, origin, region, address), " ", problem);
  return false;
}

std::vector<Export> threadFunctions() {
  using enum Collective;
  return {{"check", checkAccess},
          {"index.thread", threadIndex},
          {"index.block", blockIndex},
          {"index.blocks", blockCount},
          {"shared_memory", sharedStart},
          {"pin", doNothing},
          {"barrier.block", meet<BlockBarrier>},
          {"barrier.subgroup", meet<SubgroupBarrier>},
          {"part", meetToPart},
          {"any.block", meetToVote<BlockAny>},
          {"any.subgroup", meetToVote<SubgroupAny>},
          {"ballot", meetToVote<Ballot>},
          {"shuffle.index", meetToShuffle<ShuffleIndex>},
          {"shuffle.xor", meetToShuffle<ShuffleXor>},
          {"shuffle.up", meetToShuffle<ShuffleUp>},
          {"shuffle.down", meetToShuffle<ShuffleDown>},
          {"load_matrix", meetToLoad},
          {"store_matrix", meetToStore},
          {"mma", meetToMultiply},
          {"group_mma", meetAsGroup},
          {"copy_async", queueCopy},
          {"commit_copies", commitCopies},
          {"await_copies", awaitCopies},
          {"init_signal", initSignal},
          {"arrive", meetToArrive},
          {"await_signal", meetAtSignal},
          {"load_bulk", meetToCopy}};
}

} // namespace phasec::target::sim
