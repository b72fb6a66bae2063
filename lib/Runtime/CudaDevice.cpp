// Opening a GPU, and its memory, stream and events.

#include "phasec/Runtime/CudaDevice.h"

#include "CudaDriver.h"
#include "Platform/SharedLibrary.h"

#include <cstdio>

namespace phasec::runtime {

using namespace cuda;

namespace {

/// A kernel's fault surfaces at whichever call next waits for the stream.
constexpr std::string_view runKernels = "run the queued kernels";
constexpr std::string_view openGpu = "open the GPU";
constexpr std::string_view useContext = "use the context";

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
  PHASEC_TRY(check(gpu.cuDeviceGetName(name, sizeof(name) - 1, gpu.device)));
  PHASEC_TRY(check(gpu.cuDeviceTotalMem_v2(&bytes, gpu.device)));
  PHASEC_TRY(check(gpu.cuDriverGetVersion(&version)));
  PHASEC_TRY(query(major, CapabilityMajor));
  PHASEC_TRY(query(minor, CapabilityMinor));
  PHASEC_TRY(query(gpu.multiprocessors, MultiprocessorCount));
  PHASEC_TRY(query(gpu.maxSharedBytes, MaxSharedBytes));
  PHASEC_TRY(query(gpu.reachesHost, PageableMemoryAccess));

  int shared = 0, threads = 0, l2 = 0, timeout = 0;
  PHASEC_TRY(query(shared, MultiprocessorSharedBytes));
  PHASEC_TRY(query(threads, MaxResidentThreads));
  PHASEC_TRY(query(l2, L2Bytes));
  PHASEC_TRY(query(timeout, KernelTimeout));

  int capability = major * 10 + minor;
  if (int oldest = TargetInfo::oldestComputeCapability(); capability < oldest)
    return error("the GPU, ", name, ", is sm_", capability, "; sm_", oldest,
                 " (Turing) or later is needed");
  TargetInfo target = TargetInfo::nvidia(capability);
  target.hasWatchdog = timeout != 0;
  target.sharedPerBlock = gpu.maxSharedBytes;
  target.sharedPerMultiprocessor = shared;
  target.mostWarps = threads / target.subgroupWidth;
  target.l2Bytes = l2;
  target.multiprocessors = gpu.multiprocessors;
  return Device::Info{Device::Kind::Cuda, "cuda",
                      name + (" (" + target.name()) + ", " +
                          formatBytes(bytes) + ")",
                      target, version};
}

/// A session for a GPU, as yet without a context.
Result<std::unique_ptr<Session>> start(const std::string &library,
                                       int ordinal = 0) {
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
  if (ordinal < 0 || ordinal >= count)
    return error("there is no GPU ", ordinal, "; the driver finds ", count);
  PHASEC_TRY(gpu.check(gpu.cuDeviceGet(&gpu.device, ordinal), openGpu));
  return session;
}

Status retainPrimaryContext(Session &gpu) {
  PHASEC_TRY(gpu.check(gpu.cuDevicePrimaryCtxRetain(&gpu.context, gpu.device),
                       openGpu));
  gpu.retainsContext = true;
  return {};
}

struct Location {
  /// Zero for the host's ordinary, pageable memory.
  unsigned type = 0;
  /// Where this context's kernels find it; zero if they cannot.
  Address mapped = 0;
};

Location locate(const Session &gpu, const void *address) {
  Location location;
  PointerAttribute attributes[] = {MemoryType, DevicePointer};
  void *answers[] = {&location.type, &location.mapped};
  // The form for one attribute would fail here, and tools report each failure.
  gpu.cuPointerGetAttributes(2, attributes, answers,
                             reinterpret_cast<Address>(address));
  return location;
}

} // namespace

Result<std::unique_ptr<CudaDevice>>
CudaDevice::open(const std::string &library) {
  Result<std::unique_ptr<Session>> session = start(library);
  PHASEC_TRY(session.status());
  Session &gpu = **session;
  Result<Info> info = inspect(gpu);
  PHASEC_TRY(info.status());

  PHASEC_TRY(retainPrimaryContext(gpu));
  PHASEC_TRY(gpu.check(gpu.cuCtxSetCurrent(gpu.context), openGpu));
  PHASEC_TRY(gpu.check(gpu.cuStreamCreate(&gpu.ownStream, streamNonBlocking),
                       "create a stream"));
  gpu.stream = gpu.ownStream;
  return std::make_unique<CudaDevice>(std::move(*info), std::move(*session));
}

Result<std::unique_ptr<CudaDevice>>
CudaDevice::attach(void *context, void *stream, const std::string &library) {
  Result<std::unique_ptr<Session>> session = start(library);
  PHASEC_TRY(session.status());
  Session &gpu = **session;
  gpu.context = static_cast<Context>(context);
  gpu.stream = static_cast<Stream>(stream);
  if (!gpu.context)
    PHASEC_TRY(gpu.check(gpu.cuCtxGetCurrent(&gpu.context), openGpu));
  if (gpu.context) {
    PHASEC_TRY(gpu.check(gpu.cuCtxPushCurrent_v2(gpu.context), useContext));
    Outcome outcome = gpu.cuCtxGetDevice(&gpu.device);
    Context popped = nullptr;
    gpu.cuCtxPopCurrent_v2(&popped);
    PHASEC_TRY(gpu.check(outcome, useContext));
  }
  Result<Info> info = inspect(gpu);
  PHASEC_TRY(info.status());
  if (!gpu.context)
    PHASEC_TRY(retainPrimaryContext(gpu));
  return std::make_unique<CudaDevice>(std::move(*info), std::move(*session));
}

