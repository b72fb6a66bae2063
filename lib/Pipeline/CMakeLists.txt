phasec_compiler_library(PhasecPipeline
  Cache.cpp
  Compiler.cpp
  Costs.cpp
  Jit.cpp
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
