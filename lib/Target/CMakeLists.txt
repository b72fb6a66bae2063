set(Boost_USE_STATIC_LIBS ON)
find_package(Boost REQUIRED CONFIG COMPONENTS context)

# The simulator's inner loops are here, so this is optimised like the runtime.
add_library(PhasecTarget STATIC
  Backend.cpp
  Gathers.cpp
  Host.cpp
  GroupInputs.cpp
  Kernels.cpp
  Loader.cpp
  Object.cpp
  Parallel.cpp
  Platform.cpp
  Progress.cpp
  Registers.cpp
  Sim/Arithmetic.cpp
  Sim/Block.cpp
  Sim/Fiber.cpp
  Sim/Retarget.cpp
  Sim/Signals.cpp
  Sim/SimDevice.cpp
  Sim/Subgroup.cpp)
target_compile_definitions(PhasecTarget PRIVATE PHASEC_VERSION="${PROJECT_VERSION}")
target_link_libraries(PhasecTarget PUBLIC PhasecLLVM PhasecRuntime PRIVATE Boost::context)
