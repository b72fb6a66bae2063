phasec_compiler_library(PhasecSchedule
  ExportPlan.cpp
  Flatten/FlattenKernels.cpp
  Flatten/LaunchBuilder.cpp
  Flatten/Layouts.cpp
  Flatten/Prepare.cpp
  Flatten/Replacement.cpp
  Flatten/Stages.cpp
  Flatten/Tally.cpp
  PlaceScratch.cpp
  RayLoops.cpp
  LINK PhasecDialect)
