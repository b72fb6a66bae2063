phasec_unit_test(FrontendTests ControlFlowTest.cpp ExpressionTest.cpp MeaningTest.cpp
  MistakeTest.cpp OptimizerTest.cpp PreludeTest.cpp Program.cpp RequestTest.cpp TrainingTest.cpp
  LINK PhasecFrontend PhasecInterpreter MLIR)

# Other presets only compile this, so that it keeps up with the front end.
add_library(FrontendFuzz OBJECT Fuzz.cpp)
phasec_use_mlir(FrontendFuzz)
if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
  add_executable(FrontendFuzzer $<TARGET_OBJECTS:FrontendFuzz>)
  target_link_libraries(FrontendFuzzer PRIVATE PhasecFrontend -fsanitize=fuzzer)
  set_target_properties(FrontendFuzzer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/bin)
endif()
