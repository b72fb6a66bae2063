# Both the program and the Python package run them.
add_library(PhasecCommands STATIC
  Bench.cpp
  Cameras.cpp
  Check.cpp
  Compile.cpp
  Console.cpp
  Eval.cpp
  Explain.cpp
  Export.cpp
  Format.cpp
  Interrupt.cpp
  LaunchTable.cpp
  Lsp.cpp
  Main.cpp
  Mesh.cpp
  Options.cpp
  Outputs.cpp
  Progress.cpp
  RandomInputs.cpp
  Render.cpp
  Run.cpp
  Shaders.cpp
  Source.cpp
  Train.cpp
  Tune.cpp
  Verify.cpp
  Video.cpp
  View.cpp
  Workload.cpp)
target_compile_definitions(PhasecCommands PRIVATE PHASEC_VERSION="${PROJECT_VERSION}")
target_include_directories(PhasecCommands INTERFACE .)
target_link_libraries(PhasecCommands PUBLIC PhasecLsp PhasecShaders PhasecTrain PhasecTuning PhasecVerify PhasecViewer)

# The runtime has a `Command` too.
set_source_files_properties(Main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
