// All of the tile dialect, for its reference page.

include "Tile/Ops.td"
include "Tile/ChunkOps.td"
include "Tile/PoolOps.td"
