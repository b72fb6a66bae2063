phasec_unit_test(PaceTest PaceTest.cpp LINK PhasecViewer)
target_include_directories(PaceTest PRIVATE ${PROJECT_SOURCE_DIR}/lib/Viewer)
