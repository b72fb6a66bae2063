// Launches in which a block has one group's matrices at a time.

#ifndef PHASEC_DIALECT_TILE_SEGMENTS_H
#define PHASEC_DIALECT_TILE_SEGMENTS_H

#include "llvm/ADT/StringRef.h"

namespace phasec::tile {

/// On a `tile.kernel`, the name of a tensor with a row for each *segment*: a
/// run of the items that are all in one group. A block takes a segment at a
/// time. Each item is in one, and the other rows are zeros.
inline constexpr llvm::StringLiteral segmentsName = "segments";
enum SegmentField : uint8_t {
  Group,
  FirstOfSegment,
  EndOfSegment,
  SegmentFields
};

} // namespace phasec::tile

#endif // PHASEC_DIALECT_TILE_SEGMENTS_H
