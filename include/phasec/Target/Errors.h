// The runtime's errors as LLVM's.

#ifndef PHASEC_TARGET_ERRORS_H
#define PHASEC_TARGET_ERRORS_H

#include "phasec/Runtime/Status.h"

#include "llvm/Support/Error.h"

namespace phasec::target {

inline llvm::Error toError(const runtime::Status &status) {
  if (status.ok())
    return llvm::Error::success();
  return llvm::createStringError(llvm::Twine(status.message()));
}

template <typename T>
llvm::Expected<T> toExpected(runtime::Result<T> result) {
  if (!result.ok())
    return toError(result.status());
  return std::move(*result);
}

} // namespace phasec::target

#endif // PHASEC_TARGET_ERRORS_H
