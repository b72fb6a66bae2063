phasec_compiler_library(PhasecPipeline
  Cache.cpp
  Jit.cpp
  LINK
  MLIRIR
  PhasecRuntime
  PhasecTarget)

# The kernel cache tells one compiler from another by its build id.
target_link_options(PhasecPipeline INTERFACE LINKER:--build-id)
