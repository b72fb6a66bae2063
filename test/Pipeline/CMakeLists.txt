phasec_unit_test(CacheTest CacheTest.cpp LINK PhasecPipeline)
target_compile_options(CacheTest PRIVATE -O0)
