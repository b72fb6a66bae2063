// Opening a GPU, and its memory, stream and events.

#include "phasec/Runtime/CudaDevice.h"

#include "CudaDriver.h"

namespace phasec::runtime {

using namespace cuda;

namespace {

/// The first with the tensor-core instructions that kernels use.
constexpr int oldestSm = 80;

/// A kernel's fault surfaces at whichever call next waits for the stream.
constexpr std::string_view runKernels = "run the queued kernels";

Result<Device::Info> inspect(Session &gpu) {
  auto check = [&](Outcome outcome) {
    return gpu.check(outcome, "inspect the GPU");
  };
  auto query = [&](int &value, DeviceAttribute attribute) {
    return check(gpu.cuDeviceGetAttribute(&value, attribute, gpu.device));
  };
  char name[256] = {};
  int major = 0, minor = 0, version = 0;
  size_t bytes = 0;
  PHASEC_TRY(check(gpu.cuDeviceGet(&gpu.device, 0)));
  PHASEC_TRY(check(gpu.cuDeviceGetName(name, sizeof(name) - 1, gpu.device)));
  PHASEC_TRY(check(gpu.cuDeviceTotalMem_v2(&bytes, gpu.device)));
  PHASEC_TRY(check(gpu.cuDriverGetVersion(&version)));
  PHASEC_TRY(query(major, CapabilityMajor));
  PHASEC_TRY(query(minor, CapabilityMinor));
  PHASEC_TRY(query(gpu.multiprocessors, MultiprocessorCount));
  PHASEC_TRY(query(gpu.maxSharedBytes, MaxSharedBytes));

  int sm = major * 10 + minor;
  if (sm < oldestSm)
    return error("the GPU, ", name, ", is sm_", sm, "; sm_", oldestSm,
                 " (Ampere) or later is needed");
  return Device::Info{Device::Kind::Cuda, "cuda",
                      name + (" (sm_" + std::to_string(sm)) + ", " +
                          formatBytes(bytes) + ")",
                      sm, version};
}

} // namespace

Result<std::unique_ptr<CudaDevice>>
CudaDevice::open(const std::string &library) {
  Result<Driver> driver = Driver::load(library);
  PHASEC_TRY(driver.status());
  auto session = std::make_unique<Session>(*driver);
  Session &gpu = *session;

  int count = 0;
  if (Outcome outcome = gpu.cuInit(0); outcome != NoDevice) {
    PHASEC_TRY(gpu.check(outcome, "start"));
    PHASEC_TRY(gpu.check(gpu.cuDeviceGetCount(&count), "count the GPUs"));
  }
  if (count == 0)
    return error("the NVIDIA driver finds no GPU");
  Result<Info> info = inspect(gpu);
  PHASEC_TRY(info.status());

  PHASEC_TRY(gpu.check(gpu.cuDevicePrimaryCtxRetain(&gpu.context, gpu.device),
                       "open the GPU"));
  PHASEC_TRY(gpu.check(gpu.cuCtxSetCurrent(gpu.context), "open the GPU"));
  PHASEC_TRY(gpu.check(gpu.cuStreamCreate(&gpu.stream, streamNonBlocking),
                       "create a stream"));
  return std::make_unique<CudaDevice>(std::move(*info), std::move(session));
}

CudaDevice::CudaDevice(Info info, std::unique_ptr<Session> session)
    : Device(std::move(info)), session(std::move(session)) {}

CudaDevice::~CudaDevice() { trim(); }

Result<std::byte *> CudaDevice::acquire(uint64_t bytes) {
  Address address = 0;
  Outcome outcome = session->cuMemAlloc_v2(&address, bytes);
  if (outcome == OutOfMemory)
    return nullptr;
  PHASEC_TRY(session->check(outcome, "allocate memory"));
  auto *pointer = reinterpret_cast<std::byte *>(address);
  if (Status cleared = clear({pointer, bytes}); !cleared.ok()) {
    release(pointer, bytes);
    return cleared;
  }
  return pointer;
}

void CudaDevice::release(std::byte *address, uint64_t bytes) {
  session->cuStreamSynchronize(session->stream);
  session->cuMemFree_v2(addressOf(address));
}

uint64_t CudaDevice::freeBytes() {
  size_t free = 0, total = 0;
  // If the context is broken, let the allocation go ahead and say why.
  return session->cuMemGetInfo_v2(&free, &total) == Success ? free : INT64_MAX;
}

Status CudaDevice::upload(Region to, const void *from) {
  if (to.bytes == 0)
    return {};
  // The driver has staged pageable memory by the time that this returns.
  return session->check(session->cuMemcpyHtoDAsync_v2(addressOf(to.address),
                                                      from, to.bytes,
                                                      session->stream),
                        "copy to the GPU");
}

Status CudaDevice::download(void *to, Region from) {
  PHASEC_TRY(synchronize());
  if (from.bytes == 0)
    return {};
  PHASEC_TRY(
      session->check(session->cuMemcpyDtoHAsync_v2(to, addressOf(from.address),
                                                   from.bytes, session->stream),
                     "copy from the GPU"));
  return synchronize();
}

Status CudaDevice::clear(Region region) {
  if (region.bytes == 0)
    return {};
  return session->check(session->cuMemsetD8Async(addressOf(region.address), 0,
                                                 region.bytes, session->stream),
                        "clear memory");
}

Status CudaDevice::store(std::byte *address, uint32_t word) {
  return session->check(
      session->cuMemsetD32Async(addressOf(address), word, 1, session->stream),
      "set a value");
}

Status CudaDevice::synchronize() {
  return session->check(session->cuStreamSynchronize(session->stream),
                        runKernels);
}

Result<CudaDevice::Mark> CudaDevice::mark(unsigned flags) {
  Event event = nullptr;
  PHASEC_TRY(session->check(session->cuEventCreate(&event, flags), runKernels));
  Mark owned(event, session->cuEventDestroy_v2);
  PHASEC_TRY(session->check(session->cuEventRecord(event, session->stream),
                            runKernels));
  return owned;
}

Status CudaDevice::throttle(unsigned depth) {
  Result<Mark> latest = mark(eventDisableTiming);
  PHASEC_TRY(latest.status());
  marks.push_back(*latest);
  for (; marks.size() > depth; marks.pop_front())
    PHASEC_TRY(session->check(session->cuEventSynchronize(marks.front().get()),
                              runKernels));
  return {};
}

Result<double> CudaDevice::time(const std::function<Status()> &work) {
  Result<Mark> start = mark(0);
  PHASEC_TRY(start.status());
  PHASEC_TRY(work());
  Result<Mark> end = mark(0);
  PHASEC_TRY(end.status());
  PHASEC_TRY(synchronize());
  float milliseconds = 0;
  PHASEC_TRY(session->check(
      session->cuEventElapsedTime(&milliseconds, start->get(), end->get()),
      "read a time"));
  return milliseconds;
}

} // namespace phasec::runtime
