phasec_unit_test(ScheduleTest ExportPlanTest.cpp ScheduleTest.cpp MLIR
  LINK MLIRParser PhasecAutodiff PhasecFrontend PhasecInterpreter PhasecSchedule)
set_target_properties(ScheduleTest PROPERTIES UNITY_BUILD OFF)
