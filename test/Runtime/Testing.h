// What the tests of the runtime and the targets share.

#ifndef PHASEC_TEST_RUNTIME_TESTING_H
#define PHASEC_TEST_RUNTIME_TESTING_H

#include "phasec/Runtime/Instance.h"

#include <gtest/gtest.h>

#include <filesystem>

#define EXPECT_OK(outcome) EXPECT_EQ((outcome).message(), "")
#define EXPECT_FAILS(outcome, text)                                            \
  EXPECT_PRED_FORMAT2(::testing::IsSubstring, text, (outcome).message())

namespace phasec::runtime {

template <typename T>
T take(Result<T> result) {
  if (!result.ok()) {
    ADD_FAILURE() << result.message();
    std::exit(1);
  }
  return std::move(*result);
}

inline Buffer makeBuffer(std::string name, Role role,
                         std::vector<int64_t> shape,
                         ElementType type = ElementType::F32,
                         uint64_t offset = 0) {
  uint64_t bytes = *byteSize(dataType(type), shape);
  return {std::move(name), role, type, std::move(shape), bytes, offset};
}

inline Step launchStep(uint32_t kernel) { return {Step::Kind::Launch, kernel}; }
inline Step clearStep(uint32_t buffer) { return {Step::Kind::Clear, buffer}; }

template <typename T>
std::vector<T> elements(const Array &array) {
  return {array.as<T>().begin(), array.as<T>().end()};
}

template <typename T>
std::span<const std::byte> bytesOf(const std::vector<T> &values) {
  return std::as_bytes(std::span(values));
}

class TemporaryDirectory {
public:
  TemporaryDirectory() { EXPECT_TRUE(mkdtemp(root.data())); }
  ~TemporaryDirectory() { std::filesystem::remove_all(root); }

  std::string operator/(const std::string &name) const {
    return root + "/" + name;
  }
  size_t countFiles() const {
    return std::distance(std::filesystem::directory_iterator(root), {});
  }

private:
  std::string root = ::testing::TempDir() + "phasec-XXXXXX";
};

} // namespace phasec::runtime

#endif // PHASEC_TEST_RUNTIME_TESTING_H
