# The Python package. The build leaves one that can be imported in build/python,
# and pyproject.toml makes a wheel of the component `python`.

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

set(staged ${PROJECT_BINARY_DIR}/python/phasec)
# The linter reads this list, and should not read nanobind's own sources.
set(CMAKE_EXPORT_COMPILE_COMMANDS OFF)
nanobind_add_module(_core STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS
  CommandLine.cpp
  Data.cpp
  Forms.cpp
  Instances.cpp
  Launcher.cpp
  Module.cpp
  Paths.cpp
  Programs.cpp
  Reviewer.cpp
  Subjects.cpp
  Training.cpp
  Window.cpp)
target_compile_definitions(_core PRIVATE PHASEC_VERSION="${PROJECT_VERSION}")
target_link_libraries(_core PRIVATE PhasecCommands)
# The process may hold another LLVM, such as Triton's, and an older C++ library.
target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL -static-libstdc++
                                  LINKER:--disable-new-dtags)
set_target_properties(_core PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${staged} INSTALL_RPATH $ORIGIN/libs EXPORT_COMPILE_COMMANDS ON)

file(MAKE_DIRECTORY ${staged})
# A link outlives its module.
file(GLOB links ${staged}/*.py)
file(REMOVE ${staged}/py.typed ${links})
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/phasec phasec/*.py phasec/py.typed)
foreach(source IN LISTS sources)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/phasec/${source} ${staged}/${source} SYMBOLIC)
endforeach()
nanobind_add_stub(PhasecPython MODULE phasec._core OUTPUT ${staged}/_core.pyi
  PYTHON_PATH ${PROJECT_BINARY_DIR}/python DEPENDS _core)

install(TARGETS _core RUNTIME_DEPENDENCY_SET bundled
  LIBRARY DESTINATION phasec COMPONENT python EXCLUDE_FROM_ALL)
# What manylinux promises comes from the system.
install(RUNTIME_DEPENDENCY_SET bundled DESTINATION phasec/libs COMPONENT python EXCLUDE_FROM_ALL
  PRE_EXCLUDE_REGEXES "^(ld-linux|lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+|z)\\.)")
install(FILES ${staged}/_core.pyi DESTINATION phasec COMPONENT python EXCLUDE_FROM_ALL)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/examples DESTINATION phasec COMPONENT python EXCLUDE_FROM_ALL
  FILES_MATCHING PATTERN *.phase PATTERN __pycache__ EXCLUDE)
