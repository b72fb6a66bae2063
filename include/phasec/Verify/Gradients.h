// Checks a program's derivatives, in the f64 interpreter.

#ifndef PHASEC_VERIFY_GRADIENTS_H
#define PHASEC_VERIFY_GRADIENTS_H

#include "phasec/Frontend/Request.h"

namespace phasec::verify {

struct GradientSummary {
  /// The arguments of custom rules that ran, and the params of train blocks.
  int64_t rules = 0, params = 0;
};

/// Compares custom rules, and then gradients, with finite differences on
/// `items` random items. An error shows each wrong one at its place. It looks
/// at all kernels and train blocks, whatever the request's entries.
llvm::Expected<GradientSummary> checkGradients(const frontend::Request &request,
                                               int64_t items, uint32_t seed);

} // namespace phasec::verify

#endif // PHASEC_VERIFY_GRADIENTS_H
