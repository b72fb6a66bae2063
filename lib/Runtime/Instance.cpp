// An instance's buffers: allocating, reading, writing, saving and loading them.

#include "phasec/Runtime/Instance.h"

#include "HostLimits.h"
#include "phasec/Runtime/PlanFormat.h"

#include <algorithm>

namespace phasec::runtime {
namespace {

bool persists(const Buffer &buffer) { return buffer.role <= Role::Derived; }

/// Without any padding that follows the elements.
uint64_t denseBytes(const Buffer &buffer) {
  return *byteSize(dataType(buffer.type), buffer.shape);
}

std::string describe(const Buffer &buffer) {
  return describe(dataType(buffer.type), buffer.shape);
}

Status checkSize(const Buffer &buffer, uint64_t bytes) {
  if (bytes == denseBytes(buffer))
    return {};
  return error("tensor '", buffer.name, "' is ", describe(buffer),
               ", which is ", denseBytes(buffer), " bytes, not ", bytes);
}

Status checkFits(Device &device, const Plan &plan,
                 bool (*isLent)(const Buffer &)) {
  uint64_t needed = plan.arenaBytes;
  std::vector<const Buffer *> buffers;
  for (const Buffer &buffer : plan.buffers) {
    if (isLent && isLent(buffer))
      continue;
    if (persists(buffer) &&
        __builtin_add_overflow(needed, buffer.bytes, &needed))
      needed = UINT64_MAX;
    if (buffer.role <= Role::Scratch)
      buffers.push_back(&buffer);
  }
  uint64_t available = device.availableBytes();
  if (needed <= available)
    return {};

  std::ranges::sort(buffers, std::greater(), &Buffer::bytes);
  buffers.resize(std::min<size_t>(buffers.size(), 3));
  std::string largest;
  for (const Buffer *buffer : buffers)
    largest += "\n  " + buffer->name + ": " + describe(*buffer) + ", " +
               formatBytes(buffer->bytes);
  return outOfMemoryOn(device.info().name, ": the program needs ",
                       formatBytes(needed), " and ", formatBytes(available),
                       " is free; its largest tensors are", largest);
}

/// Gives each scratch buffer its region. An arena that is too large for one
/// allocation becomes several. Buffers then share less, which is always right.
Status placeScratch(Device &device, const Plan &plan, std::span<Region> regions,
                    std::vector<Memory> &pieces) {
  std::vector<const Buffer *> left;
  for (const Buffer &buffer : plan.buffers)
    if (buffer.role == Role::Scratch)
      left.push_back(&buffer);
  while (!left.empty()) {
    const Buffer *first = *std::ranges::min_element(left, {}, &Buffer::offset);
    uint64_t start = first->offset, bytes = 0;
    auto taken = std::ranges::partition(left, [&](const Buffer *buffer) {
      return buffer != first && buffer->offset - start + buffer->bytes >
                                    device.info().largestAllocation;
    });
    for (const Buffer *buffer : taken)
      bytes = std::max(bytes, buffer->offset - start + buffer->bytes);
    Result<Memory> piece = device.allocate(bytes);
    PHASEC_TRY(piece.status());
    for (const Buffer *buffer : taken)
      regions[buffer - plan.buffers.data()] = {
          piece->region().address + (buffer->offset - start), buffer->bytes};
    pieces.push_back(std::move(*piece));
    left.erase(taken.begin(), taken.end());
  }
  return {};
}

} // namespace

Result<Instance> Instance::create(Device &device, Plan plan,
                                  std::unique_ptr<Code> code,
                                  bool (*isLent)(const Buffer &)) {
  PHASEC_TRY(validate(plan));
  PHASEC_TRY(checkFits(device, plan, isLent));
  Instance instance;
  instance.owner = &device;
  instance.code = std::move(code);
  instance.callers.resize(plan.programs.size());

  instance.regions.resize(plan.buffers.size());
  std::vector<Memory> arena;
  PHASEC_TRY(placeScratch(device, plan, instance.regions, arena));
  for (const Buffer &buffer : plan.buffers) {
    Region &region = instance.regions[&buffer - plan.buffers.data()];
    if (buffer.role == Role::Scratch)
      continue;
    if (isLent && isLent(buffer)) {
      region.bytes = buffer.bytes;
    } else if (persists(buffer)) {
      Result<Memory> memory = device.allocate(buffer.bytes);
      if (!memory.ok())
        return error(memory.status(), ", for tensor '", buffer.name, "'");
      region = memory->region();
      instance.memory.push_back(std::move(*memory));
    }
  }
  std::ranges::move(arena, std::back_inserter(instance.memory));
  instance.layout = std::move(plan);
  return instance;
}

void Instance::inherit(Instance &lender) {
  for (Memory &block : lender.memory)
    if (std::byte *address = block.region().address;
        address && std::ranges::count(regions, address, &Region::address))
      memory.push_back(std::move(block));
}

const Buffer *Instance::findTensor(std::string_view name) const {
  for (const Buffer &buffer : layout.buffers)
    if (persists(buffer) && buffer.name == name)
      return &buffer;
  return nullptr;
}

Result<uint32_t> Instance::tensorIndex(std::string_view name) const {
  if (const Buffer *buffer = findTensor(name))
    return buffer - layout.buffers.data();
  return error("the program has no tensor '", name, "'");
}

Status Instance::write(std::string_view name,
                       std::span<const std::byte> bytes) {
  Result<uint32_t> index = tensorIndex(name);
  PHASEC_TRY(index.status());
  PHASEC_TRY(checkSize(layout.buffers[*index], bytes.size()));
  stale |= isSaved(layout.buffers[*index]);
  return owner->upload({regions[*index].address, bytes.size()}, bytes.data());
}

Status Instance::setWord(std::string_view name, uint32_t word) {
  Result<uint32_t> index = tensorIndex(name);
  PHASEC_TRY(index.status());
  PHASEC_TRY(checkSize(layout.buffers[*index], sizeof(word)));
  stale |= isSaved(layout.buffers[*index]);
  return owner->store(regions[*index].address, word);
}

Status Instance::read(std::string_view name, std::span<std::byte> bytes) {
  Result<uint32_t> index = tensorIndex(name);
  PHASEC_TRY(index.status());
  PHASEC_TRY(checkSize(layout.buffers[*index], bytes.size()));
  return owner->download(bytes.data(), {regions[*index].address, bytes.size()});
}

Result<Array> Instance::read(std::string_view name) {
  Result<uint32_t> index = tensorIndex(name);
  PHASEC_TRY(index.status());
  const Buffer &buffer = layout.buffers[*index];
  PHASEC_TRY(checkHostMemory(denseBytes(buffer), name));
  Array array{dataType(buffer.type), buffer.shape,
              std::vector<std::byte>(denseBytes(buffer))};
  PHASEC_TRY(read(name, array.bytes));
  return array;
}

Result<Arrays> Instance::save() {
  Arrays tensors;
  for (const Buffer &buffer : layout.buffers) {
    if (!isSaved(buffer))
      continue;
    Result<Array> array = read(buffer.name);
    PHASEC_TRY(array.status());
    tensors.emplace(buffer.name, std::move(*array));
  }
  return tensors;
}

} // namespace phasec::runtime
