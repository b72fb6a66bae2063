add_executable(phasec-opt Main.cpp)
phasec_use_mlir(phasec-opt)
target_link_libraries(phasec-opt PRIVATE MLIROptLib PhasecPipeline)
