phasec_unit_test(FrontendTests ControlFlowTest.cpp ExpressionTest.cpp PreludeTest.cpp
  Program.cpp RequestTest.cpp TrainingTest.cpp
  LINK PhasecFrontend PhasecInterpreter MLIR)
