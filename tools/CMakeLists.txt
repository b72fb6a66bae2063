add_subdirectory(phasec)
add_subdirectory(phasec-opt)
