if(NOT CMAKE_SYSTEM_NAME MATCHES "^(Linux|Windows)$")
  message(FATAL_ERROR "phasec's runtime runs on Linux and Windows, and not on ${CMAKE_SYSTEM_NAME}")
endif()
target_sources(PhasecRuntime PRIVATE
  ${CMAKE_SYSTEM_NAME}/File.cpp
  ${CMAKE_SYSTEM_NAME}/Host.cpp
  ${CMAKE_SYSTEM_NAME}/SharedLibrary.cpp)
if(MINGW)
  # Unoptimised, the runtime has more functions than an ordinary COFF file has sections.
  target_compile_options(PhasecRuntime PRIVATE -Wa,-mbig-obj)
endif()
