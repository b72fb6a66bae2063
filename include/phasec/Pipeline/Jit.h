// From source to an instance on a device, through the kernel cache.

#ifndef PHASEC_PIPELINE_JIT_H
#define PHASEC_PIPELINE_JIT_H

#include "phasec/Frontend/Request.h"
#include "phasec/Pipeline/Cache.h"
#include "phasec/Runtime/Instance.h"
#include "phasec/Target/Errors.h"
#include "phasec/TargetInfo/TargetInfo.h"

namespace phasec::pipeline {

/// Opens "cuda", "vulkan", "cpu" or "cuda-sim". The empty name is a GPU that
/// can be used, through Vulkan if CUDA is not installed, and otherwise "cpu".
/// CUDA's names may end in the machine to compile for, as in "cuda:sm_75".
llvm::Expected<std::unique_ptr<runtime::Device>>
openDevice(std::string_view name);

/// $XDG_CACHE_HOME/phasec or ~/.cache/phasec; empty if there is no home.
std::string defaultCacheDirectory();

/// The tensors that are lent to an instance whose request has a `host`.
bool isKeptByHost(const runtime::Buffer &buffer);

/// Compiles for a device that `openDevice` gave. The instance's buffers are
/// zero: run "@init" or load a model. An empty directory turns the cache off.
/// `isLent` is as for `Instance::create`, where the request has no `host`.
llvm::Expected<runtime::Instance>
jit(const frontend::Request &request, runtime::Device &device,
    const std::string &cacheDirectory = defaultCacheDirectory(),
    bool (*isLent)(const runtime::Buffer &) = nullptr);

/// The two halves of `jit`. The first may run on any thread while another one
/// uses the device.
llvm::Expected<CacheEntry>
precompile(const frontend::Request &request, const runtime::Device &device,
           const std::string &cacheDirectory = defaultCacheDirectory());
llvm::Expected<runtime::Instance>
instantiate(const CacheEntry &entry, runtime::Device &device,
            bool (*isLent)(const runtime::Buffer &) = nullptr);

using target::toError;
using target::toExpected;
using target::toStatus;

} // namespace phasec::pipeline

#endif // PHASEC_PIPELINE_JIT_H
