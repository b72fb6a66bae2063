set(weights weights/gpu.txt weights/cpu.txt)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${weights})
file(READ weights/gpu.txt gpu)
file(READ weights/cpu.txt cpu)
file(CONFIGURE OUTPUT Weights.inc @ONLY CONTENT [[
static constexpr llvm::StringLiteral gpuWeights = R"weights(@gpu@)weights";
static constexpr llvm::StringLiteral cpuWeights = R"weights(@cpu@)weights";
]])

# This sees kernels only as numbers, and so needs no MLIR.
add_library(PhasecCostModel STATIC
  Chooser.cpp
  Features.cpp
  Forest.cpp
  Members.cpp
  Partitions.cpp
  Ranker.cpp
  ScheduleFile.cpp
  Schedules.cpp
  Tiling.cpp
  Timings.cpp)
target_include_directories(PhasecCostModel PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(PhasecCostModel PUBLIC PhasecLLVM PhasecRuntime)
