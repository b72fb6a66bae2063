// The part of the CUDA driver's interface that the runtime uses, found at run
// time so that building needs no toolkit and running needs no GPU.

#ifndef PHASEC_LIB_RUNTIME_CUDADRIVER_H
#define PHASEC_LIB_RUNTIME_CUDADRIVER_H

#include "phasec/Runtime/Status.h"

#include <cstddef>
#include <cstdint>

namespace phasec::runtime::cuda {

using Context = struct OpaqueContext *;
using Event = struct OpaqueEvent *;
using Executable = struct OpaqueExecutable *;
using Function = struct OpaqueFunction *;
using Graph = struct OpaqueGraph *;
using Linker = struct OpaqueLinker *;
using Module = struct OpaqueModule *;
using Node = struct OpaqueNode *;
using Stream = struct OpaqueStream *;
using Address = uint64_t;

inline Address addressOf(const std::byte *pointer) {
  return reinterpret_cast<Address>(pointer);
}

// The values are those of cuda.h.
enum Outcome : int {
  Success = 0,
  OutOfMemory = 2,
  NoDevice = 100,
  UnsupportedPtxVersion = 222,
  CaptureImplicit = 906
};
enum DeviceAttribute : int {
  MultiprocessorCount = 16,
  KernelTimeout = 17,
  L2Bytes = 38,
  MaxResidentThreads = 39,
  CapabilityMajor = 75,
  CapabilityMinor = 76,
  MultiprocessorSharedBytes = 81,
  PageableMemoryAccess = 88,
  MaxSharedBytes = 97
};
enum FunctionAttribute : int {
  LocalBytes = 3,
  Registers = 4,
  MaxDynamicSharedBytes = 8
};
enum JitOption : int { ErrorLog = 5, ErrorLogBytes = 6, LineInfo = 13 };
enum PointerAttribute : int { MemoryType = 2, DevicePointer = 3 };
inline constexpr int inputPtx = 1, captureNone = 0, captureRelaxed = 2;
inline constexpr unsigned deviceMemory = 2;
inline constexpr unsigned streamNonBlocking = 1, eventDisableTiming = 2;

/// CUDA_KERNEL_NODE_PARAMS_v1
struct KernelNode {
  Function function;
  unsigned grid[3], block[3], sharedBytes;
  void **parameters, **extra;
};

/// CUDA_MEMSET_NODE_PARAMS_v1
struct MemsetNode {
  Address address;
  size_t pitch;
  unsigned value, elementBytes;
  size_t width, height;
};

// Each name is an exported symbol, and so fixes one version of the call.
// clang-format off
#define PHASEC_CUDA_FUNCTIONS(F)                                               \
  F(cuInit, unsigned)                                                          \
  F(cuDriverGetVersion, int *)                                                 \
  F(cuGetErrorString, Outcome, const char **)                                  \
  F(cuDeviceGetCount, int *)                                                   \
  F(cuDeviceGet, int *, int)                                                   \
  F(cuDeviceGetName, char *, int, int)                                         \
  F(cuDeviceGetAttribute, int *, DeviceAttribute, int)                         \
  F(cuDeviceTotalMem_v2, size_t *, int)                                        \
  F(cuDevicePrimaryCtxRetain, Context *, int)                                  \
  F(cuDevicePrimaryCtxRelease_v2, int)                                         \
  F(cuCtxSetCurrent, Context)                                                  \
  F(cuCtxGetCurrent, Context *)                                                \
  F(cuCtxPushCurrent_v2, Context)                                              \
  F(cuCtxPopCurrent_v2, Context *)                                             \
  F(cuCtxGetDevice, int *)                                                     \
  F(cuPointerGetAttributes, unsigned, PointerAttribute *, void **, Address)    \
  F(cuThreadExchangeStreamCaptureMode, int *)                                  \
  F(cuStreamIsCapturing, Stream, int *)                                        \
  F(cuStreamGetCaptureInfo_v2, Stream, int *, uint64_t *, Graph *,             \
    const Node **, size_t *)                                                   \
  F(cuStreamCreate, Stream *, unsigned)                                        \
  F(cuStreamSynchronize, Stream)                                               \
  F(cuStreamWaitEvent, Stream, Event, unsigned)                                \
  F(cuStreamDestroy_v2, Stream)                                                \
  F(cuEventCreate, Event *, unsigned)                                          \
  F(cuEventRecord, Event, Stream)                                              \
  F(cuEventSynchronize, Event)                                                 \
  F(cuEventElapsedTime, float *, Event, Event)                                 \
  F(cuEventDestroy_v2, Event)                                                  \
  F(cuMemGetInfo_v2, size_t *, size_t *)                                       \
  F(cuMemAlloc_v2, Address *, size_t)                                          \
  F(cuMemFree_v2, Address)                                                     \
  F(cuMemcpyHtoDAsync_v2, Address, const void *, size_t, Stream)               \
  F(cuMemcpyDtoHAsync_v2, void *, Address, size_t, Stream)                     \
  F(cuMemcpyDtoDAsync_v2, Address, Address, size_t, Stream)                    \
  F(cuMemsetD8Async, Address, unsigned char, size_t, Stream)                   \
  F(cuMemsetD32Async, Address, unsigned, size_t, Stream)                       \
  F(cuLinkCreate_v2, unsigned, JitOption *, void **, Linker *)                 \
  F(cuLinkAddData_v2, Linker, int, void *, size_t, const char *, unsigned,     \
    JitOption *, void **)                                                      \
  F(cuLinkComplete, Linker, void **, size_t *)                                 \
  F(cuLinkDestroy, Linker)                                                     \
  F(cuModuleLoadDataEx, Module *, const void *, unsigned, JitOption *, void **)\
  F(cuModuleGetFunction, Function *, Module, const char *)                     \
  F(cuModuleUnload, Module)                                                    \
  F(cuFuncGetAttribute, int *, FunctionAttribute, Function)                    \
  F(cuFuncSetAttribute, Function, FunctionAttribute, int)                      \
  F(cuOccupancyMaxActiveBlocksPerMultiprocessor, int *, Function, int, size_t) \
  F(cuLaunchKernel, Function, unsigned, unsigned, unsigned, unsigned,          \
    unsigned, unsigned, unsigned, Stream, void **, void **)                    \
  F(cuGraphCreate, Graph *, unsigned)                                          \
  F(cuGraphAddKernelNode, Node *, Graph, const Node *, size_t,                 \
    const KernelNode *)                                                        \
  F(cuGraphAddMemsetNode, Node *, Graph, const Node *, size_t,                 \
    const MemsetNode *, Context)                                               \
  F(cuGraphInstantiateWithFlags, Executable *, Graph, unsigned long long)      \
  F(cuGraphLaunch, Executable, Stream)                                         \
  F(cuGraphExecDestroy, Executable)                                            \
  F(cuGraphDestroy, Graph)
// clang-format on

struct Driver {
  static Result<Driver> load(const std::string &library);

  /// A failure reads "CUDA failed to `action`: the driver's reason".
  Status check(Outcome outcome, std::string_view action) const;

#define PHASEC_DECLARE(name, ...) Outcome (*name)(__VA_ARGS__) = nullptr;
  PHASEC_CUDA_FUNCTIONS(PHASEC_DECLARE)
#undef PHASEC_DECLARE
};

/// One GPU's context, and the stream that all of its work goes through.
struct Session : Driver {
  explicit Session(const Driver &driver) : Driver(driver) {}
  Session(const Session &) = delete;
  ~Session();

  int device = 0;
  int multiprocessors = 0;
  int maxSharedBytes = 0;
  /// Whether kernels can use memory from `malloc`.
  int reachesHost = 0;
  Context context = nullptr;
  Stream stream = nullptr;
  /// Between `enter` and `leave`, the mode that the thread had.
  int captureMode = 0;
  /// What is the session's own, and not the caller's.
  bool retainsContext = false;
  Stream ownStream = nullptr, sideStream = nullptr;
};

} // namespace phasec::runtime::cuda

#endif // PHASEC_LIB_RUNTIME_CUDADRIVER_H
