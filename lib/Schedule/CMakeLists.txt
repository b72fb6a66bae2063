phasec_compiler_library(PhasecSchedule
  ChoosePartitions.cpp
  Continuation.cpp
  CutMaps.cpp
  ExportPlan.cpp
  FlatBlock.cpp
  Flatten/FlattenKernels.cpp
  Flatten/LaunchBuilder.cpp
  Flatten/Layouts.cpp
  Flatten/Prepare.cpp
  Flatten/Replacement.cpp
  Flatten/Stages.cpp
  Flatten/Tally.cpp
  NarrowestCut.cpp
  PlaceScratch.cpp
  RayLoops.cpp
  SplitRayLoops.cpp
  LINK PhasecDialect)
