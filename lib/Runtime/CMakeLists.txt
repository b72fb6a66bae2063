add_library(PhasecRuntime STATIC
  Api/Devices.cpp
  Api/Models.cpp
  Array.cpp
  Binding.cpp
  Call.cpp
  CpuDevice.cpp
  CudaCode.cpp
  CudaDevice.cpp
  CudaDriver.cpp
  CudaPace.cpp
  Dependencies.cpp
  Device.cpp
  Execution.cpp
  Externs.cpp
  File.cpp
  HostDevice.cpp
  HostLimits.cpp
  Instance.cpp
  Messages.cpp
  Npy.cpp
  Object.cpp
  PlanFormat.cpp
  Safetensors.cpp
  ThreadPool.cpp
  MicroBatches.cpp
  Vulkan/Adapter.cpp
  Vulkan/Buffers.cpp
  Vulkan/Features.cpp
  Vulkan/Loader.cpp
  Vulkan/MatrixProbe.cpp
  Vulkan/Opening.cpp
  Vulkan/Queue.cpp
  Vulkan/Session.cpp
  Vulkan/Timestamps.cpp
  Vulkan/VulkanCode.cpp
  Vulkan/VulkanDevice.cpp
  Widen.cpp)
add_subdirectory(Platform)
target_compile_definitions(PhasecRuntime PRIVATE PHASEC_VERSION="${PROJECT_VERSION}")
target_link_libraries(PhasecRuntime PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
# Nearly all of it is reachable, and a section for each function would swell the archive.
target_compile_options(PhasecRuntime PRIVATE -fno-function-sections -fno-data-sections)
set_target_properties(PhasecRuntime PROPERTIES OUTPUT_NAME phasec_runtime)

# phasec_runtime_headers(FOLDER/FILE): the runtime includes a library that is only headers.
# They suit any machine, so a cross-compiler gets a copy, without the host's C library beside it.
function(phasec_runtime_headers header)
  cmake_path(GET header PARENT_PATH folder)
  find_path(${folder}_INCLUDE_DIR ${header} PATHS /usr/include NO_CMAKE_FIND_ROOT_PATH REQUIRED)
  set(headers ${${folder}_INCLUDE_DIR})
  if(CMAKE_CROSSCOMPILING)
    file(COPY ${headers}/${folder} DESTINATION ${PROJECT_BINARY_DIR}/headers)
    set(headers ${PROJECT_BINARY_DIR}/headers)
  endif()
  target_include_directories(PhasecRuntime SYSTEM PRIVATE ${headers})
endfunction()

phasec_runtime_headers(nlohmann/json.hpp)
phasec_runtime_headers(vulkan/vulkan_core.h)
phasec_runtime_headers(vk_video/vulkan_video_codecs_common.h)

# phasec_shared_library(NAME FILE sources...): exports the C interface, all of
# the runtime's included, and nothing else.
function(phasec_shared_library name file)
  set(exports ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/Api/exports.map)
  add_library(${name} SHARED ${ARGN} $<TARGET_OBJECTS:PhasecRuntime>)
  add_dependencies(${name} PhasecRuntime)
  target_link_libraries(${name} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  target_link_options(${name} PRIVATE LINKER:--version-script=${exports} LINKER:--no-undefined)
  set_target_properties(${name} PROPERTIES
    OUTPUT_NAME ${file} LINKER_LANGUAGE CXX LINK_DEPENDS ${exports}
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
endfunction()

phasec_shared_library(PhasecRuntimeShared phasec_runtime)
