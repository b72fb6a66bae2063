// How far computed numbers are from expected ones. Infinities of one sign agree
// and count for nothing, and a NaN on either side gives NaN.

#ifndef PHASEC_LIB_VERIFY_DISTANCES_H
#define PHASEC_LIB_VERIFY_DISTANCES_H

#include "llvm/ADT/ArrayRef.h"

namespace phasec::verify {

/// The L2 norm of the difference over that of `expected`.
double relativeError(llvm::ArrayRef<double> actual,
                     llvm::ArrayRef<double> expected);

/// The same in the maximum norm, where many right numbers cannot hide a wrong
/// one.
double largestError(llvm::ArrayRef<double> actual,
                    llvm::ArrayRef<double> expected);

double fractionThatDiffer(llvm::ArrayRef<double> actual,
                          llvm::ArrayRef<double> expected);

} // namespace phasec::verify

#endif // PHASEC_LIB_VERIFY_DISTANCES_H
