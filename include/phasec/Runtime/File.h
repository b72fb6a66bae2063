// Reading files whole, and replacing them atomically.

#ifndef PHASEC_RUNTIME_FILE_H
#define PHASEC_RUNTIME_FILE_H

#include "phasec/Runtime/Status.h"

#include <span>
#include <string_view>

namespace phasec::runtime {

// Every message names the path.

Result<std::string> readFile(const std::string &path);

/// Afterwards the path holds all of the new contents, or what it held before.
/// A device or a pipe, such as /dev/stdout, is written in place.
Status writeFile(const std::string &path, std::string_view contents);
Status writeFile(const std::string &path,
                 std::span<const std::string_view> pieces);

/// Tells whether `writeFile` could write the path, and changes nothing.
Status checkWritable(const std::string &path);

} // namespace phasec::runtime

#endif // PHASEC_RUNTIME_FILE_H
