// Devices, and compiled programs on them.

#include "Subject.h"

using namespace phasec;
using namespace phasec::python;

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
