file(GLOB modules CONFIGURE_DEPENDS *.phase)
add_custom_command(OUTPUT Modules.inc
  COMMAND ${CMAKE_COMMAND} "-DMODULES=${modules}" -DOUTPUT=Modules.inc
          -P ${CMAKE_CURRENT_SOURCE_DIR}/Embed.cmake
  DEPENDS ${modules} Embed.cmake
  VERBATIM)

add_library(PhasecStdlib STATIC Modules.cpp Modules.inc)
target_include_directories(PhasecStdlib PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
