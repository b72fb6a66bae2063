# Everything that TableGen generates, under build/dialects.

# phasec_tablegen(Source.td Output flags...)
function(phasec_tablegen source output)
  set(path ${CMAKE_CURRENT_BINARY_DIR}/${output})
  cmake_path(GET path PARENT_PATH folder)
  file(MAKE_DIRECTORY ${folder})
  list(TRANSFORM MLIR_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE includes)
  add_custom_command(OUTPUT ${path} DEPFILE ${path}.d DEPENDS ${source}
    COMMAND ${LLVM_TOOLS_BINARY_DIR}/mlir-tblgen ${ARGN} ${includes}
            -I${CMAKE_CURRENT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/${source}
            --write-if-changed -o ${path} -d ${path}.d)
  set_property(DIRECTORY APPEND PROPERTY GENERATED_FILES ${path})
endfunction()

# phasec_tablegen_pair(Source.td Stem generator flags...): declarations and definitions.
function(phasec_tablegen_pair source stem generator)
  phasec_tablegen(${source} ${stem}.h.inc -gen-${generator}-decls ${ARGN})
  phasec_tablegen(${source} ${stem}.cpp.inc -gen-${generator}-defs ${ARGN})
endfunction()

foreach(name Phase Tile Plan)
  string(TOLOWER ${name} dialect)
  phasec_tablegen_pair(${name}/Ops.td ${name}/Dialect dialect -dialect=${dialect})
  phasec_tablegen_pair(${name}/Ops.td ${name}/Ops op)
endforeach()
phasec_tablegen(Phase/Ops.td Phase/Reference.md -gen-dialect-doc -dialect=phase)
phasec_tablegen(Tile/Reference.td Tile/Reference.md -gen-dialect-doc -dialect=tile)
phasec_tablegen(Plan/Ops.td Plan/Reference.md -gen-dialect-doc -dialect=plan)
phasec_tablegen_pair(Phase/Base.td Phase/Types typedef -typedefs-dialect=phase)
phasec_tablegen_pair(Phase/Base.td Phase/Enums enum)
phasec_tablegen_pair(Phase/Transforms.td Phase/Transforms op)
phasec_tablegen(Phase/Transforms.td Phase/Transforms.md -gen-op-doc)
phasec_tablegen_pair(Phase/AutodiffRules.td Phase/AutodiffRules op-interface)
phasec_tablegen_pair(Tile/Ops.td Tile/Attributes attrdef -attrdefs-dialect=tile)
phasec_tablegen_pair(Tile/Base.td Tile/Types typedef -typedefs-dialect=tile)
phasec_tablegen_pair(Tile/Memory.td Tile/Enums enum)
phasec_tablegen_pair(Tile/ChunkOps.td Tile/ChunkOps op)
phasec_tablegen_pair(Tile/PoolOps.td Tile/PoolOps op)

phasec_tablegen_pair(Simt/Kinds.td Simt/Kinds enum)
phasec_tablegen_pair(Simt/Ops.td Simt/Dialect dialect -dialect=simt)
phasec_tablegen_pair(Simt/Ops.td Simt/Ops op)
phasec_tablegen(Simt/Ops.td Simt/Reference.md -gen-dialect-doc -dialect=simt)
phasec_tablegen(Simt/SimtPasses.td Simt/SimtPasses.h.inc -gen-pass-decls -name Simt)
phasec_tablegen(Simt/SimtPasses.td Simt/SimtPasses.md -gen-pass-doc)
phasec_tablegen(Simt/SpirvPasses.td Simt/SpirvPasses.h.inc -gen-pass-decls -name Spirv)
phasec_tablegen(Simt/SpirvPasses.td Simt/SpirvPasses.md -gen-pass-doc)

# Passes, by the library that holds them.
foreach(passes Phase/Simplify Phase/Autodiff Plan/Schedule Tile/Conversion Tile/Transforms)
  cmake_path(GET passes FILENAME group)
  phasec_tablegen(${passes}Passes.td ${passes}Passes.h.inc -gen-pass-decls -name ${group})
  phasec_tablegen(${passes}Passes.td ${passes}Passes.md -gen-pass-doc)
endforeach()

get_directory_property(generated GENERATED_FILES)
add_custom_target(PhasecTableGen DEPENDS ${generated})
