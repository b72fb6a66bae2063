add_library(MockCuda SHARED MockCuda.cpp)

phasec_unit_test(RuntimeTest CudaTest.cpp FormatsTest.cpp InstanceTest.cpp
  LINK PhasecRuntime MockCuda)
target_compile_definitions(RuntimeTest PRIVATE MOCK_CUDA="$<TARGET_FILE:MockCuda>")
target_compile_options(RuntimeTest PRIVATE -O0)
