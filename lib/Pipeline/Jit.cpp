// From source to an instance on a device, through the kernel cache.

#include "phasec/Pipeline/Jit.h"

#include "phasec/Pipeline/Cache.h"
#include "phasec/Pipeline/Compiler.h"
#include "phasec/Pipeline/Tuned.h"
#include "phasec/Runtime/CpuDevice.h"
#include "phasec/Runtime/CudaDevice.h"
#include "phasec/Runtime/VulkanDevice.h"
#include "phasec/Target/Kernels.h"
#include "phasec/Target/Progress.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/Support/Path.h"

namespace phasec::pipeline {
namespace {

llvm::Expected<CacheEntry> build(const frontend::Request &request,
                                 const runtime::Device &device) {
  target::Progress progress;
  CompileOptions options = optionsFor(device);
  options.progress = &progress;
  llvm::Expected<Compiled> compiled =
      compile(request, device.info().target, options);
  if (!compiled)
    return compiled.takeError();
  auto binaries = target::compileKernels(compiled->bitcode, device, &progress);
  if (!binaries)
    return binaries.takeError();
  return CacheEntry{std::move(compiled->plan), std::move(*binaries)};
}

/// "cuda" or "cuda-sim", with code for the machine that `row` names.
llvm::Expected<std::unique_ptr<runtime::Device>> openAs(llvm::StringRef name,
                                                        llvm::StringRef row) {
  std::optional<TargetInfo> machine = TargetInfo::find(row);
  if (!machine || !machine->isGpu())
    return llvm::createStringError("there is no device '" + name + ":" + row +
                                   "'; a GPU such as sm_75 follows the colon");
  if (name == "cuda-sim")
    return target::openSimulator(*machine);
  auto gpu = runtime::CudaDevice::open();
  runtime::Status status = gpu.ok() ? (*gpu)->imitate(*machine) : gpu.status();
  if (!status.ok())
    return llvm::createStringError("cannot use the device cuda:" + row + ": " +
                                   status.message());
  return std::move(*gpu);
}

} // namespace

llvm::Expected<std::unique_ptr<runtime::Device>>
openDevice(std::string_view name) {
  if (name.starts_with("cuda:") || name.starts_with("cuda-sim:")) {
    auto [device, row] = llvm::StringRef(name).split(':');
    return openAs(device, row);
  }
  if (name == "cuda" || name.empty()) {
    auto gpu = runtime::CudaDevice::open();
    if (gpu.ok())
      return std::move(*gpu);
    if (!name.empty())
      return llvm::createStringError("cannot use the device cuda: " +
                                     gpu.message());
    runtime::CudaDevice::explainCpu(gpu.message());
  }
  if (name == "vulkan") {
    auto gpu = runtime::VulkanDevice::open();
    if (gpu.ok())
      return std::move(*gpu);
    return llvm::createStringError("cannot use the device vulkan: " +
                                   gpu.message());
  }
  // CUDA's driver may have been told to hide a GPU, which Vulkan would show.
  if (name.empty() && !runtime::CudaDevice::isInstalled()) {
    auto gpu = runtime::VulkanDevice::openGpu();
    if (!gpu.ok())
      runtime::VulkanDevice::explainCpu(gpu.message());
    else if (*gpu)
      return std::move(*gpu);
  }
  if (name == "cpu" || name.empty())
    return std::make_unique<runtime::CpuDevice>();
  if (name == "cuda-sim")
    return openAs(name, "sm_90");
  return llvm::createStringError(
      "there is no device '" + llvm::Twine(name) +
      "'; the devices are cuda, vulkan, cpu and cuda-sim");
}

bool isKeptByHost(const runtime::Buffer &buffer) {
  return buffer.role <= runtime::Role::Extern ||
         (buffer.role == runtime::Role::Derived &&
          buffer.name.starts_with("gradient:"));
}

std::string defaultCacheDirectory() {
  llvm::SmallString<128> path;
  if (!llvm::sys::path::cache_directory(path))
    return "";
  // The XDG specification says to ignore an empty or relative setting.
  if (!llvm::sys::path::is_absolute(path)) {
    if (!llvm::sys::path::home_directory(path) || path.empty())
      return "";
    llvm::sys::path::append(path, ".cache");
  }
  llvm::sys::path::append(path, "phasec");
  return std::string(path);
}

llvm::Expected<runtime::Instance> jit(const frontend::Request &request,
                                      runtime::Device &device,
                                      const std::string &cacheDirectory,
                                      bool (*isLent)(const runtime::Buffer &)) {
  frontend::Request tuned = withTuning(request, cacheDirectory);
  Cache cache(cacheDirectory);
  std::string key = Cache::key(tuned, device.info());
  std::unique_ptr<runtime::Code> code;
  std::optional<CacheEntry> entry = cache.find(key);
  // An entry that does not load is a miss like any other.
  if (entry)
    llvm::consumeError(target::loadKernels(entry->binaries, entry->plan, device)
                           .moveInto(code));
  if (!code) {
    if (llvm::Error error = build(tuned, device).moveInto(entry))
      return error;
    if (llvm::Error error =
            target::loadKernels(entry->binaries, entry->plan, device)
                .moveInto(code))
      return error;
    cache.insert(key, *entry);
  }
  return toExpected(
      runtime::Instance::create(device, std::move(entry->plan), std::move(code),
                                request.host ? isKeptByHost : isLent));
}

llvm::Expected<CacheEntry> precompile(const frontend::Request &request,
                                      const runtime::Device &device,
                                      const std::string &cacheDirectory) {
  frontend::Request tuned = withTuning(request, cacheDirectory);
  Cache cache(cacheDirectory);
  std::string key = Cache::key(tuned, device.info());
  if (std::optional<CacheEntry> entry = cache.find(key))
    return std::move(*entry);
  llvm::Expected<CacheEntry> entry = build(tuned, device);
  if (entry)
    cache.insert(key, *entry);
  return entry;
}

llvm::Expected<runtime::Instance>
instantiate(const CacheEntry &entry, runtime::Device &device,
            bool (*isLent)(const runtime::Buffer &)) {
  auto code = target::loadKernels(entry.binaries, entry.plan, device);
  if (!code)
    return code.takeError();
  return toExpected(
      runtime::Instance::create(device, entry.plan, std::move(*code), isLent));
}

} // namespace phasec::pipeline
