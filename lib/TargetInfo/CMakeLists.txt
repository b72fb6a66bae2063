# Devices describe themselves with the table, so it ships inside the runtime.
target_sources(PhasecRuntime PRIVATE TargetInfo.cpp)
