set(embed ${PROJECT_SOURCE_DIR}/lib/Stdlib/Embed.cmake)
set(page document.html camera.js gestures.js painter.js main.js)
list(TRANSFORM page PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/Page/)
add_custom_command(OUTPUT Page.inc
  COMMAND ${CMAKE_COMMAND} "-DMODULES=${page}" -DOUTPUT=Page.inc -P ${embed}
  DEPENDS ${page} ${embed}
  VERBATIM)

phasec_compiler_library(PhasecShaders
  Bounds.cpp
  Elementwise.cpp
  Expressions.cpp
  Function.cpp
  Identifiers.cpp
  Page.cpp
  Page.inc
  Preamble.cpp
  Products.cpp
  Shader.cpp
  SourceNames.cpp
  Spelling.cpp
  Statements.cpp
  Weights.cpp
  Writer.cpp
  LINK PhasecModel PhasecPipeline)
target_include_directories(PhasecShaders PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
