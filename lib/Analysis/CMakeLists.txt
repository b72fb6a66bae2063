phasec_compiler_library(PhasecAnalysis
  BlockSums.cpp
  Depths.cpp
  FlowNetwork.cpp
  Indices.cpp
  LINK PhasecDialect)
