// store-sources: stores which row of a layer's inputs each cotangent is for.

#include "phasec/Transforms/Passes.h"

#include "DeadOps.h"
#include "StoredOuters.h"

#include "mlir/IR/IRMapping.h"

namespace phasec::transforms {
#define GEN_PASS_DEF_STORESOURCESPASS
#include "Tile/TransformsPasses.h.inc"
} // namespace phasec::transforms

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;
using namespace phasec::transforms;

/// The one launch that writes a tensor, if each of its items sets its own row.
static tile::KernelOp findWriterOfRows(TensorOp tensor) {
  SmallVector<Operation *> writes;
  auto uses = SymbolTable::getSymbolUses(tensor, tensor->getParentOp());
  for (SymbolTable::SymbolUse use : *uses)
    if (isa<SinkOp>(use.getUser()))
      llvm::append_range(writes, use.getUser()->getUsers());
  auto write = writes.size() == 1 ? dyn_cast<ScatterOp>(writes[0]) : nullptr;
  auto writer =
      write ? dyn_cast<tile::KernelOp>(write->getParentOp()) : nullptr;
  return writer &&
                 llvm::equal(write.getIndices(), ValueRange(writer.getIndex()))
             ? writer
             : nullptr;
}

/// Computes a value of one launch at the end of another. Null unless that reads
/// the same tables, which therefore hold their values by then.
static Value repeatIn(tile::KernelOp writer, Value value, IRMapping &copies) {
  if (Value copy = copies.lookupOrNull(value))
    return copy;
  Operation *op = value.getDefiningOp();
  if (auto table = dyn_cast<TableOp>(op);
      table &&
      !llvm::is_contained(writer.getTensors(), table.getTensorAttr().getAttr()))
    return {};
  if (op->getNumRegions() ||
      !llvm::all_of(op->getOperands(), [&](Value operand) {
        return bool(repeatIn(writer, operand, copies));
      }))
    return {};
  OpBuilder::atBlockTerminator(writer.getBody()).clone(*op, copies);
  return copies.lookup(value);
}

static void storeSources(tile::KernelOp kernel, SymbolTable &symbols) {
  DenseSet<Value> done{kernel.getIndex()};
  for (StoredOuter &outer : findStoredOuters(kernel)) {
    Value source = outer.columns.index;
    if (tableOfOwnRow(source, kernel) || !done.insert(source).second)
      continue;
    TensorOp cotangents = tensorOf(outer.rows.table);
    tile::KernelOp writer = findWriterOfRows(cotangents);
    if (!writer)
      continue;
    IRMapping copies;
    copies.map(kernel.getIndex(), writer.getIndex());
    Value known = repeatIn(writer, source, copies);
    if (!known)
      continue;

    OpBuilder outside(kernel.getContext());
    auto sources = TensorOp::create(
        outside, source.getLoc(), Role::Scratch,
        (cotangents.getSymName() + ".sources").str(),
        stackedType(source.getType(), cotangents.getType().getDimSize(0)));
    sources.setColumnar(true);
    symbols.insert(sources, std::next(cotangents->getIterator()));
    auto builder = ImplicitLocOpBuilder::atBlockTerminator(source.getLoc(),
                                                           writer.getBody());
    ScatterOp::create(builder, Combine::Set, SinkOp::create(builder, sources),
                      writer.getIndex(), known);
    builder.setInsertionPointToStart(kernel.getBody());
    source.replaceAllUsesWith(GatherOp::create(
        builder, TableOp::create(builder, sources), kernel.getIndex()));
  }
  transforms::eraseDeadOps(*kernel.getBody());
}

namespace {

struct StoreSources : transforms::impl::StoreSourcesPassBase<StoreSources> {
  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    for (auto kernel : getOperation().getOps<tile::KernelOp>())
      storeSources(kernel, symbols);
  }
};

} // namespace
