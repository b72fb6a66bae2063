// The tensor through which a host tells a program which items to run.

#ifndef PHASEC_ABI_CALL_H
#define PHASEC_ABI_CALL_H

#include <cstdint>

namespace phasec::abi {

/// The elements of a program's `call` tensor.
enum CallField : uint8_t { FirstItem, ItemsLeft, ItemsDone, CallFields };

} // namespace phasec::abi

#endif // PHASEC_ABI_CALL_H
