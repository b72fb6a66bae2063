// A stand-in for the CUDA driver, with four multiprocessors. Its memory is the
// host's, and every kernel adds one to the word at its first argument.

#include "MockCuda.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <functional>

MockCuda &mockCuda() {
  static MockCuda state;
  return state;
}

int &mockContexts() {
  static thread_local int depth = 0;
  return depth;
}

int &mockCaptureMode() {
  static thread_local int mode = 0;
  return mode;
}

namespace {

constexpr int invalidValue = 1;

void needContext() { mockCuda().misuses += mockContexts() == 0; }

void forbidCapture() {
  needContext();
  mockCuda().misuses +=
      mockCuda().capturing ||
      (mockCuda().capturingElsewhere && mockCaptureMode() == 0);
}

template <typename Work>
int queue(const void *stream, Work work) {
  needContext();
  mockCuda().misuses += !stream && mockCuda().capturingElsewhere;
  if (mockCuda().capturing)
    mockCuda().captured.emplace_back(work);
  else
    work();
  return 0;
}

struct Object {
  Object() { ++mockCuda().live; }
  ~Object() { --mockCuda().live; }

  std::string text;
  char *errorLog = nullptr;
  unsigned sharedLimit = 48 << 10;
  std::vector<std::function<void()>> nodes;
};

struct KernelNode {
  Object *function;
  unsigned gridX, gridY, gridZ, blockX, blockY, blockZ, shared;
  void **parameters, **extra;
};

struct MemsetNode {
  char *address;
  size_t pitch;
  unsigned value, elementSize;
  size_t width, height;
};

template <typename T, typename U>
int give(T *out, U value) {
  *out = value;
  return 0;
}

int destroy(Object *object) {
  delete object;
  return 0;
}

auto kernel(const KernelNode &node, const std::string &after) {
  return [node, after, word = *static_cast<uint32_t **>(node.parameters[0])] {
    ++*word;
    if (mockCuda().quiet)
      return;
    mockCuda().log.push_back(node.function->text + " " +
                             std::to_string(node.gridX) + "x" +
                             std::to_string(node.blockX) + after);
  };
}

std::string describe(const size_t *dependencies, size_t count) {
  std::string text = count ? " after" : "";
  for (size_t i = 0; i < count; ++i)
    text += " " + std::to_string(dependencies[i]);
  return text;
}

} // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are the driver's.
extern "C" {

int cuInit(unsigned) { return mockCuda().gpus ? 0 : 100; }
int cuDriverGetVersion(int *out) { return give(out, 12040); }
int cuGetErrorString(int, const char **out) { return give(out, "mock error"); }
int cuDeviceGetCount(int *out) { return give(out, mockCuda().gpus); }
int cuDeviceGet(int *out, int) { return give(out, 0); }
int cuDeviceGetName(char *out, int size, int) {
  return !std::strncpy(out, "Mock", size);
}
int cuDeviceGetAttribute(int *out, int attribute, int) {
  switch (attribute) {
  case 16:
    return give(out, 4);
  case 17:
    return give(out, mockCuda().hasWatchdog);
  case 38:
    return give(out, 8 << 20);
  case 39:
    return give(out, 1536);
  case 75:
    return give(out, mockCuda().sm / 10);
  case 76:
    return give(out, mockCuda().sm % 10);
  case 81:
    return give(out, 101 << 10);
  case 88:
    return give(out, mockCuda().reachesHost);
  case 97:
    return give(out, 100 << 10);
  default:
    return invalidValue;
  }
}
int cuDeviceTotalMem_v2(size_t *out, int) { return give(out, 2U << 30); }
int cuDevicePrimaryCtxRetain(void **out, int) {
  ++mockCuda().live;
  return give(out, &mockCuda());
}
int cuDevicePrimaryCtxRelease_v2(int) {
  --mockCuda().live;
  return 0;
}
int cuCtxSetCurrent(void *context) {
  mockContexts() = std::max(mockContexts(), 1);
  return context != &mockCuda();
}
int cuCtxGetCurrent(void **out) {
  return give(out, mockContexts() ? &mockCuda() : nullptr);
}
int cuCtxPushCurrent_v2(void *context) {
  if (context != &mockCuda())
    return 201;
  ++mockContexts();
  return 0;
}
int cuCtxPopCurrent_v2(void **out) {
  needContext();
  --mockContexts();
  return give(out, &mockCuda());
}
int cuCtxGetDevice(int *out) {
  needContext();
  return give(out, 0);
}
int cuPointerGetAttributes(unsigned count, int *attributes, void **out,
                           const char *address) {
  bool own = false;
  for (auto [start, bytes] : mockCuda().allocations)
    own |= uintptr_t(address) - uintptr_t(start) < bytes;
  for (unsigned i = 0; i < count; ++i) {
    if (attributes[i] == 2)
      give(static_cast<unsigned *>(out[i]),
           own || address == mockCuda().foreign ? 2 : 0);
    if (attributes[i] == 3)
      give(static_cast<uint64_t *>(out[i]), own ? uint64_t(address) : 0);
  }
  return 0;
}
int cuStreamIsCapturing(Object *stream, int *out) {
  if (!stream && mockCuda().capturingElsewhere)
    return 906;
  return give(out, mockCuda().capturing);
}
int cuStreamGetCaptureInfo_v2(Object *stream, int *status, uint64_t *id) {
  *id = 1;
  return cuStreamIsCapturing(stream, status);
}
int cuThreadExchangeStreamCaptureMode(int *mode) {
  std::swap(*mode, mockCaptureMode());
  return 0;
}

int cuStreamCreate(Object **out, unsigned) { return give(out, new Object); }
int cuStreamSynchronize(Object *) {
  forbidCapture();
  ++mockCuda().streamWaits;
  return mockCuda().fault;
}
int cuStreamWaitEvent(Object *, Object *, unsigned) { return 0; }
int cuStreamDestroy_v2(Object *stream) { return destroy(stream); }
int cuEventCreate(Object **out, unsigned) { return give(out, new Object); }
int cuEventRecord(Object *, Object *) { return 0; }
int cuEventSynchronize(Object *) {
  ++mockCuda().eventWaits;
  return mockCuda().fault;
}
int cuEventElapsedTime(float *out, Object *, Object *) {
  return mockCuda().milliseconds < 0 ? 600 : give(out, mockCuda().milliseconds);
}
int cuEventDestroy_v2(Object *event) { return destroy(event); }

int cuMemGetInfo_v2(size_t *free, size_t *) {
  return give(free, mockCuda().freeBytes);
}
int cuMemAlloc_v2(char **out, size_t bytes) {
  forbidCapture();
  if (bytes > mockCuda().freeBytes)
    return 2;
  ++mockCuda().live;
  *out = new char[bytes];
  std::fill_n(*out, bytes, 0x55);
  mockCuda().allocations[*out] = bytes;
  return 0;
}
int cuMemFree_v2(char *address) {
  --mockCuda().live;
  forbidCapture();
  mockCuda().allocations.erase(address);
  delete[] address;
  return 0;
}
int cuMemcpyHtoDAsync_v2(void *to, const void *from, size_t bytes, Object *) {
  forbidCapture();
  return !std::memcpy(to, from, bytes);
}
int cuMemcpyDtoDAsync_v2(void *to, const void *from, size_t bytes, Object *) {
  return !std::memcpy(to, from, bytes);
}
int cuMemcpyDtoHAsync_v2(void *to, const void *from, size_t bytes, Object *) {
  return !std::memcpy(to, from, bytes);
}
int cuMemsetD8Async(char *to, unsigned char value, size_t count,
                    Object *stream) {
  return queue(stream, [=] { std::fill_n(to, count, value); });
}
int cuMemsetD32Async(unsigned *to, unsigned value, size_t count,
                     Object *stream) {
  return queue(stream, [=] { std::fill_n(to, count, value); });
}

int cuLinkCreate_v2(unsigned count, int *options, void **values, Object **out) {
  *out = new Object;
  for (unsigned i = 0; i < count; ++i)
    if (options[i] == 5)
      (*out)->errorLog = static_cast<char *>(values[i]);
  return 0;
}
int cuLinkAddData_v2(Object *linker, int type, char *ptx, size_t bytes,
                     const char *, unsigned, int *, void **) {
  if (type != 1 || ptx[bytes - 1] != 0)
    return invalidValue;
  linker->text = ptx;
  if (linker->text.find(".entry") != std::string::npos)
    return 0;
  std::ranges::copy("line 1: syntax error", linker->errorLog);
  return 218;
}
int cuLinkComplete(Object *linker, void **cubin, size_t *bytes) {
  *cubin = linker->text.data();
  return give(bytes, linker->text.size());
}
int cuLinkDestroy(Object *linker) { return destroy(linker); }

int cuModuleLoadDataEx(Object **out, const char *image, unsigned, int *,
                       void **) {
  forbidCapture();
  if (std::strstr(image, ".version 99"))
    return 222;
  *out = new Object;
  return give(&(*out)->text, image);
}
int cuModuleGetFunction(Object **out, Object *module, const char *name) {
  if (module->text.find(std::string(".entry ") + name) == std::string::npos)
    return 500;
  module->text = name;
  return give(out, module);
}
int cuModuleUnload(Object *module) {
  forbidCapture();
  return destroy(module);
}
int cuFuncGetAttribute(int *out, int attribute, Object *) {
  return give(out, attribute == 4 ? 40 : 16);
}
int cuFuncSetAttribute(Object *function, int attribute, int value) {
  return attribute == 8 ? give(&function->sharedLimit, value) : invalidValue;
}
int cuOccupancyMaxActiveBlocksPerMultiprocessor(int *out, Object *function, int,
                                                size_t shared) {
  return give(out,
              shared > function->sharedLimit ? 0 : mockCuda().residentBlocks);
}
int cuLaunchKernel(Object *function, unsigned x, unsigned y, unsigned z,
                   unsigned threadsX, unsigned threadsY, unsigned threadsZ,
                   unsigned shared, Object *stream, void **parameters,
                   void **extra) {
  mockCuda().stream = stream;
  if (mockCuda().hasWatchdog)
    mockCuda().parts.emplace_back(*static_cast<unsigned *>(parameters[1]),
                                  *static_cast<unsigned *>(parameters[2]));
  return queue(stream, kernel({function, x, y, z, threadsX, threadsY, threadsZ,
                               shared, parameters, extra},
                              ""));
}

// A node's handle is its position.
int cuGraphCreate(Object **out, unsigned) { return give(out, new Object); }
int cuGraphAddKernelNode(size_t *out, Object *graph, const size_t *earlier,
                         size_t count, const KernelNode *node) {
  graph->nodes.emplace_back(kernel(*node, describe(earlier, count)));
  return give(out, graph->nodes.size() - 1);
}
int cuGraphAddMemsetNode(size_t *out, Object *graph, const size_t *earlier,
                         size_t count, const MemsetNode *node, void *context) {
  if (context != &mockCuda() || node->width == 0 || node->height != 1)
    return invalidValue;
  graph->nodes.emplace_back([node = *node, after = describe(earlier, count)] {
    std::memset(node.address, node.value, node.width * node.elementSize);
    mockCuda().log.push_back("clear" + after);
  });
  return give(out, graph->nodes.size() - 1);
}
int cuGraphInstantiateWithFlags(Object **out, Object *graph,
                                unsigned long long) {
  forbidCapture();
  ++mockCuda().graphsBuilt;
  *out = new Object;
  return give(&(*out)->nodes, graph->nodes);
}
int cuGraphLaunch(Object *executable, Object *) {
  forbidCapture();
  ++mockCuda().graphLaunches;
  for (const auto &node : executable->nodes)
    node();
  return 0;
}
int cuGraphExecDestroy(Object *executable) {
  forbidCapture();
  return destroy(executable);
}
int cuGraphDestroy(Object *graph) { return destroy(graph); }
}
// NOLINTEND(readability-identifier-naming)
