// One rank's part in the steps of a team.

#include "RankStep.h"

#include "phasec/Abi/Names.h"
#include "phasec/Pipeline/Ranks.h"

#include <algorithm>

using namespace phasec::runtime;

namespace phasec::train {

/// Smaller tensors are moved side by side, and summed in one exchange.
constexpr uint64_t leastBytesApart = 1 << 20;
/// Every rank runs the updates, whose sums may round differently. So now and
/// then all take the first rank's results.
constexpr int64_t stepsBetweenBroadcasts = 256;

RankStep::Transfer RankStep::transferOf(Team::Exchange kind,
                                        const std::string &tensor) {
  const Instance &instance = session.instance();
  const Buffer &buffer = *instance.findTensor(tensor);
  DataType type = dataType(buffer.type);
  uint64_t bytes = *byteSize(type, buffer.shape);
  if (kind == Team::Exchange::GatherShards ||
      kind == Team::Exchange::Broadcast) {
    type = DataType::U8;
  } else if (buffer.role == Role::Derived && buffer.bytes == 2 * bytes) {
    // A GPU's deterministic step keeps a large gradient in fixed point.
    type = DataType::I64;
    bytes *= 2;
  }
  return {kind, {instance.regionOf(buffer).address, bytes}, type};
}

Status RankStep::pack(std::span<const std::string> tensors, DataType type) {
  Instance &instance = session.instance();
  auto roomFor = [&](const std::string &name) {
    return (instance.findTensor(name)->bytes + 255) / 256 * 256;
  };
  uint64_t bytes = 0;
  for (const std::string &name : tensors)
    bytes += roomFor(name);
  Result<Memory> memory = session.device().allocate(bytes);
  PHASEC_TRY(memory.status());
  std::byte *next = memory->region().address;
  for (const std::string &name : tensors) {
    const Buffer &buffer = *instance.findTensor(name);
    PHASEC_TRY(session.device().copy({next, buffer.bytes},
                                     instance.regionOf(buffer).address));
    instance.lend(buffer, next);
    next += roomFor(name);
  }
  sums.push_back(
      {Team::Exchange::Sum, {memory->region().address, bytes}, type});
  packs.push_back(std::move(*memory));
  return {};
}

Status RankStep::start() {
  using enum Team::Exchange;
  Instance &instance = session.instance();
  auto exchanges = toResult(pipeline::findExchanges(session.request()));
  PHASEC_TRY(exchanges.status());
  // The report comes last of the integers, for the sake of its last word.
  std::erase(exchanges->summed, abi::report);
  exchanges->summed.emplace_back(abi::report);
  std::map<DataType, std::vector<std::string>> small;
  for (const std::string &name : exchanges->summed) {
    Transfer transfer = transferOf(Sum, name);
    if (transfer.region.bytes < leastBytesApart &&
        transfer.type != DataType::I64)
      small[transfer.type].push_back(name);
    else
      sums.push_back(transfer);
  }
  for (const auto &[type, names] : small) {
    PHASEC_TRY(pack(names, type));
    if (type != DataType::I32 || !team.ownBatches)
      continue;
    // Whole batches must fit the fullest rank's buffers, and not their sum.
    Region report = transferOf(Sum, abi::report).region,
           &others = sums.back().region;
    Region demand = {report.address + report.bytes - sizeof(int32_t),
                     sizeof(int32_t)};
    others.bytes = demand.address - others.address;
    sums.push_back({Max, demand, type});
  }
  for (const std::string &name : exchanges->scattered)
    sums.push_back(transferOf(SumShards, name));
  for (const std::string &name : exchanges->gathered)
    gathers.push_back(transferOf(GatherShards, name));
  for (const std::string &name : exchanges->kept)
    finalGathers.push_back(transferOf(GatherShards, name));
  if (team.size == 1)
    return {};

  Transfers all;
  for (const Buffer &buffer : instance.plan().buffers) {
    if (!isSaved(buffer))
      continue;
    all.push_back(transferOf(Broadcast, buffer.name));
    if (!std::ranges::count(exchanges->kept, buffer.name))
      broadcasts.push_back(all.back());
  }
  PHASEC_TRY(exchange(all));
  return instance.refresh();
}

Status RankStep::exchange(const Transfers &transfers) {
  for (auto [kind, region, type] : transfers)
    PHASEC_TRY(team.exchange(kind, region, type));
  return {};
}

Status RankStep::run() {
  Instance &instance = session.instance();
  const Context &context = session.context();
  // Updates must draw the same numbers on all ranks.
  bool hasOwnSeed = context.itemSeed() != context.seed;
  if (hasOwnSeed)
    PHASEC_TRY(instance.set(abi::seed, context.itemSeed()));
  PHASEC_TRY(instance.run(session.request().entries.front().name));
  if (hasOwnSeed)
    PHASEC_TRY(instance.set(abi::seed, context.seed));
  PHASEC_TRY(exchange(sums));
  if (instance.findProgram(abi::shardProgram)) {
    PHASEC_TRY(instance.run(abi::shardProgram));
    PHASEC_TRY(exchange(gathers));
    PHASEC_TRY(instance.refresh());
  }
  PHASEC_TRY(instance.run(abi::finishProgram));
  if (++steps % stepsBetweenBroadcasts || broadcasts.empty())
    return {};
  PHASEC_TRY(exchange(broadcasts));
  return instance.refresh();
}

Status RankStep::gatherAll() { return exchange(finalGathers); }

} // namespace phasec::train
