find_package(nlohmann_json REQUIRED)
find_package(ZLIB REQUIRED)
# The codecs are linked statically, so that phasec stays one file.
find_library(PHASEC_PNG_ARCHIVE libpng16.a REQUIRED)
find_library(PHASEC_JPEG_ARCHIVE libjpeg.a REQUIRED)
find_library(PHASEC_WEBP_ARCHIVE libwebp.a REQUIRED)
find_library(PHASEC_ZIP_ARCHIVE libminizip.a REQUIRED)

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
  Png.cpp
  Solid.cpp
  Transforms.cpp
  Webp.cpp)
target_link_libraries(PhasecScene
  PUBLIC PhasecRuntime
  PRIVATE ${PHASEC_PNG_ARCHIVE} ${PHASEC_JPEG_ARCHIVE} ${PHASEC_WEBP_ARCHIVE} ${PHASEC_ZIP_ARCHIVE}
          ZLIB::ZLIB nlohmann_json::nlohmann_json Threads::Threads)
