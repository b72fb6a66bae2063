phasec_unit_test(ScheduleTest ExportPlanTest.cpp ScheduleTest.cpp MLIR
  LINK MLIRParser PhasecAutodiff PhasecFrontend PhasecInterpreter PhasecSchedule)
