cmake_minimum_required(VERSION 3.21)
project(system C)
find_package(phasec REQUIRED)

phasec_add_model(model system.phase TARGETS cpu)
add_executable(system system.c)
target_link_libraries(system PRIVATE model phasec::runtime_shared)
if(WIN32)
  add_custom_command(TARGET system POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_RUNTIME_DLLS:system> .)
endif()
