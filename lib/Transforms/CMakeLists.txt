phasec_compiler_library(PhasecTransforms
  AccumulateSums.cpp
  ChunkLoops.cpp
  Depths.cpp
  HoistPadding.cpp
  Layers.cpp
  Pressure.cpp
  PlaceBuffers.cpp
  RequestWeights.cpp
  SplitLongLaunches.cpp
  TileGradients.cpp
  TileLayers.cpp
  WidenMaps.cpp
  LINK PhasecDialect PhasecRuntime)
