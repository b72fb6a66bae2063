phasec_unit_test(SceneTests CameraTest.cpp CaptureTest.cpp DatasetTest.cpp GeometryFilesTest.cpp ImageTest.cpp
                 SamplesTest.cpp LINK PhasecScene)

# Other presets only compile this, so that it keeps up with the readers.
add_library(SceneFuzz OBJECT Fuzz.cpp)
target_compile_definitions(SceneFuzz PRIVATE PHASEC_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
  add_executable(SceneFuzzer $<TARGET_OBJECTS:SceneFuzz>)
  target_link_libraries(SceneFuzzer PRIVATE PhasecScene -fsanitize=fuzzer)
  set_target_properties(SceneFuzzer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/bin)
endif()
