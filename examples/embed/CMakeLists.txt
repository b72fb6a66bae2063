# cmake -S examples/embed -B embed -DSCENE=out/spheres.safetensors -DCMAKE_PREFIX_PATH=PREFIX

cmake_minimum_required(VERSION 3.20)
project(embed C)
find_package(phasec 0.1 REQUIRED)

set(SCENE "" CACHE FILEPATH "A model that was trained from examples/ngp.phase")
set(TARGETS sm_80 sm_90 cpu CACHE STRING "The machines to compile for")
if(NOT SCENE)
  message(FATAL_ERROR "Give a trained model with -DSCENE=FILE")
endif()

phasec_add_model(scene ${SCENE} KERNELS render TARGETS ${TARGETS})
phasec_add_model(sketch sketch.phase WITH_SOURCE TARGETS ${TARGETS})

add_executable(embed main.c)
target_link_libraries(embed PRIVATE scene sketch phasec::runtime)
