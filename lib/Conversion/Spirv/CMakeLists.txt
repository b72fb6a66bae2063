# A library of its own, since the SPIR-V dialect's header is 4 MB.
phasec_compiler_library(PhasecSpirv
  Addresses.cpp
  Floats.cpp
  LowerSimtToSpirv.cpp
  Serialize.cpp
  ShaderBuilder.cpp
  ShaderMemory.cpp
  StructureBranches.cpp
  TranslateArithmetic.cpp
  TranslateProduct.cpp
  TranslateSimt.cpp
  LINK MLIRControlFlowToSCF MLIRSPIRVDialect MLIRSPIRVSerialization PhasecConversion)
