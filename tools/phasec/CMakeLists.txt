add_executable(phasec Entry.cpp)
target_link_libraries(phasec PRIVATE PhasecCommands)
