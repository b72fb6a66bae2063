phasec_unit_test(TargetTest CodeGenTest.cpp SimTest.cpp LINK PhasecTarget MockCuda)
target_compile_definitions(TargetTest PRIVATE MOCK_CUDA="$<TARGET_FILE:MockCuda>")
target_compile_options(TargetTest PRIVATE -O0)
