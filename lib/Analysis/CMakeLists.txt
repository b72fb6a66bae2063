phasec_compiler_library(PhasecAnalysis
  BlockSums.cpp
  Depths.cpp
  FlowNetwork.cpp
  Indices.cpp
  ValueCut.cpp
  LINK PhasecDialect)
