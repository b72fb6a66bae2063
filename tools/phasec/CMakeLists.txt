# The Python package has the commands too.
add_library(PhasecCommands STATIC
  Bench.cpp
  Cameras.cpp
  Check.cpp
  Compile.cpp
  Console.cpp
  DepthMesh.cpp
  Eval.cpp
  Explain.cpp
  Externs.cpp
  Feed.cpp
  Interrupt.cpp
  Journal.cpp
  LaunchTable.cpp
  Main.cpp
  Model.cpp
  Options.cpp
  Outputs.cpp
  Progress.cpp
  RandomInputs.cpp
  Recorder.cpp
  Render.cpp
  Resume.cpp
  Rows.cpp
  Run.cpp
  Session.cpp
  Source.cpp
  SplatFile.cpp
  Surface.cpp
  Train.cpp
  Trainer.cpp
  Tune.cpp
  Verify.cpp
  Video.cpp
  Viewer.cpp
  Workload.cpp)
target_compile_definitions(PhasecCommands PRIVATE PHASEC_VERSION="${PROJECT_VERSION}")
target_include_directories(PhasecCommands INTERFACE .)
target_link_libraries(PhasecCommands PUBLIC PhasecPipeline PhasecScene PhasecTuning)

add_executable(phasec Entry.cpp)
target_link_libraries(phasec PRIVATE PhasecCommands)

# The runtime has a `Command` too.
set_source_files_properties(Main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
