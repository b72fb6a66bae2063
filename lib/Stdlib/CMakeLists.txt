function(embed output)
  add_custom_command(OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} "-DMODULES=${ARGN}" -DOUTPUT=${output}
            -P ${CMAKE_CURRENT_SOURCE_DIR}/Embed.cmake
    DEPENDS ${ARGN} Embed.cmake
    VERBATIM)
endfunction()

file(GLOB modules CONFIGURE_DEPENDS *.phase)
embed(Modules.inc ${modules})

# Model files of version 1 hold no library modules, so the archive has the ones
# that they were made with. It never changes.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS version-1.tar.gz)
set(extracted ${CMAKE_CURRENT_BINARY_DIR}/version-1)
file(ARCHIVE_EXTRACT INPUT ${CMAKE_CURRENT_SOURCE_DIR}/version-1.tar.gz DESTINATION ${extracted})
file(GLOB modules ${extracted}/*.phase)
embed(Version1.inc ${modules})

add_library(PhasecStdlib STATIC Modules.cpp Modules.inc Version1.inc)
target_include_directories(PhasecStdlib PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
