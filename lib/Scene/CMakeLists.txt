find_package(nlohmann_json REQUIRED)
find_package(ZLIB REQUIRED)
# The codecs are linked statically, so that phasec stays one file.
find_library(PHASEC_PNG_ARCHIVE libpng16.a REQUIRED)
find_library(PHASEC_JPEG_ARCHIVE libjpeg.a REQUIRED)

add_library(PhasecScene STATIC
  Camera.cpp
  Dataset.cpp
  Image.cpp
  Jpeg.cpp
  Metrics.cpp
  Parallel.cpp
  Png.cpp
  Transforms.cpp)
target_link_libraries(PhasecScene
  PUBLIC PhasecRuntime
  PRIVATE ${PHASEC_PNG_ARCHIVE} ${PHASEC_JPEG_ARCHIVE} ZLIB::ZLIB nlohmann_json::nlohmann_json
          Threads::Threads)
