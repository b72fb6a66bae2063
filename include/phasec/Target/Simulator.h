// The interface between a kernel and the simulator: the functions that
// `lower-simt-to-simulator` calls, and where it leaves the operands of
// matrices.

#ifndef PHASEC_TARGET_SIMULATOR_H
#define PHASEC_TARGET_SIMULATOR_H

#include <string_view>

namespace phasec::target::sim {

/// The simulator's functions are named after the simt ops: `simt.ballot` calls
/// `simulator.ballot`, and `simt.shuffle up` calls `simulator.shuffle.up`.
inline constexpr std::string_view symbolPrefix = "simulator.";

/// A kernel's last parameter points to this many words of its thread. A matrix
/// op stores its operands there, and finds its results there.
inline constexpr unsigned exchangeWords = 136;

/// The first word of each of a product's operands. Blocks that are loaded or
/// stored start at word zero.
inline constexpr unsigned leftWord = 0, rightWord = 4, sumsWord = 8;

} // namespace phasec::target::sim

#endif // PHASEC_TARGET_SIMULATOR_H
