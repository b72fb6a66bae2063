// What the parts of the extension `phasec._core` share. It is the package's
// private layer: it takes addresses on trust, and Python checks the arrays.

#ifndef PHASEC_LIB_PYTHON_BINDINGS_H
#define PHASEC_LIB_PYTHON_BINDINGS_H

#include "phasec/Runtime/Array.h"
#include "phasec/Target/Errors.h"

#include "llvm/Support/Error.h"

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <stdexcept>

namespace phasec::python {

namespace nb = nanobind;
using namespace nb::literals;

/// These become `phasec.Error` and `phasec.CompileError`.
struct Failure : std::runtime_error {
  using runtime_error::runtime_error;
};
struct CompileFailure : Failure {
  using Failure::Failure;
};

inline void check(const runtime::Status &status) {
  if (!status.ok())
    throw Failure(status.message());
}

template <typename T>
T take(runtime::Result<T> result) {
  check(result.status());
  return std::move(*result);
}

/// The compiler's diagnostics are told from other errors by their severity.
inline void checkCompiled(const runtime::Status &status) {
  std::string text = llvm::StringRef(status.message()).rtrim().str();
  if (text.find("error: ") != text.npos)
    throw CompileFailure(text);
  if (!status.ok())
    throw Failure(text);
}

template <typename T>
T take(llvm::Expected<T> result) {
  if (!result)
    checkCompiled(target::toStatus(result.takeError()));
  return std::move(*result);
}

using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

/// Any library's array, for as long as its memory is in use.
struct ArrayView {
  nb::ndarray<nb::ro> array;
};

/// As NumPy spells it.
std::string dtypeOf(runtime::DataType type);
std::string dtypeOf(nb::dlpack::dtype type);
/// "cpu" or "cuda:N", for one of DLPack's devices.
std::string placeOf(int deviceType, int ordinal);

void bindPrograms(nb::module_ &module);
void bindInstances(nb::module_ &module);
void bindLauncher(nb::module_ &module);
void bindData(nb::module_ &module);
void bindSubjects(nb::module_ &module);
void bindWindow(nb::module_ &module);
void bindTraining(nb::module_ &module);
void bindForms(nb::module_ &module);
void bindPaths(nb::module_ &module);
void bindCommandLine(nb::module_ &module);

} // namespace phasec::python

#endif // PHASEC_LIB_PYTHON_BINDINGS_H
