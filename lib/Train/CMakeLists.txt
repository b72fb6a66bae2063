add_library(PhasecTrain STATIC
  Client.cpp
  Data.cpp
  DepthMesh.cpp
  Entries.cpp
  Externs.cpp
  Feed.cpp
  Growth.cpp
  HeldOut.cpp
  Journal.cpp
  Metrics.cpp
  Model.cpp
  NonFinite.cpp
  Outputs.cpp
  Painter.cpp
  RankStep.cpp
  Recorder.cpp
  Resume.cpp
  Rows.cpp
  Scores.cpp
  Session.cpp
  Splats.cpp
  Surface.cpp
  Trainer.cpp)
target_link_libraries(PhasecTrain PUBLIC PhasecModel PhasecPipeline)
