// Giving a program's externs their values.

#ifndef PHASEC_TOOL_EXTERNS_H
#define PHASEC_TOOL_EXTERNS_H

#include "Options.h"

#include "phasec/Runtime/Instance.h"

namespace phasec::tool {

/// Checks an array from a file against an extern or an argument, and converts
/// it to that one's type.
Result<runtime::Array> fitArray(const runtime::Array &given,
                                const std::string &origin,
                                const runtime::Buffer &buffer);

/// Writes the externs that `--extern` gives, and those that the entry reads
/// and `--data` has by name. One that it reads and nobody supplies is an error.
/// The entry's feed and stored rows are left to the caller.
Status supplyExterns(runtime::Instance &instance, const Options &options,
                     const frontend::Entry &entry, bool initialises,
                     int edition);

} // namespace phasec::tool

#endif // PHASEC_TOOL_EXTERNS_H
