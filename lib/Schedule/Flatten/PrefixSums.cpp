// The counters by which launches agree on offsets, and on how much there is to
// do.

#include "PrefixSums.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;
using namespace phasec::schedule;

static constexpr int64_t groupSize = 32;

/// The top level may be this long: another above it would have all items add to
/// the same few words.
static constexpr int64_t topLevelLength = 256;

static constexpr int64_t demandPosition = 0, fullDemand = 1024;

PrefixSums::PrefixSums(Replacement &replacement, const Layouts &layouts,
                       const Stages &stages)
    : replacement(replacement), layouts(layouts) {
  int64_t length = demandPosition + 1, recordLength = 1;
  for (const Layout &layout : layouts.getAll())
    if (!layout.stride) {
      fields[&layout] = recordLength++;
      groups[&layout] = length;
      length += llvm::sum_of(getLevels());
    }
  for (auto [number, stage] : llvm::enumerate(stages.getAll()))
    if (!stage.places.empty()) {
      records[number] = length;
      length += recordLength;
    }
  if (!records.empty())
    tensor = replacement.addCounters("sums", length);
}

SmallVector<int64_t> PrefixSums::getLevels() const {
  SmallVector<int64_t> levels;
  for (int64_t length = layouts.getItems(); length > topLevelLength;)
    length = levels.emplace_back(llvm::divideCeil(length, groupSize));
  return levels;
}

void PrefixSums::addCount(SlotBuilder &builder, const Layout &layout,
                          Value item, Value count) const {
  int64_t level = groups.at(&layout);
  Value group = item;
  for (int64_t length : getLevels()) {
    group = builder.divide(group, groupSize);
    builder.store(tensor, builder.add(group, builder.index(level)), count,
                  Combine::Add);
    level += length;
  }
}

Value PrefixSums::createOffset(SlotBuilder &builder, const Layout &layout,
                               TensorOp counts, Value item) const {
  // At each level, add the entries that precede the item's own in its group.
  TensorOp entries = counts;
  int64_t level = 0, nextLevel = groups.at(&layout);
  Value own = item, offset = builder.index(0);
  auto addPreceding = [&](Value number, int64_t bound) {
    Value first =
        builder.add(builder.subtract(own, number), builder.index(level));
    MapOp sum = builder.map(number, bound, /*stacks=*/false, [&](Value i) {
      return builder.load(entries, builder.add(first, i));
    });
    offset = builder.add(offset, sum.getResult(0));
  };
  for (int64_t length : getLevels()) {
    addPreceding(builder.remainder(own, groupSize), groupSize);
    own = builder.divide(own, groupSize);
    entries = tensor;
    level = std::exchange(nextLevel, nextLevel + length);
  }
  addPreceding(own, topLevelLength);
  return offset;
}

std::optional<int64_t> PrefixSums::recordBefore(unsigned stage) const {
  while (stage--)
    if (records.contains(stage))
      return records.at(stage);
  return std::nullopt;
}

Value PrefixSums::createItems(SlotBuilder &builder, unsigned stage) const {
  if (std::optional<int64_t> record = recordBefore(stage))
    return builder.load(tensor, builder.index(*record));
  int64_t members = layouts.getMembers();
  return builder.multiply(
      arith::MinSIOp::create(builder, replacement.createAsked(builder),
                             builder.index(layouts.getItems() / members)),
      members);
}

void PrefixSums::setItems(SlotBuilder &builder, unsigned stage,
                          Value items) const {
  builder.store(tensor, builder.index(records.at(stage)), items);
}

Value PrefixSums::createSlots(SlotBuilder &builder, unsigned stage,
                              const Layout &layout) const {
  if (layout.stride)
    return builder.multiply(createItems(builder, stage), *layout.stride);
  return builder.load(tensor,
                      builder.index(*recordBefore(stage) + fields.at(&layout)));
}

void PrefixSums::setSlots(SlotBuilder &builder, unsigned stage,
                          const Layout &layout, Value slots) const {
  builder.store(tensor, builder.index(records.at(stage) + fields.at(&layout)),
                slots);
}

static Value toFloat(SlotBuilder &builder, Value integer) {
  return arith::SIToFPOp::create(builder, builder.getF32Type(), integer);
}

/// An amount, in 1024ths of a capacity.
static Value toDemand(SlotBuilder &builder, Value amount, int64_t capacity) {
  Value scale = arith::ConstantOp::create(
      builder, builder.getF32FloatAttr(float(fullDemand) / float(capacity)));
  return arith::FPToSIOp::create(builder, builder.getI32Type(),
                                 arith::MulFOp::create(builder, amount, scale));
}

Value PrefixSums::createDemand(SlotBuilder &builder) const {
  Value demand = tensor ? builder.load(tensor, builder.index(demandPosition))
                        : builder.index(0);
  int64_t room = layouts.getItems() / layouts.getMembers();
  if (replacement.getKernel().getMaxItems() <= uint64_t(room))
    return demand;
  Value asked = toFloat(builder, replacement.createAsked(builder));
  return arith::MaxSIOp::create(builder, demand,
                                toDemand(builder, asked, room));
}

void PrefixSums::addDemand(SlotBuilder &builder, const Layout &layout,
                           Value items, Value slots) const {
  // Items that were dropped earlier are taken to be like the others.
  Value each = arith::DivFOp::create(
      builder, toFloat(builder, slots),
      toFloat(builder, builder.divide(items, layouts.getMembers())));
  Value asked = toFloat(builder, replacement.createAsked(builder));
  Value all = arith::MulFOp::create(builder, each, asked);
  builder.store(tensor, builder.index(demandPosition),
                toDemand(builder, all, layout.capacity), Combine::Max);
}
