// Runs a call together with a review of its f16 copies, which
// phasec/Abi/Review.h describes.

#ifndef PHASEC_LIB_PYTHON_REVIEWER_H
#define PHASEC_LIB_PYTHON_REVIEWER_H

#include "phasec/Runtime/CudaDevice.h"
#include "phasec/Runtime/Instance.h"

namespace phasec::python {

class Reviewer {
public:
  /// Whether the plan has a review, and the program can cheaply run twice.
  static bool suits(const runtime::Instance &instance,
                    const runtime::Program &program);

  /// `cuda` is the instance's device, or null if that is simulated.
  Reviewer(runtime::Instance &instance, runtime::CudaDevice *cuda)
      : instance(instance), cuda(cuda) {}

  /// Takes what `Instance::run` does. The stream must not be in a capture.
  runtime::Status run(const runtime::Program &program, int64_t items,
                      std::span<const void *const> arrays);

private:
  runtime::Instance &instance;
  runtime::CudaDevice *cuda;
  /// The number of items that the device was last given.
  int64_t stored = 0;
};

} // namespace phasec::python

#endif // PHASEC_LIB_PYTHON_REVIEWER_H
