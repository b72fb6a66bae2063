// What each launch must move and compute, estimated from its tile kernel.

#ifndef PHASEC_PIPELINE_COSTS_H
#define PHASEC_PIPELINE_COSTS_H

#include "phasec/Frontend/Request.h"
#include "phasec/Target/Machine.h"

namespace phasec::pipeline {

/// A loop counts as running to its bound, and every branch as taken. What all
/// items share, such as a matrix, is free.
struct Cost {
  /// Read or written where neighbouring items touch neighbouring memory.
  double bytes = 0;
  /// Requests of up to 16 bytes at any other address.
  double reads = 0, writes = 0;
  /// The multiplications and additions of matrix products, without padding.
  double flops = 0;

  void add(const Cost &other, double times);
};

struct KernelCost {
  Cost perItem;
  /// Whether earlier launches decide how many items it has.
  bool countedOnDevice = false;
};

/// One for each kernel of the request's plan, in its order.
llvm::Expected<std::vector<KernelCost>>
estimateCosts(const frontend::Request &request, target::Machine machine);

} // namespace phasec::pipeline

#endif // PHASEC_PIPELINE_COSTS_H
