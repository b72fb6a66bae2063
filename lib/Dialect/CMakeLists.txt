phasec_compiler_library(PhasecDialect
  Phase/Accuracy.cpp
  Phase/ArrayOps.cpp
  Phase/CheckSweeps.cpp
  Phase/CompareWords.cpp
  Phase/Dialect.cpp
  Phase/EditLoops.cpp
  Phase/FoldValue.cpp
  Phase/ForwardResults.cpp
  Phase/ModuleOps.cpp
  Phase/RegionOps.cpp
  Phase/RemoveDeadCode.cpp
  Phase/RoundCorrectly.cpp
  Phase/Search.cpp
  Phase/Simplify.cpp
  Phase/TableOps.cpp
  Plan/Dialect.cpp
  Tile/ChunkOps.cpp
  Tile/Dialect.cpp
  Tile/PoolOps.cpp
  LINK MLIRArithDialect MLIRMathDialect MLIRSCFDialect MLIRPass MLIRTransforms)

# The code that TableGen writes for two dialects cannot share a file.
set_source_files_properties(Plan/Dialect.cpp Tile/ChunkOps.cpp Tile/Dialect.cpp
  Tile/PoolOps.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

phasec_compiler_library(PhasecSimtDialect Simt/Dialect.cpp LINK MLIRLLVMDialect)
