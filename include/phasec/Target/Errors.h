// The runtime's errors as LLVM's, and back.

#ifndef PHASEC_TARGET_ERRORS_H
#define PHASEC_TARGET_ERRORS_H

#include "phasec/Runtime/Status.h"

#include "llvm/Support/Error.h"

namespace phasec::target {

struct OutOfMemoryError : llvm::ErrorInfo<OutOfMemoryError, llvm::StringError> {
  using ErrorInfo::ErrorInfo;
  static inline char ID; // NOLINT(readability-identifier-naming): LLVM's name
};

inline llvm::Error toError(const runtime::Status &status) {
  if (status.ok())
    return llvm::Error::success();
  if (status.isOutOfMemory())
    return llvm::make_error<OutOfMemoryError>(status.message(),
                                              llvm::inconvertibleErrorCode());
  return llvm::createStringError(llvm::Twine(status.message()));
}

inline runtime::Status toStatus(llvm::Error problem) {
  if (!problem)
    return {};
  bool isOutOfMemory = problem.isA<OutOfMemoryError>();
  return runtime::Status(llvm::toString(std::move(problem)), isOutOfMemory);
}

template <typename T>
llvm::Expected<T> toExpected(runtime::Result<T> result) {
  if (!result.ok())
    return toError(result.status());
  return std::move(*result);
}

template <typename T>
runtime::Result<T> toResult(llvm::Expected<T> expected) {
  if (!expected)
    return toStatus(expected.takeError());
  return std::move(*expected);
}

} // namespace phasec::target

#endif // PHASEC_TARGET_ERRORS_H
