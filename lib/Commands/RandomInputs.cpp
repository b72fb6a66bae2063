// Random arguments and extern tensors, for timing.

#include "RandomInputs.h"

#include <cstring>

using namespace phasec::runtime;

namespace phasec::tool {

RandomInputs::RandomInputs(uint32_t seed) : seed(seed), state(seed) {
  std::vector<float> levels(2048);
  for (size_t i = 0; i < levels.size(); ++i)
    levels[i] = float(i) / levels.size();
  halves = *convert(Array::of(DataType::F32, {2048}, levels), DataType::F16);
}

/// Knuth's congruential generator, since there may be gigabytes to fill.
template <typename Make>
void RandomInputs::fill(Make make) {
  uint64_t next = state;
  for (std::byte *at = bytes.data(), *end = at + bytes.size(); at < end;
       at += sizeof(make(0))) {
    next = next * 6364136223846793005 + 1442695040888963407;
    auto element = make(next >> 32);
    std::memcpy(at, &element, sizeof(element));
  }
  state = next;
}

std::span<const std::byte> RandomInputs::draw(ElementType type, uint64_t size) {
  bytes.resize(size);
  const uint16_t *half = halves.as<uint16_t>().data();
  if (type == ElementType::F32)
    fill([](uint32_t bits) { return float(bits >> 8) / (1 << 24); });
  else if (type == ElementType::F16)
    fill([half](uint32_t bits) { return half[bits >> 21]; });
  else if (type == ElementType::Bool)
    fill([](uint32_t bits) { return uint8_t(bits >> 31); });
  else
    fill([](uint32_t bits) { return bits >> 28; });
  return bytes;
}

Status RandomInputs::fillExterns(Instance &instance) {
  for (const Buffer &buffer : instance.plan().buffers) {
    if (buffer.name == "training.seed")
      PHASEC_TRY(instance.set(buffer.name, seed));
    else if (buffer.role == Role::Extern)
      PHASEC_TRY(instance.write(
          buffer.name,
          draw(buffer.type, *byteSize(dataType(buffer.type), buffer.shape))));
  }
  return {};
}

Result<Call> RandomInputs::prepareCall(Instance &instance,
                                       const Program &program, int64_t items) {
  Result<Call> call = instance.prepare(program.name, items);
  PHASEC_TRY(call.status());
  for (uint32_t index : program.arguments) {
    const Buffer &row = instance.plan().buffers[index];
    PHASEC_TRY(call->write(row.name, draw(row.type, row.bytes * items)));
  }
  return call;
}

} // namespace phasec::tool
