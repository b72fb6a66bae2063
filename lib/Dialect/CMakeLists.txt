phasec_compiler_library(PhasecDialect
  Phase/ArrayOps.cpp
  Phase/Dialect.cpp
  Phase/FoldValue.cpp
  Phase/ForwardResults.cpp
  Phase/ModuleOps.cpp
  Phase/RegionOps.cpp
  Phase/RemoveDeadCode.cpp
  Phase/Simplify.cpp
  Phase/TableOps.cpp
  Plan/Dialect.cpp
  Tile/Dialect.cpp
  LINK MLIRArithDialect MLIRMathDialect MLIRSCFDialect MLIRPass MLIRTransforms)
