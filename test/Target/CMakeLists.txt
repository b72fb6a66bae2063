phasec_unit_test(TargetTest CodeGenTest.cpp LINK PhasecTarget MockCuda)
target_compile_definitions(TargetTest PRIVATE MOCK_CUDA="$<TARGET_FILE:MockCuda>")
target_compile_options(TargetTest PRIVATE -O0)

phasec_unit_test(SimTest SimTest.cpp LINK PhasecPipeline MLIRParser MLIR)
