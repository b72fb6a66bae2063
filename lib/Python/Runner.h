// A device that threads take turns on, and a compiled program there. Nothing
// here holds the GIL while it waits for a device.

#ifndef PHASEC_LIB_PYTHON_RUNNER_H
#define PHASEC_LIB_PYTHON_RUNNER_H

#include "Bindings.h"
#include "Reviewer.h"
#include "phasec/Model/File.h"
#include "phasec/Pipeline/Jit.h"
#include "phasec/Runtime/CudaDevice.h"

#include <atomic>
#include <mutex>

#include <unistd.h>

namespace phasec::python {

struct SharedDevice {
  SharedDevice(const std::string &name, int ordinal) {
    if (name == "cuda") {
      auto gpu = take(runtime::CudaDevice::attachPrimary(ordinal));
      cuda = gpu.get();
      device = gpu.release();
    } else {
      device = take(pipeline::openDevice(name)).release();
    }
  }
  SharedDevice(const SharedDevice &) = delete;
  ~SharedDevice() {
    if (!isForked())
      delete device;
  }

  /// A forked process has neither the CPU's threads nor the GPU's context, so
  /// it can neither use nor free what it inherits.
  bool isForked() const { return getpid() != owner; }

  void setStream(uintptr_t stream) const {
    if (cuda)
      cuda->setStream(reinterpret_cast<void *>(stream));
  }

  runtime::Device *device = nullptr;
  runtime::CudaDevice *cuda = nullptr;
  std::mutex mutex;
  pid_t owner = getpid();
};

/// This thread's turn on a device, in one stream.
class DeviceTurn {
public:
  DeviceTurn(SharedDevice &shared, uintptr_t stream) : shared(shared) {
    if (shared.isForked())
      throw Failure("a model cannot be used after a fork; compile or load it "
                    "in this process, or start processes with 'spawn'");
    lock = std::unique_lock(shared.mutex);
    check(shared.device->enter());
    shared.setStream(stream);
  }
  ~DeviceTurn() {
    shared.setStream(0);
    shared.device->leave();
  }

private:
  SharedDevice &shared;
  std::unique_lock<std::mutex> lock;
};

class Runner {
public:
  Runner(std::shared_ptr<SharedDevice> device, const frontend::Request &request)
      : shared(std::move(device)) {
    DeviceTurn turn(*shared, 0);
    if (shared->device->isCapturing())
      throw Failure("nothing can be compiled while a stream is being captured");
    instance =
        new runtime::Instance(take(pipeline::jit(request, *shared->device)));
    reviewer.emplace(*instance, shared->cuda);
    slices.assign(plan().programs.size(), firstSlice);
  }
  Runner(const Runner &) = delete;
  ~Runner() {
    try {
      DeviceTurn turn(*shared, latest);
      delete instance;
      shared->device->trim();
    } catch (const Failure &) { // NOLINT(bugprone-empty-catch)
      // Its memory went with the parent process, or with the context.
    }
  }

  const runtime::Plan &plan() const { return instance->plan(); }

  const std::shared_ptr<SharedDevice> &device() const { return shared; }

  /// Calls `work` in this thread's turn on the device, in the stream that was
  /// last used, and gives its result.
  template <typename Work>
  auto visit(const Work &work) {
    DeviceTurn turn(*shared, latest);
    return work(*instance);
  }

  /// Counts what may have written a tensor.
  std::atomic<uint64_t> changes = 0;

  /// A buffer's index, and its address.
  using Lent = std::pair<uint32_t, uintptr_t>;

  /// Runs a program, with its f16 copies brought up to date if that `isDue`,
  /// which is asked in this thread's turn. On the host, a call runs in slices,
  /// and Ctrl-C stops it between two.
  void run(size_t index, int64_t items, std::span<const uintptr_t> arrays,
           std::span<const Lent> lent, llvm::function_ref<bool()> isDue,
           uintptr_t stream);

  runtime::Array read(const std::string &name) {
    DeviceTurn turn(*shared, latest);
    return take(instance->read(name));
  }

  /// A model that has diverged could not be opened again.
  void save(const std::string &path, runtime::Metadata metadata) {
    DeviceTurn turn(*shared, latest);
    if (auto fault = take(model::findDivergence(*instance)))
      throw Failure("the model has " + *fault + ", so nothing was saved");
    check(model::saveModelFile(path, *instance, std::move(metadata)));
  }

  /// The view is dense, and of the tensor's size.
  void write(uint32_t index, const ArrayView &view, bool isOnHost,
             uintptr_t stream) {
    DeviceTurn turn(*shared, stream);
    follow(stream);
    ++changes;
    const auto *bytes = static_cast<const std::byte *>(view.array.data());
    runtime::Region to{instance->regionOf(plan().buffers.at(index)).address,
                       view.array.nbytes()};
    check(isOnHost ? shared->device->upload(to, bytes)
                   : shared->device->copy(to, bytes));
  }

  /// Sets a scalar without waiting. By default the stream is the last one used.
  void set(const std::string &name, float value,
           std::optional<uintptr_t> stream) {
    DeviceTurn turn(*shared, stream.value_or(latest));
    follow(stream.value_or(latest));
    ++changes;
    check(instance->set(name, value));
  }

  bool isCapturing(uintptr_t stream) {
    DeviceTurn turn(*shared, stream);
    return shared->device->isCapturing();
  }

  void refresh() {
    DeviceTurn turn(*shared, latest);
    ++changes;
    check(instance->refresh());
  }

  void synchronize() {
    DeviceTurn turn(*shared, latest);
    check(instance->synchronize());
  }

private:
  /// All calls share the scratch memory, so a new stream waits for the last. A
  /// capture runs nothing, and must not wait.
  void follow(uintptr_t stream) {
    if (stream == latest || shared->device->isCapturing())
      return;
    shared->setStream(latest);
    check(shared->device->synchronize());
    shared->setStream(latest = stream);
  }

  std::shared_ptr<SharedDevice> shared;
  /// Owned; see `isForked`.
  runtime::Instance *instance = nullptr;
  std::optional<Reviewer> reviewer;
  uintptr_t latest = 0;
  static constexpr int64_t firstSlice = 1024;
  /// For each program, the items that take about a quarter of a second.
  std::vector<int64_t> slices;
};

} // namespace phasec::python

#endif // PHASEC_LIB_PYTHON_RUNNER_H
