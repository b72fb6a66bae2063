// What is behind the C interface's handles, and the guard at its boundary.

#ifndef PHASEC_LIB_RUNTIME_API_HANDLES_H
#define PHASEC_LIB_RUNTIME_API_HANDLES_H

#include "../Platform/Host.h"
#include "phasec/Runtime/CudaDevice.h"
#include "phasec/Runtime/Instance.h"
#include "phasec/phasec.h"

#include <atomic>
#include <mutex>

namespace phasec::api {

using runtime::error;
using runtime::Result;
using runtime::Status;

/// A device, for as long as its handle or any of its models is open.
struct Shared {
  std::unique_ptr<runtime::Device> device;
  std::mutex mutex;
  /// What `phasec_alloc` gave.
  std::map<const void *, runtime::Memory> allocations;
  uint64_t owner = runtime::platform::processId();

  /// A forked process has neither the CPU's threads nor the GPU's context, and
  /// `mutex` may be locked for ever. It can only leave all of this alone.
  bool isForked() const { return runtime::platform::processId() != owner; }
  Status checkProcess() const {
    if (isForked())
      return error("a device and its models cannot be used after a fork; open "
                   "them in the process that uses them");
    return {};
  }
};

} // namespace phasec::api

// NOLINTBEGIN(readability-identifier-naming): these are C's names.
struct phasec_device {
  std::shared_ptr<phasec::api::Shared> shared;
};

struct phasec_model {
  std::shared_ptr<phasec::api::Shared> shared;
  phasec::runtime::Instance instance;
  std::string target;
  std::map<std::string, std::string> metadata;
  /// By program.
  std::vector<std::string> signatures;
  std::vector<phasec_tensor> tensors;
  /// By program: the externs that it reads, as indices of `tensors`.
  std::vector<std::vector<size_t>> externs;
  /// By tensor: whether the caller has written it, or has asked for its
  /// address.
  mutable std::vector<std::atomic<bool>> supplied;
  /// Whether "@init" waits for the externs that it reads.
  bool awaitsInit = false;
};
// NOLINTEND(readability-identifier-naming)

namespace phasec::api {

/// How a function ended. A plain failure is not the fault of its arguments.
struct Outcome {
  Outcome(Status status = {}) : status(std::move(status)) {}

  Status status;
  bool wrongUsage = false;
};

inline Outcome misuse(Status status) {
  Outcome outcome = std::move(status);
  outcome.wrongUsage = true;
  return outcome;
}

/// Keeps the message for `phasec_error`.
phasec_status fail(phasec_status status, const char *function,
                   const char *message) noexcept;

/// Pointers that must not be null, with their names.
using Required = std::initializer_list<std::pair<const char *, const void *>>;

/// Turns every way that `body` can fail into a status and a message.
template <typename Body>
phasec_status guard(const char *function, Required pointers,
                    Body body) noexcept {
  try {
    for (auto [name, pointer] : pointers)
      if (!pointer)
        return fail(PHASEC_INVALID_ARGUMENT, function,
                    error("'", name, "' is null").message().c_str());
    Outcome outcome = body();
    if (outcome.status.ok())
      return PHASEC_OK;
    return fail(outcome.wrongUsage               ? PHASEC_INVALID_ARGUMENT
                : outcome.status.isOutOfMemory() ? PHASEC_OUT_OF_MEMORY
                                                 : PHASEC_FAILED,
                function, outcome.status.message().c_str());
  } catch (const std::bad_alloc &) {
    return fail(PHASEC_OUT_OF_MEMORY, function,
                "not enough memory on the host");
  } catch (const std::exception &problem) {
    return fail(PHASEC_FAILED, function, problem.what());
  }
}

/// This thread's turn on a device. What is let go during it is freed at its
/// end.
class Turn {
public:
  explicit Turn(Shared &shared)
      : lock(shared.mutex, std::defer_lock), device(*shared.device),
        status(shared.checkProcess()) {
    if (!status.ok())
      return;
    lock.lock();
    status = device.enter();
  }
  ~Turn() {
    if (!status.ok())
      return;
    device.trim();
    device.leave();
  }

  /// Whether work can be queued, or captured.
  Status canQueue() const {
    if (status.ok() && device.info().kind == runtime::Device::Kind::Cuda)
      return static_cast<runtime::CudaDevice &>(device).checkStream();
    return status;
  }

  /// Refuses what would wait for a stream that is being captured, since that
  /// would end the caller's capture.
  Status outsideCapture() const {
    PHASEC_TRY(canQueue());
    if (device.isCapturing() &&
        device.info().kind == runtime::Device::Kind::Vulkan)
      return error("this cannot be done while a command buffer is set");
    if (device.isCapturing())
      return error("this cannot be done while the stream is being captured");
    return {};
  }

  std::unique_lock<std::mutex> lock;
  runtime::Device &device;
  Status status;
};

/// Calls `open` with a place for a handle, which is null unless it succeeds.
template <typename Handle, typename Open>
phasec_status guardOpening(const char *function, Required pointers,
                           Handle **handle, Open open) noexcept {
  if (handle)
    *handle = nullptr;
  return guard(function, pointers, [&]() -> Outcome {
    Result<std::unique_ptr<Handle>> opened = open();
    PHASEC_TRY(opened.status());
    *handle = opened->release();
    return {};
  });
}

std::unique_ptr<phasec_device>
makeDevice(std::unique_ptr<runtime::Device> device);

/// Gives an instance's tensors their first values, during a turn. `weights` is
/// a safetensors file, or empty.
Result<std::unique_ptr<phasec_model>> makeModel(const phasec_device &device,
                                                runtime::Instance instance,
                                                std::string target,
                                                std::string_view weights);

} // namespace phasec::api

#endif // PHASEC_LIB_RUNTIME_API_HANDLES_H
