phasec_compiler_library(PhasecAnalysis
  BlockSums.cpp
  Depths.cpp
  LINK PhasecDialect)
