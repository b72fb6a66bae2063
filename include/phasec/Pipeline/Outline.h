// What can be had of a program without compiling it: its tensors and
// signatures, and its results in the interpreter.

#ifndef PHASEC_PIPELINE_OUTLINE_H
#define PHASEC_PIPELINE_OUTLINE_H

#include "phasec/Frontend/Request.h"
#include "phasec/Runtime/Plan.h"

namespace phasec::pipeline {

struct Outline {
  /// It has a kernel for each of the source's, and cannot be run.
  runtime::Plan plan;
  /// The states that the entries read in place of parameters.
  std::vector<std::string> served;
  /// By the buffer of each result: those that its derivatives can reach.
  std::map<uint32_t, std::vector<uint32_t>> influences;
};

llvm::Expected<Outline> outline(const frontend::Request &request);

/// Whether the request has a step whose given items differ in their samples, so
/// that only running it tells how many micro-batches they need.
llvm::Expected<bool> hasUnevenMicroBatches(const frontend::Request &request);

/// Elements in row-major order, by name. Integers are signed.
using Values = std::map<std::string, std::vector<double>>;

/// The results of the request's one entry, in f64. A tensor that is left out is
/// zero.
llvm::Expected<Values> interpret(const frontend::Request &request,
                                 int64_t items, Values arguments,
                                 Values tensors);

} // namespace phasec::pipeline

#endif // PHASEC_PIPELINE_OUTLINE_H
