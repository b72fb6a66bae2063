phasec_unit_test(JitTest CacheTest.cpp JitTest.cpp LINK PhasecPipeline)
target_compile_options(JitTest PRIVATE -O0)
# Its `compile` comes first. The linker may take the real one's object too, for a template in it.
target_link_options(JitTest PRIVATE LINKER:--allow-multiple-definition)

phasec_unit_test(ReproducerTest ReproducerTest.cpp LINK PhasecPipeline MLIRParser MLIR)
