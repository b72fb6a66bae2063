add_executable(phasec
  Bench.cpp
  Check.cpp
  Compile.cpp
  Console.cpp
  Eval.cpp
  Interrupt.cpp
  LaunchTable.cpp
  Main.cpp
  Model.cpp
  Options.cpp
  Progress.cpp
  Render.cpp
  Run.cpp
  Session.cpp
  Source.cpp
  Train.cpp
  Trainer.cpp
  Verify.cpp
  Viewer.cpp)
target_compile_definitions(phasec PRIVATE PHASEC_VERSION="${PROJECT_VERSION}")
target_link_libraries(phasec PRIVATE PhasecPipeline PhasecScene)
