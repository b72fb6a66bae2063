// Devices, and compiled programs on them.

#include "Subject.h"

#include <chrono>

using namespace phasec;
using namespace phasec::python;

void Runner::run(size_t index, int64_t items, std::span<const uintptr_t> arrays,
                 std::span<const Lent> lent, llvm::function_ref<bool()> isDue,
                 uintptr_t stream) {
  const runtime::Program &program = plan().programs.at(index);
  std::span pointers(reinterpret_cast<const void *const *>(arrays.data()),
                     arrays.size());
  // Gives the first item that is left.
  auto runSlice = [&](int64_t first) {
    DeviceTurn turn(*shared, stream);
    follow(stream);
    ++changes;
    for (auto [buffer, address] : lent)
      instance->lend(plan().buffers.at(buffer),
                     reinterpret_cast<void *>(address));
    check(instance->checkArrays(program, items, pointers));
    int64_t &size = slices[index];
    bool isLast = shared->cuda || !program.call || items - first < size;
    if (!first && isDue()) {
      if (isLast && Reviewer::suits(*instance, program) &&
          !shared->device->isCapturing()) {
        check(reviewer->run(program, items, pointers));
        return items;
      }
      check(instance->refresh());
    }
    if (isLast) {
      check(instance->run(program, items, pointers, first));
      return items;
    }
    int64_t end = first + size;
    auto began = std::chrono::steady_clock::now();
    check(instance->run(program, end, pointers, first));
    double growth = std::chrono::duration<double>(0.25) /
                    (std::chrono::steady_clock::now() - began);
    size = static_cast<int64_t>(
        std::clamp<double>(static_cast<double>(size) * std::min(growth, 16.0),
                           firstSlice, runtime::maxCallItems));
    return end;
  };
  for (int64_t first = runSlice(0); first < items; first = runSlice(first)) {
    nb::gil_scoped_acquire gil;
    if (PyErr_CheckSignals())
      throw nb::python_error();
  }
}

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
      .def(
          "run",
          [](Runner &runner, size_t program, int64_t items,
             const std::vector<uintptr_t> &arrays,
             const std::vector<Runner::Lent> &lent, bool refreshes,
             uintptr_t stream) {
            runner.run(
                program, items, arrays, lent, [&] { return refreshes; },
                stream);
          },
          WithoutGil())
      .def("read", &Runner::read, "name"_a, WithoutGil())
      .def(
          "restore",
          [](Runner &runner, const train::Model &stored) {
            runtime::Status status =
                runner.visit([&](runtime::Instance &instance) {
                  return model::restore(instance,
                                        model::viewOf(*stored.tensors),
                                        mayLack(stored));
                });
            if (!status.ok())
              throw Failure(stored.path + ": " + status.message());
          },
          "stored"_a, WithoutGil())
      .def("save", &Runner::save, "path"_a, "metadata"_a, WithoutGil())
      .def("write", &Runner::write, "index"_a, "view"_a, "is_on_host"_a,
           "stream"_a, WithoutGil())
      .def("set", &Runner::set, "name"_a, "value"_a, "stream"_a = nb::none(),
           WithoutGil())
      .def("is_capturing", &Runner::isCapturing, "stream"_a, WithoutGil())
      .def("refresh", &Runner::refresh, WithoutGil())
      .def("synchronize", &Runner::synchronize, WithoutGil());
}
