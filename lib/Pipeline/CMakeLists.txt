phasec_compiler_library(PhasecPipeline
  Cache.cpp
  Compiler.cpp
  Costs.cpp
  Gradients.cpp
  Header.cpp
  Jit.cpp
  Object.cpp
  Passes.cpp
  Verify.cpp
  LINK
  MLIRBuiltinToLLVMIRTranslation
  MLIRLLVMToLLVMIRTranslation
  MLIRNVVMToLLVMIRTranslation
  PhasecAutodiff
  PhasecConversion
  PhasecFrontend
  PhasecInterpreter
  PhasecRuntime
  PhasecSchedule
  PhasecTarget)

# The kernel cache tells one compiler from another by its build id.
target_link_options(PhasecPipeline INTERFACE LINKER:--build-id)

phasec_shared_library(PhasecJit phasec_jit Api.cpp)
target_link_libraries(PhasecJit PRIVATE PhasecPipeline)
