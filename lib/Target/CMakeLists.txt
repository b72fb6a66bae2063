add_library(PhasecTarget STATIC Host.cpp)
target_link_libraries(PhasecTarget PUBLIC PhasecLLVM)
