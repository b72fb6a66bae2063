add_library(MockCuda SHARED MockCuda.cpp)

phasec_unit_test(RuntimeTest
  AllocationTest.cpp ApiTest.cpp CudaTest.cpp FormatsTest.cpp InstanceTest.cpp
  TargetInfoTest.cpp MicroBatchTest.cpp ThreadPoolTest.cpp
  LINK PhasecRuntime MockCuda)
target_compile_definitions(RuntimeTest PRIVATE MOCK_CUDA="$<TARGET_FILE:MockCuda>")
target_compile_options(RuntimeTest PRIVATE -O0)

# tools/sanitize.sh links this with libFuzzer.
add_library(RuntimeFuzz OBJECT Fuzz.cpp)
