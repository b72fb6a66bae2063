# How a library that uses MLIR is built: against static LLVM, with one shared
# precompiled header.

# Debian's MLIR archives name the shared LLVM library, which would bring Z3 and
# ICU with it. Point them at the static components instead.
llvm_map_components_to_libnames(PHASEC_LLVM_LIBRARIES
  nvptxcodegen nvptxdesc nvptxinfo x86codegen aarch64codegen orcjit passes
  frontendopenmp linker irreader bitwriter coroutines)
get_directory_property(imported IMPORTED_TARGETS)
list(FILTER imported INCLUDE REGEX "^MLIR")
foreach(target IN LISTS imported)
  get_target_property(libraries ${target} INTERFACE_LINK_LIBRARIES)
  if("LLVM" IN_LIST libraries)
    list(REMOVE_ITEM libraries LLVM)
    set_target_properties(${target} PROPERTIES
      INTERFACE_LINK_LIBRARIES "${libraries};${PHASEC_LLVM_LIBRARIES}")
  endif()
endforeach()
get_target_property(libraries LLVMSupport INTERFACE_LINK_LIBRARIES)
list(FILTER libraries EXCLUDE REGEX "z3")
set_target_properties(LLVMSupport PROPERTIES INTERFACE_LINK_LIBRARIES "${libraries}")

add_library(PhasecLLVM INTERFACE)
target_include_directories(PhasecLLVM SYSTEM INTERFACE
  ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS} ${PROJECT_BINARY_DIR}/dialects)
target_link_libraries(PhasecLLVM INTERFACE ${PHASEC_LLVM_LIBRARIES})

file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/Precompiled.cpp CONTENT "")
add_library(PhasecPrecompiled OBJECT ${PROJECT_BINARY_DIR}/Precompiled.cpp)
target_link_libraries(PhasecPrecompiled PRIVATE PhasecLLVM)
target_compile_options(PhasecPrecompiled PRIVATE -O1)
target_precompile_headers(PhasecPrecompiled PRIVATE ${PROJECT_SOURCE_DIR}/lib/Precompiled.h)
set_target_properties(PhasecPrecompiled PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
# These triple its cost, and few libraries need them, though many of their files do.
if(NOT CMAKE_UNITY_BUILD)
  target_precompile_headers(PhasecPrecompiled PRIVATE
    <mlir/Dialect/LLVMIR/NVVMDialect.h> <mlir/Dialect/Vector/IR/VectorOps.h>)
endif()

# Gives a target the generated dialect headers and the precompiled header. The
# compiler spends its time inside LLVM's libraries, so -O1 costs it nothing and
# shortens the build.
function(phasec_use_mlir target)
  add_dependencies(${target} PhasecTableGen)
  target_link_libraries(${target} PUBLIC PhasecLLVM)
  target_compile_options(${target} PRIVATE -O1)
  # Clang refuses a header that was precompiled as PIC in a file that is PIE.
  target_compile_options(${target} PRIVATE $<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:-fPIC>)
  target_precompile_headers(${target} REUSE_FROM PhasecPrecompiled)
endfunction()

# phasec_compiler_library(NAME sources... [LINK libraries...])
function(phasec_compiler_library name)
  cmake_parse_arguments(ARG "" "" "LINK" ${ARGN})
  add_library(${name} STATIC ${ARG_UNPARSED_ARGUMENTS})
  target_link_libraries(${name} PUBLIC ${ARG_LINK})
  phasec_use_mlir(${name})
endfunction()
