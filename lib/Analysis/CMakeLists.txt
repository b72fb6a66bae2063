phasec_compiler_library(PhasecAnalysis
  BlockSums.cpp
  Depths.cpp
  FlowNetwork.cpp
  GroupAdds.cpp
  Indices.cpp
  Matrices.cpp
  UnevenItems.cpp
  ValueCut.cpp
  LINK PhasecDialect)
