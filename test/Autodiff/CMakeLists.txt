phasec_unit_test(AutodiffTests GradientCheck.cpp GradientTest.cpp RandomProgramTest.cpp
  LINK PhasecAutodiff PhasecInterpreter MLIRParser MLIR)
