// A block's signals, and the bulk copies that end their phases.

#include "Signals.h"

#include <algorithm>
#include <utility>

namespace phasec::target::sim {

void Signals::Signal::advance() {
  if (arrived < arrivals || bytesDue)
    return;
  ++phase;
  arrived = 0;
  finished.insert(finished.end(), started.begin(), started.end());
  started.clear();
}

void Signals::create(const std::byte *address, uint32_t arrivals) {
  signals[address] = {.arrivals = arrivals};
}

runtime::Status Signals::arrive(const std::byte *address, uint32_t bytes) {
  Signal &signal = signals[address];
  if (++signal.arrived > signal.arrivals)
    return runtime::error("a signal has more arrivals than it was made for");
  signal.bytesDue += bytes;
  signal.advance();
  return {};
}

runtime::Status Signals::load(const std::byte *address, BulkCopy copy) {
  Signal &signal = signals[address];
  if (copy.bytes % 16)
    return runtime::error("a bulk copy has ", copy.bytes, " bytes");
  signal.bytesDue -= copy.bytes;
  if (signal.bytesDue < 0)
    return runtime::error("a bulk copy has more bytes than were announced");
  std::fill_n(copy.to, copy.bytes, std::byte{0xff});
  signal.started.push_back(copy);
  signal.advance();
  return {};
}

bool Signals::await(const std::byte *address, uint32_t parity) {
  Signal &signal = signals[address];
  if (!signal.arrivals || signal.phase % 2 == parity)
    return false;
  for (BulkCopy copy : std::exchange(signal.finished, {}))
    std::copy_n(copy.from, copy.bytes, copy.to);
  return true;
}

runtime::Status Signals::checkIdle() const {
  for (const auto &[address, signal] : signals)
    if (!signal.started.empty() || !signal.finished.empty())
      return runtime::error("the block ends during a bulk copy");
  return {};
}

} // namespace phasec::target::sim
