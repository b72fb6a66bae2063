phasec_compiler_library(PhasecInterpreter
  Decoder.cpp
  Elementwise.cpp
  Interpreter.cpp
  LINK PhasecDialect)
