// How far computed numbers are from expected ones.

#include "Distances.h"

#include "llvm/ADT/STLExtras.h"

#include <cmath>

using namespace phasec;
using llvm::ArrayRef;

double verify::relativeError(ArrayRef<double> actual,
                             ArrayRef<double> expected) {
  double difference = 0, size = 0;
  for (auto [x, y] : llvm::zip_equal(actual, expected)) {
    difference += x == y ? 0 : (x - y) * (x - y);
    size += std::isinf(y) ? 0 : y * y;
  }
  return difference == 0 ? 0 : std::sqrt(difference / size);
}

double verify::largestError(ArrayRef<double> actual,
                            ArrayRef<double> expected) {
  double difference = 0, size = 0;
  for (auto [x, y] : llvm::zip_equal(actual, expected)) {
    if (std::isnan(x) || std::isnan(y))
      return NAN;
    difference = std::max(difference, x == y ? 0 : std::abs(x - y));
    size = std::max(size, std::isinf(y) ? 0 : std::abs(y));
  }
  return difference == 0 ? 0 : difference / size;
}

double verify::fractionThatDiffer(ArrayRef<double> actual,
                                  ArrayRef<double> expected) {
  double differ = 0;
  for (auto [x, y] : llvm::zip_equal(actual, expected))
    differ += x != y;
  return differ == 0 ? 0 : differ / expected.size();
}
