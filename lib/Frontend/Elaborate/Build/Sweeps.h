// Kernels that run before another's items, and compute tables for them.

#ifndef PHASEC_FRONTEND_ELABORATE_BUILD_SWEEPS_H
#define PHASEC_FRONTEND_ELABORATE_BUILD_SWEEPS_H

#include "Elaborate/Context/Context.h"

namespace phasec::frontend {

struct SweepsPeers {
  class Arithmetic &arithmetic;
  class ArrayOps &arrayOps;
  class Caller &caller;
  class Converter &converter;
  class IntegerChecks &integerChecks;
  class KernelBuilder &kernelBuilder;
  class Lapses &lapses;
  class TensorOps &tensorOps;
  class TypeOps &typeOps;
};

class Sweeps : Part<SweepsPeers> {
public:
  using Part::Part;

  Value declareScratch(const Value &type);
  /// Runs `body` for each index below `count`, before the kernel's own items.
  /// What it gives must hold no run-time value.
  Value sweep(const Value &count, const Value &limit, const Value &body);
  Value claim(const Value &counters, const Value &index);
  /// A value's form, its floats in one array, and its other numbers in another.
  Value pack(const Value &value);
  Value unpack(const Value &form, const Value &floats, const Value &integers);
  /// The same form, with `function` of each member that has none of its own.
  Value mapMembers(const Value &function, const Value &value);
  /// Stops a kernel's sweeps in a step in which it has no items.
  void gateSweeps(phase::KernelOp kernel);
  /// Schedule files name an entry's sweeps by their numbers, so those must not
  /// depend on what else is compiled with it.
  void restartNumbering() { numSweeps = numTables = 0; }

  /// If set, it is the item of the kernel that is being emitted. A sweep may
  /// then use what follows from that, and computes it for its own item.
  mlir::Value repeatedItem;

private:
  std::deque<Tensor> scratch;
  int64_t numSweeps = 0, numTables = 0;
  bool isInSweep = false;
};

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_ELABORATE_BUILD_SWEEPS_H
