// Errors as values, for code that links no LLVM.

#ifndef PHASEC_RUNTIME_STATUS_H
#define PHASEC_RUNTIME_STATUS_H

#include <cassert>
#include <optional>
#include <sstream>
#include <string>
#include <utility>

namespace phasec::runtime {

/// Success, or a message for the user.
class [[nodiscard]] Status {
public:
  Status() = default;
  explicit Status(std::string message, bool isOutOfMemory = false)
      : text(std::move(message)), lacksMemory(isOutOfMemory) {}

  bool ok() const { return !text; }
  bool isOutOfMemory() const { return lacksMemory; }
  /// Empty on success.
  std::string message() const { return text.value_or(""); }

private:
  std::optional<std::string> text;
  bool lacksMemory = false;
};

/// A failure whose message is the parts, one after another. A part that is a
/// Status is the cause, and passes on its kind.
template <typename... Parts>
Status error(const Parts &...parts) {
  std::ostringstream message;
  bool isOutOfMemory = false;
  auto append = [&]<typename Part>(const Part &part) {
    if constexpr (std::is_same_v<Part, Status>) {
      message << part.message();
      isOutOfMemory |= part.isOutOfMemory();
    } else {
      message << part;
    }
  };
  (append(parts), ...);
  return Status(message.str(), isOutOfMemory);
}

/// The parts say where, and go on from there.
template <typename... Parts>
Status outOfMemoryOn(const Parts &...parts) {
  return error(Status("not enough memory on ", /*isOutOfMemory=*/true),
               parts...);
}

/// A value, or the reason that there is none.
template <typename T>
class [[nodiscard]] Result {
public:
  template <typename U = T>
    requires std::is_convertible_v<U, T>
  Result(U &&value) : value(std::forward<U>(value)) {}
  Result(Status status) : failure(std::move(status)) { assert(!failure.ok()); }

  bool ok() const { return failure.ok(); }
  const Status &status() const { return failure; }
  std::string message() const { return failure.message(); }

  T &operator*() {
    assert(ok());
    return *value;
  }
  const T &operator*() const {
    assert(ok());
    return *value;
  }
  T *operator->() { return &**this; }
  const T *operator->() const { return &**this; }

private:
  std::optional<T> value;
  Status failure;
};

} // namespace phasec::runtime

/// Returns a Status from the enclosing function if it is a failure.
#define PHASEC_TRY(expression)                                                 \
  do {                                                                         \
    if (::phasec::runtime::Status tried = (expression); !tried.ok())           \
      return tried;                                                            \
  } while (false)

#endif // PHASEC_RUNTIME_STATUS_H
