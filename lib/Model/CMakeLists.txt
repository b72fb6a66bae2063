# A C program links one archive, so that holds what it needs of model files.
target_sources(PhasecRuntime PRIVATE Crc32.cpp File.cpp ProgramIdentity.cpp)

if(PHASEC_BUILD_COMPILER)
  add_library(PhasecModel STATIC Facts.cpp)
  target_link_libraries(PhasecModel PUBLIC PhasecScene)
endif()
