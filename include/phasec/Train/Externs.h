// Giving a program's externs their values.

#ifndef PHASEC_TRAIN_EXTERNS_H
#define PHASEC_TRAIN_EXTERNS_H

#include "phasec/Frontend/Request.h"
#include "phasec/Runtime/Instance.h"
#include "phasec/Train/Client.h"

namespace phasec::train {

/// Where the values of a program's own externs come from.
struct Externs {
  struct Given {
    /// What messages call it.
    std::string origin;
    std::function<Result<runtime::Array>()> read;
  };
  std::map<std::string, Given> given;
  /// Data that may be named arrays, which then give the others by name.
  std::string data;
  /// Whether `given` may name other things too, such as arguments.
  bool isShared = false;
  /// Says how the user can supply the extern of this name.
  std::function<std::string(const std::string &)> remedy;
};

/// Checks an array from a file against an extern or an argument, and converts
/// it to that one's type.
Result<runtime::Array> fitArray(const runtime::Array &given,
                                const std::string &origin,
                                const runtime::Buffer &buffer);

/// Writes the externs that are given, and those that the request's entry reads
/// and the data has. One that it reads and nobody supplies is an error. The
/// entry's feed and stored rows are left to the caller.
Status supplyExterns(runtime::Instance &instance, const Externs &externs,
                     const frontend::Request &request, bool initialises,
                     const Client &client);

} // namespace phasec::train

#endif // PHASEC_TRAIN_EXTERNS_H
