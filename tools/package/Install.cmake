# What `cmake --install` and CPack lay out. Nothing in it names its own prefix.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/phasec)
set(staged ${PROJECT_BINARY_DIR}/package)

set_target_properties(PhasecRuntime PROPERTIES EXPORT_NAME runtime)
set_target_properties(PhasecRuntimeShared PROPERTIES EXPORT_NAME runtime_shared)
# A C program's link has no C++ library unless it is named, and a CPU kernel may call libm.
target_link_libraries(PhasecRuntime INTERFACE $<INSTALL_INTERFACE:stdc++> -lm)
target_link_libraries(PhasecRuntimeShared INTERFACE -lm)
set(targets PhasecRuntime PhasecRuntimeShared)
set(libraries runtime runtime-static)
list(TRANSFORM CMAKE_DL_LIBS PREPEND " -l" OUTPUT_VARIABLE dl)
# Given both, a linker takes the shared library.
set(links -lphasec_runtime "-l:libphasec_runtime.a -lstdc++ -pthread${dl}")
if(PHASEC_BUILD_COMPILER)
  set_target_properties(PhasecJit PROPERTIES EXPORT_NAME jit)
  target_link_libraries(PhasecJit INTERFACE -lm)
  list(APPEND targets phasec PhasecJit)
  list(APPEND libraries jit)
  list(APPEND links -lphasec_jit)
  install(DIRECTORY examples DESTINATION ${CMAKE_INSTALL_DATADIR}/phasec)
  install(DIRECTORY docs/ DESTINATION ${CMAKE_INSTALL_DOCDIR})
endif()

install(TARGETS ${targets} EXPORT phasec
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES include/phasec/phasec.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/phasec)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})

install(EXPORT phasec NAMESPACE phasec:: FILE phasecTargets.cmake DESTINATION ${package})
write_basic_package_version_file(${staged}/phasecConfigVersion.cmake
  COMPATIBILITY SameMinorVersion)
install(FILES tools/package/phasecConfig.cmake ${staged}/phasecConfigVersion.cmake DESTINATION ${package})

foreach(folder BIN INCLUDE)
  file(RELATIVE_PATH ${folder}_FROM_LIB
    ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_${folder}DIR})
endforeach()
foreach(library link IN ZIP_LISTS libraries links)
  configure_file(tools/package/phasec.pc.in ${staged}/phasec-${library}.pc @ONLY)
  install(FILES ${staged}/phasec-${library}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_CONTACT "The phasec maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "A compiler and a runtime for neural fields")
set(CPACK_PACKAGE_DESCRIPTION "Trains and renders neural fields, and compiles them for C programs.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
include(CPack)
