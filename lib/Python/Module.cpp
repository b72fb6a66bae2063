// The extension's entry point, and its view of arrays.

#include "Bindings.h"

using namespace phasec;
using namespace phasec::python;

std::string python::dtypeOf(runtime::DataType type) {
  std::string_view name = runtime::nameOf(type);
  if (type == runtime::DataType::Bool)
    return "bool";
  return (name[0] == 'f'   ? "float"
          : name[0] == 'i' ? "int"
                           : "uint") +
         std::string(name.substr(1));
}

std::string python::dtypeOf(nb::dlpack::dtype type) {
  using Code = nb::dlpack::dtype_code;
  std::string bits = std::to_string(type.bits);
  switch (static_cast<Code>(type.code)) {
  case Code::Bool:
    return "bool";
  case Code::Int:
    return "int" + bits;
  case Code::UInt:
    return "uint" + bits;
  case Code::Float:
    return "float" + bits;
  case Code::Bfloat:
    return "bfloat" + bits;
  case Code::Complex:
    return "complex" + bits;
  default:
    return "DLPack's type " + std::to_string(type.code);
  }
}

std::string python::placeOf(int type, int ordinal) {
  if (type == nb::device::cpu::value || type == nb::device::cuda_host::value)
    return "cpu";
  if (type == nb::device::cuda::value ||
      type == nb::device::cuda_managed::value)
    return "cuda:" + std::to_string(ordinal);
  return "DLPack's device " + std::to_string(type);
}

static bool isDense(const ArrayView &view) {
  int64_t stride = 1;
  for (size_t axis = view.array.ndim(); axis-- > 0;) {
    if (view.array.shape(axis) > 1 && view.array.stride(axis) != stride)
      return false;
    stride *= view.array.shape(axis);
  }
  return true;
}

static void bindView(nb::module_ &module) {
  nb::class_<ArrayView>(module, "View")
      .def(nb::init<nb::ndarray<nb::ro>>(), "array"_a,
           nb::sig("def __init__(self, array: object) -> None"))
      .def_prop_ro("address",
                   [](const ArrayView &view) {
                     return reinterpret_cast<uintptr_t>(view.array.data());
                   })
      .def_prop_ro("shape",
                   [](const ArrayView &view) {
                     const int64_t *shape = view.array.shape_ptr();
                     return std::vector(shape, shape + view.array.ndim());
                   })
      .def_prop_ro(
          "dtype",
          [](const ArrayView &view) { return dtypeOf(view.array.dtype()); })
      .def_prop_ro("place",
                   [](const ArrayView &view) {
                     return placeOf(view.array.device_type(),
                                    view.array.device_id());
                   })
      .def_prop_ro("dense", isDense);
}

// NOLINTNEXTLINE(readability-identifier-naming): the macro's names
NB_MODULE(_core, module) {
  // PyTorch's registries keep objects until the process ends.
  nb::set_leak_warnings(false);
  module.attr("version") = PHASEC_VERSION;
  nb::exception<Failure> failure(module, "Error", PyExc_RuntimeError);
  nb::exception<CompileFailure> compiling(module, "CompileError", failure);
  bindView(module);
  bindPrograms(module);
  bindInstances(module);
  bindLauncher(module);
  bindData(module);
  bindSubjects(module);
  bindWindow(module);
  bindTraining(module);
  bindForms(module);
  bindPaths(module);
  bindCommandLine(module);
}
