find_package(nlohmann_json REQUIRED)
find_package(ZLIB REQUIRED)
# The codecs are linked statically, so that phasec stays one file. Their archives
# are not position-independent, so the Python extension takes the shared ones.
foreach(codec png16 jpeg webp minizip utf8proc)
  find_library(PHASEC_${codec}_ARCHIVE lib${codec}.a REQUIRED)
  list(APPEND codecs
    $<IF:$<STREQUAL:$<TARGET_PROPERTY:TYPE>,MODULE_LIBRARY>,${codec},${PHASEC_${codec}_ARCHIVE}>)
endforeach()

add_library(PhasecScene STATIC
  Camera.cpp
  Capture.cpp
  Colmap.cpp
  Dataset.cpp
  Exr.cpp
  Formats.cpp
  Image.cpp
  Jpeg.cpp
  Llff.cpp
  Mesh.cpp
  Metrics.cpp
  NamedArrays.cpp
  Nsvf.cpp
  Parallel.cpp
  Placement.cpp
  Ply.cpp
  Png.cpp
  Solid.cpp
  Splats.cpp
  Transforms.cpp
  Webp.cpp)
target_link_libraries(PhasecScene
  PUBLIC PhasecRuntime
  PRIVATE ${codecs} ZLIB::ZLIB nlohmann_json::nlohmann_json Threads::Threads)
