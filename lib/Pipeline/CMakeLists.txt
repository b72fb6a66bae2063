phasec_compiler_library(PhasecPipeline
  Cache.cpp
  Compiler.cpp
  Costs.cpp
  Diagnose.cpp
  Explain.cpp
  Header.cpp
  HostTraining.cpp
  Influence.cpp
  Isolate.cpp
  Jit.cpp
  Messages.cpp
  Object.cpp
  Outline.cpp
  Passes.cpp
  Ranks.cpp
  Remarks.cpp
  Reproducer.cpp
  Scheduled.cpp
  SourceLines.cpp
  StoredProgram.cpp
  Tuned.cpp
  LINK
  MLIRBuiltinToLLVMIRTranslation
  MLIRBytecodeReader
  MLIRBytecodeWriter
  MLIRLLVMToLLVMIRTranslation
  MLIRNVVMToLLVMIRTranslation
  MLIRTransforms
  PhasecAutodiff
  PhasecConversion
  PhasecFrontend
  PhasecInterpreter
  PhasecRuntime
  PhasecSchedule
  PhasecSpirv
  PhasecTarget)

set_source_files_properties(StoredProgram.cpp PROPERTIES
  COMPILE_DEFINITIONS PHASEC_VERSION="${PROJECT_VERSION}")

# These use the runtime's names unqualified, and the others the compiler's.
set_source_files_properties(Header.cpp Object.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# An object, so that it is linked wherever LLVM is.
add_library(PhasecGlibc OBJECT Glibc.c)
target_link_libraries(PhasecPipeline INTERFACE $<TARGET_OBJECTS:PhasecGlibc>)

# The kernel cache tells one compiler from another by its build id.
target_link_options(PhasecPipeline INTERFACE LINKER:--build-id)

phasec_shared_library(PhasecJit phasec_jit Api.cpp)
target_link_libraries(PhasecJit PRIVATE PhasecPipeline)

# A test links these without the compiler.
set_source_files_properties(Cache.cpp Jit.cpp Tuned.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
