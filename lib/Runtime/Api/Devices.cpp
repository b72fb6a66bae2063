// The C interface's errors, devices and memory.

#include "Handles.h"
#include "phasec/Runtime/CudaDevice.h"
#include "phasec/Runtime/Object.h"
#include "phasec/Runtime/VulkanDevice.h"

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

static bool lacksCpu(const std::vector<Variant> &variants) {
  return std::ranges::all_of(variants, &Variant::isGpu);
}

static bool hasCodeFor(const std::vector<Variant> &variants,
                       Device::Kind kind) {
  return variants.empty() || std::ranges::count(variants, kind, &Variant::kind);
}

/// Whether a GPU can run one of the object's variants. If the object has
/// nothing else, loading it is left to tell what is wrong.
static Status checkRunsOne(const std::vector<Variant> &variants,
                           const Device &gpu) {
  const Device::Info &info = gpu.info();
  std::string reasons;
  for (const Variant &variant : variants) {
    Status suits = checkSuits(variant, gpu);
    if (suits.ok())
      return {};
    if (variant.kind() == info.kind)
      reasons += "\n  " + variant.target + ": " + suits.message();
  }
  if (std::ranges::count(variants, info.kind, &Variant::kind) ==
      std::ssize(variants))
    return {};
  return error("the object has no code that runs on ", info.description,
               ", whose --target is ", info.target.name(), reasons);
}

/// Starting a driver takes long, so it is left alone if it is of no use.
static Result<std::unique_ptr<Device>>
openBestFor(const std::vector<Variant> &variants) {
  bool hasCuda = hasCodeFor(variants, Device::Kind::Cuda);
  bool needsGpu = !variants.empty() && lacksCpu(variants);
  // CUDA's driver may have been told to hide a GPU, which Vulkan would show.
  if (hasCodeFor(variants, Device::Kind::Vulkan) &&
      !(hasCuda && CudaDevice::isInstalled())) {
    auto gpu = needsGpu ? VulkanDevice::open() : VulkanDevice::openGpu();
    Status status =
        gpu.ok() && *gpu ? checkRunsOne(variants, **gpu) : gpu.status();
    if (status.ok() && *gpu)
      return std::move(*gpu);
    if (needsGpu)
      return status;
    if (!status.ok())
      VulkanDevice::explainCpu(status.message());
    return std::make_unique<CpuDevice>();
  }

  auto gpu = hasCuda ? CudaDevice::attach(nullptr, nullptr)
                     : error("the object has no code for a GPU");
  Status status = gpu.ok() ? checkRunsOne(variants, **gpu) : gpu.status();
  if (status.ok())
    return std::move(*gpu);
  if (needsGpu)
    return status;
  CudaDevice::explainCpu(status.message());
  return std::make_unique<CpuDevice>();
}

/// Calls `use` during a turn, if the device is Vulkan's.
template <typename Use>
static Outcome onVulkan(phasec_device &device, Use use) {
  Turn turn(*device.shared);
  PHASEC_TRY(turn.canQueue());
  if (turn.device.info().kind != Device::Kind::Vulkan)
    return misuse(error("the device is not Vulkan's"));
  return use(static_cast<VulkanDevice &>(turn.device), turn);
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

phasec_status phasec_device_open_vulkan(const phasec_vulkan *vulkan,
                                        phasec_device **device) {
  auto open = [&]() -> Opened {
    auto gpu = vulkan ? VulkanDevice::attach(*vulkan) : VulkanDevice::open();
    PHASEC_TRY(gpu.status());
    return makeDevice(std::move(*gpu));
  };
  if (!vulkan)
    return guardOpening(__func__, {{"device", device}}, device, open);
  return guardOpening(__func__,
                      {{"device", device},
                       {"vulkan->instance", vulkan->instance},
                       {"vulkan->physical_device", vulkan->physical_device},
                       {"vulkan->device", vulkan->device},
                       {"vulkan->create_info", vulkan->create_info},
                       {"vulkan->queue", vulkan->queue}},
                      device, open);
}

phasec_status phasec_device_open_best(const phasec_object *object,
                                      phasec_device **device) {
  return guardOpening(__func__, {{"device", device}}, device, [&]() -> Opened {
    Result<Bundle> bundle = object ? readBundle(*object) : Bundle();
    PHASEC_TRY(bundle.status());
    Result<std::unique_ptr<Device>> best = openBestFor(bundle->variants);
    PHASEC_TRY(best.status());
    return makeDevice(std::move(*best));
  });
}

void phasec_device_close(phasec_device *device) { delete device; }

const char *phasec_device_name(const phasec_device *device) {
  return device ? device->shared->device->info().description.c_str() : "";
}

int phasec_device_is_gpu(const phasec_device *device) {
  return device && device->shared->device->info().target.isGpu();
}

phasec_status phasec_device_set_stream(phasec_device *device, void *stream) {
  return guard(__func__, {{"device", device}}, [&]() -> Outcome {
    if (!phasec_device_is_gpu(device))
      return misuse(error("a CPU has no streams"));
    if (device->shared->device->info().kind == Device::Kind::Vulkan)
      return misuse(error("Vulkan has command buffers, and no streams"));
    PHASEC_TRY(device->shared->checkProcess());
    std::lock_guard lock(device->shared->mutex);
    static_cast<CudaDevice &>(*device->shared->device).setStream(stream);
    return {};
  });
}

phasec_status phasec_device_set_command_buffer(phasec_device *device,
                                               void *commands) {
  return guard(__func__, {{"device", device}}, [&] {
    return onVulkan(*device, [&](VulkanDevice &gpu, Turn &) -> Outcome {
      return gpu.setCommandBuffer(commands);
    });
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

phasec_status phasec_lend_buffer(phasec_device *device, void *buffer,
                                 size_t bytes, void **memory) {
  if (memory)
    *memory = nullptr;
  auto lend = [&](VulkanDevice &gpu, Turn &) -> Outcome {
    Result<std::byte *> address = gpu.borrow(buffer, bytes);
    if (!address.ok())
      return misuse(address.status());
    *memory = *address;
    return {};
  };
  return guard(__func__,
               {{"device", device}, {"buffer", buffer}, {"memory", memory}},
               [&] { return onVulkan(*device, lend); });
}

phasec_status phasec_take_back_buffer(phasec_device *device, void *memory) {
  return guard(__func__, {{"device", device}, {"memory", memory}}, [&] {
    return onVulkan(*device, [&](VulkanDevice &gpu, Turn &turn) -> Outcome {
      PHASEC_TRY(turn.outsideCapture());
      return misuse(gpu.giveBack(memory));
    });
  });
}

// NOLINTEND(readability-identifier-naming)
