// Adds a kernel that fills shared tables for a later one.

#include "Sweeps.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;

KernelOp transforms::addSweepBefore(KernelOp reader, const Twine &name,
                                    int64_t rows, SymbolTable &symbols) {
  Location loc = reader.getLoc();
  ImplicitLocOpBuilder builder(loc, reader);
  auto sweep = KernelOp::create(
      builder, name.str(), builder.getI64IntegerAttr(rows), nullptr, nullptr);
  symbols.insert(sweep);
  builder.createBlock(&sweep.getCount());
  YieldOp::create(builder, createIndex(builder, loc, rows));
  builder.createBlock(&sweep.getBodyRegion(), {}, builder.getI32Type(), loc);
  YieldOp::create(builder, ValueRange());

  for (auto program : reader->getParentRegion()->getOps<ProgramOp>()) {
    SmallVector<Attribute> names;
    for (Attribute each : program.getKernels()) {
      if (each == FlatSymbolRefAttr::get(reader))
        names.push_back(FlatSymbolRefAttr::get(sweep));
      names.push_back(each);
    }
    program.setKernelsAttr(builder.getArrayAttr(names));
  }
  return sweep;
}
