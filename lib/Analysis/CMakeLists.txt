phasec_compiler_library(PhasecAnalysis
  BlockSums.cpp
  Depths.cpp
  FlowNetwork.cpp
  LINK PhasecDialect)
