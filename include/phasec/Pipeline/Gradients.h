// Checks a program's derivatives, in the f64 interpreter.

#ifndef PHASEC_PIPELINE_GRADIENTS_H
#define PHASEC_PIPELINE_GRADIENTS_H

#include "phasec/Frontend/Request.h"

namespace phasec::pipeline {

// Each looks at all kernels and train blocks, whatever the request's entries.

/// The text of a warning for each param that no train block's loss depends on.
/// It is empty for a program with no train block, or with an error.
std::string warnOfUntrained(const frontend::Request &request);

struct GradientSummary {
  /// The arguments of custom rules that ran, and the params of train blocks.
  int64_t rules = 0, params = 0;
};

/// Compares custom rules, and then gradients, with finite differences on
/// `items` random items. An error shows each wrong one at its place.
llvm::Expected<GradientSummary> checkGradients(const frontend::Request &request,
                                               int64_t items, uint32_t seed);

} // namespace phasec::pipeline

#endif // PHASEC_PIPELINE_GRADIENTS_H
