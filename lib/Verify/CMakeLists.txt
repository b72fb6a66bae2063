phasec_compiler_library(PhasecVerify
  Compare.cpp
  Distances.cpp
  Gradients.cpp
  RuleProbes.cpp
  LINK PhasecInterpreter PhasecPipeline)

# It uses the runtime's names unqualified, and the others the compiler's.
set_source_files_properties(Compare.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
