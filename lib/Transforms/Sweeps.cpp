// Adds a kernel that fills shared tables for a later one.

#include "Sweeps.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;

static KernelOp addSweepBeside(KernelOp kernel, bool isAfter, const Twine &name,
                               int64_t rows, SymbolTable &symbols) {
  Location loc = kernel.getLoc();
  ImplicitLocOpBuilder builder(loc, kernel);
  if (isAfter)
    builder.setInsertionPointAfter(kernel);
  auto sweep = KernelOp::create(
      builder, name.str(), builder.getI64IntegerAttr(rows), nullptr, nullptr);
  symbols.insert(sweep);
  builder.createBlock(&sweep.getCount());
  YieldOp::create(builder, createIndex(builder, loc, rows));
  builder.createBlock(&sweep.getBodyRegion(), {}, builder.getI32Type(), loc);
  YieldOp::create(builder, ValueRange());

  for (auto program : kernel->getParentRegion()->getOps<ProgramOp>()) {
    SmallVector<Attribute> names;
    for (Attribute each : program.getKernels()) {
      names.push_back(each);
      if (each == FlatSymbolRefAttr::get(kernel))
        names.insert(names.end() - !isAfter, FlatSymbolRefAttr::get(sweep));
    }
    program.setKernelsAttr(builder.getArrayAttr(names));
  }
  return sweep;
}

KernelOp transforms::addSweepBefore(KernelOp reader, const Twine &name,
                                    int64_t rows, SymbolTable &symbols) {
  return addSweepBeside(reader, /*isAfter=*/false, name, rows, symbols);
}

KernelOp transforms::addSweepAfter(KernelOp writer, const Twine &name,
                                   int64_t rows, SymbolTable &symbols) {
  return addSweepBeside(writer, /*isAfter=*/true, name, rows, symbols);
}
