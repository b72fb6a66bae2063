// Running a program on memory that the caller owns.

#include "phasec/Runtime/Instance.h"

#include "phasec/Abi/Names.h"

#include <algorithm>
#include <numeric>

namespace phasec::runtime {
namespace {

/// Recording costs as much as many calls, so it waits for arrays to come back.
constexpr unsigned usesBeforeRecording = 3;

uint32_t bufferAt(const Program &program, size_t position) {
  size_t arguments = program.arguments.size();
  return position < arguments ? program.arguments[position]
                              : program.results[position - arguments];
}

uint32_t bufferOf(const Plan &plan, const Command &command, size_t region) {
  auto [kind, index] = command.step;
  return kind == Step::Kind::Clear
             ? index
             : plan.kernels[index].parameters[region].buffer;
}

/// The most items that a call, or a step on the caller's arrays, takes.
int64_t maxItemsOf(const Program &program) {
  return program.call || program.arguments.empty() ? maxCallItems
                                                   : program.maxItems;
}

} // namespace

Status Instance::checkArrays(const Program &program, int64_t items,
                             std::span<const void *const> arrays) const {
  size_t wanted = program.arguments.size() + program.results.size();
  if (arrays.size() != wanted)
    return error("'", program.name, "' takes ", wanted, " arrays, not ",
                 arrays.size());
  int64_t least = !program.call && wanted, most = maxItemsOf(program);
  if (items < least || items > most)
    return error("'", program.name, "' takes from ", least, " to ", most,
                 " items, not ", items);

  bool known = std::ranges::any_of(
      callers[&program - layout.programs.data()].bindings,
      [&](const Binding &each) {
        return each.items >= 0 && std::ranges::equal(each.arrays, arrays);
      });
  for (size_t i = 0; i < wanted && items && !known; ++i) {
    const Buffer &buffer = layout.buffers[bufferAt(program, i)];
    // A GPU reads a row in the widest words that divide it.
    uint64_t alignment = owner->info().target.isGpu()
                             ? std::gcd(buffer.bytes, 16)
                             : sizeOf(dataType(buffer.type));
    auto reject = [&](const auto &...reason) {
      return error("'", buffer.name, "' of '", program.name, "' ", reason...);
    };
    if (!arrays[i])
      return reject("is null");
    if (reinterpret_cast<uintptr_t>(arrays[i]) % alignment)
      return reject("must be aligned to ", alignment, " bytes");
    if (!owner->canReach(arrays[i]))
      return reject("is not in memory that the GPU can reach");
  }
  return {};
}

/// Whether no tensor that it uses has been lent at another address since.
bool Instance::isCurrent(const Binding &binding) const {
  for (const Command &command : binding.commands)
    for (size_t i = 0; i < command.regions.size(); ++i)
      if (std::byte *address = regions[bufferOf(layout, command, i)].address;
          address && address != command.regions[i].address)
        return false;
  return true;
}

Instance::Binding &Instance::bindArrays(const Program &program, int64_t items,
                                        std::span<const void *const> arrays) {
  Caller &caller = callers[&program - layout.programs.data()];
  if (caller.bindings.empty())
    caller.bindings.resize(
        Caller::maxBindings,
        {std::vector<const void *>(arrays.size()), bind(program, nullptr)});
  // A step's launches are the same for any number of items.
  if (!program.call)
    items = maxItemsOf(program);
  for (Binding &binding : caller.bindings)
    if (binding.items == items && std::ranges::equal(binding.arrays, arrays) &&
        isCurrent(binding))
      return binding;

  Binding &binding = caller.bindings[caller.next++ % Caller::maxBindings];
  std::ranges::copy(arrays, binding.arrays.begin());
  binding.items = items;
  binding.uses = 0;
  auto patch = [&](Region &region, uint32_t buffer) {
    region = regions[buffer];
    for (size_t i = 0; i < arrays.size(); ++i)
      if (bufferAt(program, i) == buffer)
        region = {static_cast<std::byte *>(const_cast<void *>(arrays[i])),
                  layout.buffers[buffer].bytes * items};
  };
  for (Command &command : binding.commands) {
    if (command.step.kind == Step::Kind::Launch)
      command.items =
          layout.kernels[command.step.index].maxItems.value_or(items);
    for (size_t i = 0; i < command.regions.size(); ++i)
      patch(command.regions[i], bufferOf(layout, command, i));
  }
  return binding;
}

Status Instance::run(const Program &program, int64_t items,
                     std::span<const void *const> arrays, int64_t first) {
  if (program.call && items == first)
    return {};
  bool capturing = owner->isCapturing();
  if (capturing && program.chunked && !program.chunkItems)
    return error("'", program.name,
                 "' cannot be captured, since it waits for each chunk of its "
                 "items");
  captured |= capturing;

  Binding &binding = bindArrays(program, items, arrays);
  // During a capture a graph can be neither launched nor destroyed, so that of
  // a binding's earlier arrays is kept until here.
  bool counts = !capturing && binding.commands.size() > 1 &&
                binding.uses < usesBeforeRecording;
  if (counts && ++binding.uses == usesBeforeRecording)
    PHASEC_TRY(record(program, binding));
  bool mayReplay = binding.uses == usesBeforeRecording && !capturing;
  auto take = [&](Part part) {
    return queue(program, binding, part, mayReplay);
  };
  if (program.call)
    return forEachChunk(program, items, [&] { return take(Whole); }, first);

  PHASEC_TRY(refreshBefore(program));
  if (arrays.empty()) {
    items = program.maxItems;
  } else {
    Result<uint32_t> count = tensorIndex(abi::items);
    PHASEC_TRY(count.status());
    PHASEC_TRY(owner->store(regions[*count].address, items));
  }
  PHASEC_TRY(forEachPart(program, items, std::ref(take)));
  return showMessages();
}

} // namespace phasec::runtime
