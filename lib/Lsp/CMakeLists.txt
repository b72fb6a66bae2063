phasec_compiler_library(PhasecLsp
  BackgroundCheck.cpp
  Completion.cpp
  Diagnostics.cpp
  Hover.cpp
  Navigation.cpp
  Positions.cpp
  Publisher.cpp
  Rename.cpp
  Server.cpp
  Signatures.cpp
  Workspace.cpp
  LINK LLVMSupportLSP PhasecFrontend PhasecRuntime)
