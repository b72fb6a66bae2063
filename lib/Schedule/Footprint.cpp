// What a kernel reads and writes, and so which others it may pass or join.

#include "Footprint.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;
using namespace phasec::schedule;

/// The way to combine, or the constant that is set; else null.
static Attribute commutingClassOf(Operation *op) {
  auto write = dyn_cast<ScatterOp>(op);
  if (!write)
    return {};
  if (write.getCombine() != Combine::Set)
    return write.getCombineAttr();
  Attribute constant;
  if (!matchPattern(write.getValue(), m_Constant(&constant)))
    return {};
  // Wrapped, so that no constant can be taken for a way to combine.
  return ArrayAttr::get(op->getContext(), constant);
}

Footprint::Footprint(KernelOp kernel) {
  auto addUses = [&](Value handle, FlatSymbolRefAttr tensor, bool writes) {
    for (Operation *user : handle.getUsers()) {
      bool isOwn = isa<GatherOp, ScatterOp>(user) &&
                   user->getNumOperands() > 1u + writes &&
                   user->getOperand(1) == kernel.getItem();
      add(tensor.getAttr(),
          {writes, isOwn ? sizeOf(rowType(contentsOf(handle))) : 0,
           commutingClassOf(user)});
    }
  };
  kernel.walk([&](Operation *op) {
    if (auto table = dyn_cast<TableOp>(op))
      addUses(table, table.getTensorAttr(), /*writes=*/false);
    else if (auto sink = dyn_cast<SinkOp>(op))
      addUses(sink, sink.getTensorAttr(), /*writes=*/true);
  });
  if (FlatSymbolRefAttr report = kernel.getReportAttr())
    add(report.getAttr(), {/*writes=*/true, 0, {}});
}

void Footprint::add(StringAttr tensor, Access access) {
  if (auto &known = accesses[tensor]; !llvm::is_contained(known, access))
    known.push_back(access);
}

void Footprint::add(const Footprint &other) {
  for (const auto &[tensor, list] : other.accesses)
    for (Access access : list)
      add(tensor, access);
}

Order Footprint::orderAfter(const Footprint &earlier) const {
  Order order = Order::Free;
  for (const auto &[tensor, list] : accesses)
    for (Access first : earlier.accesses.lookup(tensor))
      for (Access second : list) {
        if ((!first.writes && !second.writes) ||
            (first.commutes && first.commutes == second.commutes))
          continue;
        // A launch does not see its own writes.
        if (!second.writes || !first.ownRow || first.ownRow != second.ownRow)
          return Order::Whole;
        order = Order::ByItem;
      }
  return order;
}
