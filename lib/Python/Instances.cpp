// Devices, and compiled programs on them. Nothing here holds the GIL while it
// waits for a device.

#include "Bindings.h"
#include "phasec/Model/File.h"
#include "phasec/Pipeline/Jit.h"
#include "phasec/Runtime/CudaDevice.h"

#include <mutex>

#include <unistd.h>

using namespace phasec;
using namespace phasec::python;

namespace {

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

  /// Runs the items from `first` up to `items`.
  void run(size_t index, int64_t first, int64_t items,
           const std::vector<uintptr_t> &arrays,
           const std::vector<std::pair<uint32_t, uintptr_t>> &lent,
           bool refreshes, uintptr_t stream) {
    DeviceTurn turn(*shared, stream);
    follow(stream);
    for (auto [buffer, address] : lent)
      instance->lend(plan().buffers.at(buffer),
                     reinterpret_cast<void *>(address));
    if (refreshes)
      check(instance->refresh());
    const runtime::Program &program = plan().programs.at(index);
    std::span pointers(reinterpret_cast<const void *const *>(arrays.data()),
                       arrays.size());
    check(instance->checkArrays(program, items, pointers));
    check(instance->run(program, items, pointers, first));
  }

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
  void write(uint32_t index, const View &view, bool isOnHost,
             uintptr_t stream) {
    DeviceTurn turn(*shared, stream);
    follow(stream);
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
    check(instance->set(name, value));
  }

  bool isCapturing(uintptr_t stream) {
    DeviceTurn turn(*shared, stream);
    return shared->device->isCapturing();
  }

  void refresh() {
    DeviceTurn turn(*shared, latest);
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
  uintptr_t latest = 0;
};

} // namespace

void python::bindInstances(nb::module_ &module) {
  nb::class_<SharedDevice>(module, "Device")
      .def(nb::init<const std::string &, int>(), "name"_a, "ordinal"_a,
           WithoutGil())
      .def_prop_ro("description", [](const SharedDevice &shared) {
        return shared.device->info().description;
      });
  nb::class_<Runner>(module, "Instance")
      .def(nb::init<std::shared_ptr<SharedDevice>, const frontend::Request &>(),
           "device"_a, "request"_a, WithoutGil())
      .def_prop_ro("plan", &Runner::plan)
      .def("run", &Runner::run, WithoutGil())
      .def("read", &Runner::read, "name"_a, WithoutGil())
      .def("save", &Runner::save, "path"_a, "metadata"_a, WithoutGil())
      .def("write", &Runner::write, "index"_a, "view"_a, "is_on_host"_a,
           "stream"_a, WithoutGil())
      .def("set", &Runner::set, "name"_a, "value"_a, "stream"_a = nb::none(),
           WithoutGil())
      .def("is_capturing", &Runner::isCapturing, "stream"_a, WithoutGil())
      .def("refresh", &Runner::refresh, WithoutGil())
      .def("synchronize", &Runner::synchronize, WithoutGil());
}
