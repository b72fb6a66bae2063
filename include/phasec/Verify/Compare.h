// Runs compiled code beside the f64 interpreter, and measures the difference.

#ifndef PHASEC_VERIFY_COMPARE_H
#define PHASEC_VERIFY_COMPARE_H

#include "phasec/Frontend/Request.h"
#include "phasec/Runtime/Device.h"

namespace phasec::verify {

/// For code that computes in f32 throughout.
inline constexpr double singleTolerance = 1e-4;
/// For code that keeps tables, operands or results in f16.
inline constexpr double halfTolerance = 2e-2;
/// For the same in bf16, which has three bits fewer.
inline constexpr double bf16Tolerance = 1e-1;
/// The largest error may be this many times the tolerance.
inline constexpr double largestErrorFactor = 5;

/// Beyond this many, a kernel without gradients is interpreted on a sample.
inline constexpr int64_t maxComparedItems = 4096;

/// One result or gradient of one entry.
struct Comparison {
  std::string entry;
  /// A result's label, or the name of the tensor whose gradient this is.
  std::string name;
  bool isGradient = false;
  /// The L2 norm of the difference over that of the interpreter's values; for
  /// integers, the fraction that differ. NaN if either side has a NaN.
  double error = 0;
  /// For floats, the largest difference over the interpreter's largest value.
  double largestError = 0;
  double tolerance = 0;
  /// Those errors are from an interpreter that rounds tensors and operands as
  /// the device does. If it rounds any, this is `error` from one that does not.
  std::optional<double> unroundedError;
  /// Whether the interpreter gave only zeros, so that little was tested.
  bool isZero = false;

  bool agrees() const {
    return error <= tolerance && largestError <= largestErrorFactor * tolerance;
  }
};

/// Calls each of the request's entries on `items` items. Both sides start from
/// the tensors that "@init" makes on the device. Arguments and extern tensors
/// are drawn from `seed`: floats in [0, 1), and integers from 0 to 15. An entry
/// of updates runs twice on drawn gradients, and what it changes is compared.
llvm::Expected<std::vector<Comparison>>
compare(const frontend::Request &request, runtime::Device &device,
        int64_t items, uint32_t seed);

} // namespace phasec::verify

#endif // PHASEC_VERIFY_COMPARE_H
