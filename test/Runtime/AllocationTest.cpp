// A warm call allocates nothing. This replaces `new`, so sanitizers leave it
// out.

#include "Objects.h"

#include <atomic>

static std::atomic<int> allocations = 0;

void *operator new(size_t bytes) {
  ++allocations;
  if (void *memory = std::malloc(bytes))
    return memory;
  throw std::bad_alloc();
}
void operator delete(void *memory) noexcept { std::free(memory); }
void operator delete(void *memory, size_t) noexcept { std::free(memory); }

namespace phasec::runtime {
namespace {

class Warm : public Api {
protected:
  int countAllocations() {
    int32_t *x = allocate(), *y = allocate();
    int failures = 0, before = 0;
    float knob = 1;
    for (int round = 0; round < 12; ++round) {
      if (round == 3)
        before = allocations;
      failures += scale(8, x, y) + scale(1 + round % 8, x + round / 2, y) +
                  fit(1 + round % 8, x) +
                  phasec_tensor_write(model, "knob", &knob, sizeof(knob));
    }
    return failures ? -1 : allocations - before;
  }
};

TEST_F(Warm, Cpu) {
  openCpu();
  EXPECT_EQ(countAllocations(), 0);
}

TEST_F(Warm, Gpu) {
  openGpu();
  build({{makeVariant("sm_90", 90)}});
  EXPECT_DONE(reopen());
  mock.quiet = true;
  EXPECT_EQ(countAllocations(), 0);
}

} // namespace
} // namespace phasec::runtime
