find_package(nlohmann_json REQUIRED)
find_package(ZLIB REQUIRED)
# The codecs are linked statically, so that phasec stays one file. Their archives
# are not position-independent, so the Python extension takes the shared ones.
foreach(codec png16 tiff jpeg webp minizip utf8proc zstd)
  find_library(PHASEC_${codec}_ARCHIVE lib${codec}.a REQUIRED)
  list(APPEND codecs
    $<IF:$<STREQUAL:$<TARGET_PROPERTY:TYPE>,MODULE_LIBRARY>,${codec},${PHASEC_${codec}_ARCHIVE}>)
endforeach()
# What libtiff's archive calls besides.
foreach(codec Lerc jbig lzma deflate)
  find_library(PHASEC_${codec}_ARCHIVE lib${codec}.a REQUIRED)
  list(APPEND codecs
    $<$<NOT:$<STREQUAL:$<TARGET_PROPERTY:TYPE>,MODULE_LIBRARY>>:${PHASEC_${codec}_ARCHIVE}>)
endforeach()

add_library(PhasecScene STATIC
  Camera.cpp
  CameraPath.cpp
  Capture.cpp
  Colmap.cpp
  Dataset.cpp
  Exr.cpp
  ExrLayout.cpp
  Extras.cpp
  Formats.cpp
  Fusion.cpp
  Geometry.cpp
  Image.cpp
  ImageFile.cpp
  Jpeg.cpp
  Json.cpp
  Lenses.cpp
  Llff.cpp
  Masks.cpp
  Mesh.cpp
  Metrics.cpp
  NamedArrays.cpp
  Nsvf.cpp
  OpenExr.cpp
  Parallel.cpp
  Placement.cpp
  Ply.cpp
  Png.cpp
  Points.cpp
  ReadMesh.cpp
  Solid.cpp
  SplatFile.cpp
  SplatPly.cpp
  Splats.cpp
  Spz.cpp
  SurfaceNet.cpp
  Tiff.cpp
  Transforms.cpp
  Webp.cpp
  WriteMesh.cpp)
target_link_libraries(PhasecScene
  PUBLIC PhasecRuntime
  PRIVATE ${codecs} ZLIB::ZLIB nlohmann_json::nlohmann_json Threads::Threads ${CMAKE_DL_LIBS})
