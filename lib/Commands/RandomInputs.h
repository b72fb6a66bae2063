// Random arguments and extern tensors, for timing.

#ifndef PHASEC_TOOL_RANDOMINPUTS_H
#define PHASEC_TOOL_RANDOMINPUTS_H

#include "Options.h"

#include "phasec/Runtime/Instance.h"

namespace phasec::tool {

/// Floats in [0, 1) and integers from 0 to 15, as `verify` draws them.
class RandomInputs {
public:
  explicit RandomInputs(uint32_t seed);

  /// All of them. `training.seed` gets the seed itself.
  Status fillExterns(runtime::Instance &instance);
  Result<runtime::Call> prepareCall(runtime::Instance &instance,
                                    const runtime::Program &program,
                                    int64_t items);

private:
  /// The bytes last until the next call.
  std::span<const std::byte> draw(runtime::ElementType type, uint64_t size);
  template <typename Make>
  void fill(Make make);

  uint32_t seed;
  uint64_t state;
  runtime::Array halves;
  std::vector<std::byte> bytes;
};

} // namespace phasec::tool

#endif // PHASEC_TOOL_RANDOMINPUTS_H
