// Checks a call's tensors through DLPack's C exchange interface, which takes a
// small part of the time that asking them in Python does.

#include "Bindings.h"

#include <nanobind/stl/tuple.h>

using namespace phasec;
using namespace phasec::python;

namespace {

/// The start of `DLPackExchangeAPI`, as version 1 of DLPack lays it out.
struct ExchangeApi {
  uint32_t major, minor;
  const void *previous;
  const void *allocate, *exportManaged, *importManaged;
  /// Gives zero, or sets a Python error.
  int (*view)(void *object, nb::dlpack::dltensor *tensor);
};

/// The type and the shape of each of a kernel's inputs.
class Forms {
public:
  /// A type, a shape, and whether that is a row's.
  using Given = std::tuple<std::string, std::vector<int64_t>, bool>;

  Forms(const nb::capsule &exchange, const std::vector<Given> &given)
      : api(static_cast<const ExchangeApi *>(
            exchange.data("dlpack_exchange_api"))) {
    if (api->major != 1 || !api->view)
      throw Failure(
          "this PyTorch has a version of DLPack that phasec does not know");
    for (const auto &[dtype, shape, hasRows] : given) {
      forms.push_back({{}, shape, hasRows});
      for (nb::dlpack::dtype type :
           {nb::dtype<float>(), nb::dtype<int32_t>(), nb::dtype<uint32_t>(),
            nb::dtype<bool>(), half})
        if (dtypeOf(type) == dtype)
          forms.back().type = type;
    }
  }

  /// The number of items, if all have their forms and memory of their own, and
  /// some have rows; else -1. Then their addresses, if a kernel can also read
  /// each where it is: on this GPU, or else on the host.
  std::pair<int64_t, nb::object> locate(const nb::sequence &tensors,
                                        std::optional<int> ordinal) const {
    if (nb::len(tensors) != forms.size())
      return {-1, nb::none()};
    nb::list addresses;
    int64_t items = -1;
    bool areReadable = true;
    auto form = forms.begin();
    for (nb::handle object : tensors) {
      nb::dlpack::dltensor tensor;
      if (api->view(object.ptr(), &tensor)) {
        PyErr_Clear();
        return {-1, nb::none()};
      }
      const auto &[type, shape, hasRows] = *form++;
      if (!tensor.data || tensor.dtype != type ||
          size_t(tensor.ndim) != shape.size() + hasRows ||
          !std::equal(shape.begin(), shape.end(), tensor.shape + hasRows) ||
          (hasRows && items >= 0 && tensor.shape[0] != items))
        return {-1, nb::none()};
      items = hasRows ? tensor.shape[0] : items;
      uintptr_t address =
          reinterpret_cast<uintptr_t>(tensor.data) + tensor.byte_offset;
      addresses.append(address);
      // DLPack cannot say that PyTorch has yet to negate the values.
      areReadable = areReadable && isOn(tensor.device, ordinal) &&
                    address % 16 == 0 && isDense(tensor) &&
                    object.attr(isNeg)().ptr() == Py_False;
    }
    return {items, areReadable ? nb::object(addresses) : nb::none()};
  }

private:
  struct Form {
    nb::dlpack::dtype type;
    std::vector<int64_t> shape;
    bool hasRows;
  };
  static constexpr nb::dlpack::dtype half = {
      uint8_t(nb::dlpack::dtype_code::Float), 16, 1};

  static bool isDense(const nb::dlpack::dltensor &tensor) {
    int64_t stride = 1;
    for (int axis = tensor.ndim; tensor.strides && axis-- > 0;
         stride *= tensor.shape[axis])
      if (tensor.shape[axis] > 1 && tensor.strides[axis] != stride)
        return false;
    return true;
  }

  static bool isOn(nb::dlpack::device device, std::optional<int> ordinal) {
    return ordinal ? device.device_type == nb::device::cuda::value &&
                         device.device_id == *ordinal
                   : device.device_type == nb::device::cpu::value;
  }

  const ExchangeApi *api;
  std::vector<Form> forms;
  nb::object isNeg = nb::steal(PyUnicode_InternFromString("is_neg"));
};

} // namespace

void python::bindForms(nb::module_ &module) {
  nb::class_<Forms>(module, "Forms")
      .def(nb::init<const nb::capsule &, const std::vector<Forms::Given> &>(),
           nb::sig("def __init__(self, exchange: object, forms: "
                   "collections.abc.Sequence[tuple[str, "
                   "collections.abc.Sequence[int], bool]], /) -> None"))
      .def("locate", &Forms::locate, "tensors"_a, "ordinal"_a.none(),
           nb::sig("def locate(self, tensors: object, ordinal: int | None) -> "
                   "tuple[int, list[int] | None]"));
}