Result<std::unique_ptr<CudaDevice>>
CudaDevice::attachPrimary(int ordinal, const std::string &library) {
  Result<std::unique_ptr<Session>> session = start(library, ordinal);
  PHASEC_TRY(session.status());
  Result<Info> info = inspect(**session);
  PHASEC_TRY(info.status());
  PHASEC_TRY(retainPrimaryContext(**session));
  return std::make_unique<CudaDevice>(std::move(*info), std::move(*session));
}

const char *CudaDevice::systemDriver() { return platform::cudaLibrary; }

bool CudaDevice::isInstalled() {
  return platform::SharedLibrary::isInstalled(systemDriver());
}

void CudaDevice::explainCpu(const std::string &reason,
                            const std::string &library) {
  if (platform::SharedLibrary::isInstalled(library))
    std::fprintf(stderr, "phasec: warning: using the CPU and not the GPU: %s\n",
                 reason.c_str());
}

CudaDevice::CudaDevice(Info info, std::unique_ptr<Session> session)
    : Device(std::move(info)), session(std::move(session)) {}

CudaDevice::~CudaDevice() {
  // A context that is gone has taken its memory with it.
  if (!enter().ok())
    return;
  trim();
  leave();
}

Status CudaDevice::imitate(TargetInfo older) {
  Info changed = info();
  const TargetInfo &card = info().target;
  if (!older.runsOn(card))
    return error("code for ", older.name(), " does not run on ",
                 changed.description);
  if (older.name() == card.name())
    return {};
  older.hasWatchdog |= card.hasWatchdog;
  if (card.sharedPerBlock < older.sharedPerBlock) {
    older.sharedPerBlock = card.sharedPerBlock;
    older.sharedPerMultiprocessor = card.sharedPerMultiprocessor;
  }
  changed.description += " as " + older.name();
  changed.target = older;
  setInfo(std::move(changed));
  return {};
}

void CudaDevice::setStream(void *stream) {
  session->stream = static_cast<Stream>(stream);
}

Status CudaDevice::checkStream() const {
  int status = captureNone;
  if (session->cuStreamIsCapturing(session->stream, &status) == CaptureImplicit)
    return error("the default stream cannot be used while a blocking stream is "
                 "being captured");
  return {};
}

std::optional<uint64_t> CudaDevice::captureId() const {
  int status = captureNone;
  uint64_t id = 0;
  session->cuStreamGetCaptureInfo_v2(session->stream, &status, &id, nullptr,
                                     nullptr, nullptr);
  return status == captureNone ? std::nullopt : std::optional(id);
}

Status CudaDevice::enter() {
  PHASEC_TRY(session->check(session->cuCtxPushCurrent_v2(session->context),
                            useContext));
  // In its default mode, a thread that allocates or waits ends the capture of
  // any other stream in the process.
  session->captureMode = captureRelaxed;
  session->cuThreadExchangeStreamCaptureMode(&session->captureMode);
  return {};
}

void CudaDevice::leave() {
  session->cuThreadExchangeStreamCaptureMode(&session->captureMode);
  Context popped = nullptr;
  session->cuCtxPopCurrent_v2(&popped);
}

bool CudaDevice::isCapturing() {
  int status = captureNone;
  // The default stream is of no use while a blocking stream is being captured.
  return session->cuStreamIsCapturing(session->stream, &status) ==
             CaptureImplicit ||
         status != captureNone;
}

bool CudaDevice::canReach(const void *address) {
  auto [type, mapped] = locate(*session, address);
  return mapped == reinterpret_cast<Address>(address) ||
         (session->reachesHost && type != deviceMemory);
}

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
  PHASEC_TRY(
      session->check(session->cuMemcpyHtoDAsync_v2(addressOf(to.address), from,
                                                   to.bytes, session->stream),
                     "copy to the GPU"));
  // The driver has staged pageable memory by now, but not pinned memory.
  return locate(*session, from).type ? synchronize() : Status();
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

Status CudaDevice::copy(Region to, const std::byte *from) {
  if (to.bytes == 0)
    return {};
  return session->check(session->cuMemcpyDtoDAsync_v2(addressOf(to.address),
                                                      addressOf(from), to.bytes,
                                                      session->stream),
                        "copy on the GPU");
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

Status CudaDevice::overlap(const std::function<Status()> &first,
                           const std::function<Status()> &second) {
  Session &gpu = *session;
  if (!gpu.sideStream)
    PHASEC_TRY(gpu.check(gpu.cuStreamCreate(&gpu.sideStream, streamNonBlocking),
                         "create a stream"));
  auto await = [&](Stream stream, Result<Mark> point) {
    PHASEC_TRY(point.status());
    return gpu.check(gpu.cuStreamWaitEvent(stream, point->get(), 0),
                     runKernels);
  };
  PHASEC_TRY(await(gpu.sideStream, mark(eventDisableTiming)));
  PHASEC_TRY(first());
  Stream main = std::exchange(gpu.stream, gpu.sideStream);
  Status status = second();
  Result<Mark> end = mark(eventDisableTiming);
  gpu.stream = main;
  // Even after a failure, nothing may outlast the caller's stream.
  PHASEC_TRY(await(main, std::move(end)));
  return status;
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

Status CudaDevice::stamp() {
  Result<Mark> latest = mark(0);
  PHASEC_TRY(latest.status());
  stamps.push_back(*latest);
  return {};
}

Result<std::vector<double>> CudaDevice::takeStamps() {
  std::vector<Mark> taken = std::exchange(stamps, {});
  PHASEC_TRY(synchronize());
  std::vector<double> times;
  for (const Mark &each : taken) {
    float milliseconds = 0;
    PHASEC_TRY(session->check(
        session->cuEventElapsedTime(&milliseconds, taken[0].get(), each.get()),
        "read a time"));
    times.push_back(milliseconds);
  }
  return times;
}

} // namespace phasec::runtime
