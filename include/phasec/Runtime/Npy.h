// NumPy's .npy files.

#ifndef PHASEC_RUNTIME_NPY_H
#define PHASEC_RUNTIME_NPY_H

#include "phasec/Runtime/Array.h"

namespace phasec::runtime {

/// Reads versions 1 to 3, in either byte order and in C or Fortran order.
Result<Array> readNpy(const std::string &path);
/// The same, from a file's contents. Its messages name no path.
Result<Array> parseNpy(std::string_view file);

/// Writes atomically.
Status writeNpy(const std::string &path, const Array &array);

} // namespace phasec::runtime

#endif // PHASEC_RUNTIME_NPY_H
