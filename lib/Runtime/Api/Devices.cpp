// The C interface's errors, devices and memory.

#include "Handles.h"
#include "phasec/Runtime/CudaDevice.h"
#include "phasec/Runtime/Object.h"

#include <algorithm>
#include <cstdio>

using namespace phasec::api;
using namespace phasec::runtime;

/// Not a string, so that reporting a lack of memory needs none.
static thread_local char lastError[4096];

phasec_status phasec::api::fail(phasec_status status, const char *function,
                                const char *message) noexcept {
  std::snprintf(lastError, sizeof(lastError), "%s: %s", function, message);
  return status;
}

std::unique_ptr<phasec_device>
phasec::api::makeDevice(std::unique_ptr<Device> device) {
  auto close = [](Shared *shared) {
    if (!shared->isForked())
      delete shared;
  };
  return std::make_unique<phasec_device>(
      phasec_device{{new Shared{std::move(device)}, close}});
}

/// The GPU, if it can run one of the object's variants. Without CPU code it is
/// chosen all the same, since its error is then the one to tell.
static Result<std::unique_ptr<CudaDevice>>
openGpuFor(const std::vector<Variant> &variants) {
  bool onlyGpu = std::ranges::all_of(variants, &Variant::sm);
  // Starting the driver takes long, so it is left alone if it is of no use.
  if (!onlyGpu && std::ranges::none_of(variants, &Variant::sm))
    return error("the object has no code for a GPU");
  auto gpu = CudaDevice::attach(nullptr, nullptr);
  if (!gpu.ok() || onlyGpu)
    return gpu;
  std::string reasons;
  for (const Variant &variant : variants) {
    Status suits = checkSuits(variant, **gpu);
    if (suits.ok())
      return gpu;
    if (variant.sm)
      reasons += "\n  " + variant.target + ": " + suits.message();
  }
  const Device::Info &info = (*gpu)->info();
  return error("the object has no code that runs on ", info.description,
               ", whose --target is ", info.target.name(), reasons);
}

using Opened = Result<std::unique_ptr<phasec_device>>;

static Region regionAt(const void *memory, size_t bytes) {
  return {static_cast<std::byte *>(const_cast<void *>(memory)), bytes};
}

/// Memory that is not from `phasec_alloc` has no size that is known here.
static Status checkMemory(const Shared &shared, Region region) {
  auto after = shared.allocations.upper_bound(region.address);
  if (after != shared.allocations.begin()) {
    Region block = std::prev(after)->second.region();
    uint64_t offset = reinterpret_cast<uintptr_t>(region.address) -
                      reinterpret_cast<uintptr_t>(block.address);
    if (offset < block.bytes && region.bytes > block.bytes - offset)
      return error(region.bytes, " bytes do not fit in the ",
                   block.bytes - offset, " that were allocated");
  }
  return {};
}

// NOLINTBEGIN(readability-identifier-naming): these are C's names.

const char *phasec_error() { return lastError; }

const char *phasec_version() { return PHASEC_VERSION; }

phasec_status phasec_device_open_cpu(unsigned threads, phasec_device **device) {
  return guardOpening(__func__, {{"device", device}}, device, [&]() -> Opened {
    return makeDevice(std::make_unique<CpuDevice>(threads));
  });
}

phasec_status phasec_device_open_cuda(void *context, void *stream,
                                      phasec_device **device) {
  return guardOpening(__func__, {{"device", device}}, device, [&]() -> Opened {
    auto gpu = CudaDevice::attach(context, stream);
    PHASEC_TRY(gpu.status());
    return makeDevice(std::move(*gpu));
  });
}

phasec_status phasec_device_open_best(const phasec_object *object,
                                      phasec_device **device) {
  return guardOpening(__func__, {{"device", device}}, device, [&]() -> Opened {
    Result<Bundle> bundle = object ? readBundle(*object) : Bundle();
    PHASEC_TRY(bundle.status());
    auto gpu = openGpuFor(bundle->variants);
    if (gpu.ok())
      return makeDevice(std::move(*gpu));
    if (object && std::ranges::all_of(bundle->variants, &Variant::sm))
      return gpu.status();
    CudaDevice::explainCpu(gpu.message());
    return makeDevice(std::make_unique<CpuDevice>());
  });
}

void phasec_device_close(phasec_device *device) { delete device; }

const char *phasec_device_name(const phasec_device *device) {
  return device ? device->shared->device->info().description.c_str() : "";
}

int phasec_device_is_gpu(const phasec_device *device) {
  return device && device->shared->device->info().kind == Device::Kind::Cuda;
}

phasec_status phasec_device_set_stream(phasec_device *device, void *stream) {
  return guard(__func__, {{"device", device}}, [&]() -> Outcome {
    if (!phasec_device_is_gpu(device))
      return misuse(error("a CPU has no streams"));
    PHASEC_TRY(device->shared->checkProcess());
    std::lock_guard lock(device->shared->mutex);
    static_cast<CudaDevice &>(*device->shared->device).setStream(stream);
    return {};
  });
}

phasec_status phasec_device_wait(phasec_device *device) {
  return guard(__func__, {{"device", device}}, [&]() -> Outcome {
    Turn turn(*device->shared);
    PHASEC_TRY(turn.outsideCapture());
    return turn.device.synchronize();
  });
}

phasec_status phasec_alloc(phasec_device *device, size_t bytes, void **memory) {
  if (memory)
    *memory = nullptr;
  return guard(
      __func__, {{"device", device}, {"memory", memory}}, [&]() -> Outcome {
        Turn turn(*device->shared);
        PHASEC_TRY(turn.outsideCapture());
        Result<Memory> block = turn.device.allocate(bytes);
        PHASEC_TRY(block.status());
        void *address = block->region().address;
        device->shared->allocations.emplace(address, std::move(*block));
        *memory = address;
        return {};
      });
}

phasec_status phasec_free(phasec_device *device, void *memory) {
  return guard(__func__, {{"device", device}}, [&]() -> Outcome {
    if (!memory)
      return {};
    Turn turn(*device->shared);
    PHASEC_TRY(turn.outsideCapture());
    if (!device->shared->allocations.erase(memory))
      return misuse(error("the memory is not from this device's phasec_alloc"));
    return {};
  });
}

phasec_status phasec_upload(phasec_device *device, void *memory,
                            const void *host, size_t bytes) {
  return guard(__func__,
               {{"device", device}, {"memory", memory}, {"host", host}},
               [&]() -> Outcome {
                 Turn turn(*device->shared);
                 PHASEC_TRY(turn.outsideCapture());
                 Region to = regionAt(memory, bytes);
                 if (Status fits = checkMemory(*device->shared, to); !fits.ok())
                   return misuse(fits);
                 return turn.device.upload(to, host);
               });
}

phasec_status phasec_download(phasec_device *device, void *host,
                              const void *memory, size_t bytes) {
  return guard(
      __func__, {{"device", device}, {"host", host}, {"memory", memory}},
      [&]() -> Outcome {
        Turn turn(*device->shared);
        PHASEC_TRY(turn.outsideCapture());
        Region from = regionAt(memory, bytes);
        if (Status fits = checkMemory(*device->shared, from); !fits.ok())
          return misuse(fits);
        return turn.device.download(host, from);
      });
}

// NOLINTEND(readability-identifier-naming)
