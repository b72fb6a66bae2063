find_package(nlohmann_json REQUIRED)

add_library(PhasecRuntime STATIC
  Array.cpp
  Call.cpp
  CpuDevice.cpp
  CudaCode.cpp
  CudaDevice.cpp
  CudaDriver.cpp
  Dependencies.cpp
  Device.cpp
  Execution.cpp
  File.cpp
  HostDevice.cpp
  HostLimits.cpp
  Instance.cpp
  Npy.cpp
  PlanFormat.cpp
  Safetensors.cpp
  ThreadPool.cpp)
target_link_libraries(PhasecRuntime PRIVATE
  nlohmann_json::nlohmann_json Threads::Threads ${CMAKE_DL_LIBS})
