// Reading files whole, and replacing them atomically.

#ifndef PHASEC_RUNTIME_FILE_H
#define PHASEC_RUNTIME_FILE_H

#include "phasec/Runtime/Status.h"

#include <functional>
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

using Append = std::function<Status(std::string_view)>;

/// The same for contents that `produce` appends piece by piece.
Status writeFileBy(const std::string &path,
                   const std::function<Status(const Append &)> &produce);

/// Removes the temporary files that killed writers have left beside the path.
void removeAbandonedFiles(const std::string &path);

/// Tells whether `writeFile` could write the path, and changes nothing.
Status checkWritable(const std::string &path);

} // namespace phasec::runtime

#endif // PHASEC_RUNTIME_FILE_H
