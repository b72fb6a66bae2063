find_package(nlohmann_json REQUIRED)

set(embed ${PROJECT_SOURCE_DIR}/lib/Stdlib/Embed.cmake)
foreach(extension html css js)
  file(GLOB files CONFIGURE_DEPENDS Page/*.${extension})
  add_custom_command(OUTPUT ${extension}.inc
    COMMAND ${CMAKE_COMMAND} "-DMODULES=${files}" -DOUTPUT=${extension}.inc -P ${embed}
    DEPENDS ${files} ${embed}
    VERBATIM)
endforeach()

add_library(PhasecViewer STATIC
  Access.cpp
  Canvas.cpp
  Edit.cpp
  Editor.cpp
  Encoder.cpp
  Frame.cpp
  Hosts.cpp
  Mailbox.cpp
  Pace.cpp
  Page.cpp
  PathFile.cpp
  Photos.cpp
  Reports.cpp
  Running.cpp
  Server.cpp
  Shader.cpp
  Spectator.cpp
  Viewer.cpp
  Wishes.cpp
  html.inc
  css.inc
  js.inc)
target_include_directories(PhasecViewer PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(PhasecViewer PUBLIC PhasecTrain PRIVATE nlohmann_json::nlohmann_json)

# Boost takes as long to compile as all the rest, and its time is spent waiting.
set_source_files_properties(Server.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -O1)
