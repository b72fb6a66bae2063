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
  LoadOpenExr.cpp
  Masks.cpp
  Mesh.cpp
  Metrics.cpp
  NamedArrays.cpp
  Nsvf.cpp
  Parallel.cpp
  Placement.cpp
  Ply.cpp
  Png.cpp
  Points.cpp
  ReadMask.cpp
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

# LoadOpenExr.cpp carries this module and the libraries that it calls. Debian's
# CMake package of Imath complains of files that it does not install.
add_library(PhasecOpenExr MODULE OpenExr.cpp)
add_dependencies(PhasecScene PhasecOpenExr)
set(carried ${CMAKE_CURRENT_BINARY_DIR}/libPhasecOpenExr.so)
set(paths PHASEC_CALLS="${carried}")
foreach(name Iex IlmThread Imath OpenEXR)
  find_library(PHASEC_${name}_LIBRARY ${name} REQUIRED)
  target_link_libraries(PhasecOpenExr PRIVATE ${PHASEC_${name}_LIBRARY})
  list(APPEND carried ${PHASEC_${name}_LIBRARY})
  string(TOUPPER ${name} macro)
  list(APPEND paths PHASEC_${macro}="${PHASEC_${name}_LIBRARY}")
endforeach()
find_path(PHASEC_OPENEXR_HEADERS OpenEXR/ImfHeader.h REQUIRED)
target_include_directories(PhasecOpenExr SYSTEM PRIVATE
  ${PHASEC_OPENEXR_HEADERS}/OpenEXR ${PHASEC_OPENEXR_HEADERS}/Imath)
set_source_files_properties(LoadOpenExr.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
  COMPILE_DEFINITIONS "${paths}" OBJECT_DEPENDS "${carried}")
