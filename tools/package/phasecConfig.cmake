# What find_package(phasec) gives: the targets phasec::runtime,
# phasec::runtime_shared, phasec::jit and phasec::phasec, and phasec_add_model.
# A runtime that was built alone has no phasec::jit, and uses the phasec on the PATH.

if(CMAKE_VERSION VERSION_LESS 3.20)
  set(phasec_FOUND FALSE)
  set(phasec_NOT_FOUND_MESSAGE "phasec needs CMake 3.20 or later")
  return()
endif()
cmake_policy(VERSION 3.20)

include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/phasecTargets.cmake)

# phasec_add_model(NAME FILE [NO_WEIGHTS] [WITH_SOURCE] [TARGETS targets...]
#                  [KERNELS names...] [DEFINES name=value...] [SCHEDULE file])
#
# Makes a static library NAME, with the header NAME.h, from source or a trained
# model. Link it together with one of the three libraries above.
function(phasec_add_model name file)
  cmake_parse_arguments(PARSE_ARGV 2 ARG "NO_WEIGHTS;WITH_SOURCE" "SCHEDULE"
    "TARGETS;KERNELS;DEFINES")
  if(ARG_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "phasec_add_model: unknown arguments: ${ARG_UNPARSED_ARGUMENTS}")
  endif()
  if(TARGET phasec::phasec)
    set(compiler phasec::phasec)
  else()
    find_program(PHASEC_COMPILER phasec NO_CMAKE_FIND_ROOT_PATH REQUIRED)
    set(compiler ${PHASEC_COMPILER})
  endif()
  cmake_path(ABSOLUTE_PATH file NORMALIZE)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${name}.phasec)
  set(stem ${folder}/${name})
  file(MAKE_DIRECTORY ${folder})

  list(TRANSFORM ARG_DEFINES PREPEND -D OUTPUT_VARIABLE options)
  string(TOLOWER "${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR}" platform)
  string(REGEX REPLACE "(x86_64|amd64)$" x86-64 platform "${platform}")
  string(REGEX REPLACE "arm64$" aarch64 platform "${platform}")
  list(APPEND options --platform=${platform})
  if(ARG_NO_WEIGHTS)
    list(APPEND options --no-weights)
  endif()
  if(ARG_WITH_SOURCE)
    list(APPEND options --with-source)
  endif()
  if(ARG_SCHEDULE)
    cmake_path(ABSOLUTE_PATH ARG_SCHEDULE NORMALIZE)
    list(APPEND options --schedule=${ARG_SCHEDULE})
  endif()
  if(ARG_TARGETS)
    list(JOIN ARG_TARGETS , targets)
    list(APPEND options --target=${targets})
  endif()
  if(ARG_KERNELS)
    list(JOIN ARG_KERNELS , kernels)
    list(APPEND options --kernel=${kernels})
  endif()

  # WITH_SOURCE keeps the source's name as given, so the folder is left out of that.
  cmake_path(GET file PARENT_PATH source_folder)
  cmake_path(GET file FILENAME source)
  add_custom_command(OUTPUT ${stem}.o ${stem}.h
    WORKING_DIRECTORY ${source_folder}
    COMMAND ${compiler} ./${source} --emit=object -o ${stem}.o --depfile ${stem}.d ${options}
    DEPENDS ${file} ${compiler}
    DEPFILE ${stem}.d
    COMMENT "Compiling the model ${name}"
    VERBATIM)
  add_library(${name} STATIC ${stem}.o ${stem}.h)
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE C)
  if(NOT CMAKE_C_COMPILER_LOADED)
    set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX)
  endif()
  target_include_directories(${name} INTERFACE ${folder})
endfunction()
