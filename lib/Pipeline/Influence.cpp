// Which inputs of a program a derivative of one of its results can reach.

#include "Influence.h"

#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace phasec;

namespace {

/// Follows float values back to the tensors that they were read from.
class InfluenceFinder {
public:
  explicit InfluenceFinder(phase::ProgramOp program) {
    for (auto name : program.getKernels().getAsRange<FlatSymbolRefAttr>())
      SymbolTable::lookupNearestSymbolFrom(program, name)
          ->walk([&](phase::SinkOp sink) {
            llvm::append_range(writes[phase::tensorOf(sink)], sink->getUsers());
          });
  }

  SmallVector<phase::TensorOp> run(phase::TensorOp result) {
    addWrites(result);
    // Visiting a value adds more.
    for (size_t next = 0; next < values.size();) {
      Value value = values[next++];
      if (auto argument = dyn_cast<BlockArgument>(value))
        visitArgument(argument);
      else
        visitResult(cast<OpResult>(value));
    }
    return tensors.takeVector();
  }

private:
  void add(ValueRange some) {
    for (Value value : some)
      if (isa<phase::TableType>(value.getType()) ||
          phase::isFloat(value.getType()))
        values.insert(value);
  }

  /// A shared table is written by an earlier kernel of the program.
  void addWrites(phase::TensorOp tensor) {
    for (Operation *write : writes.lookup(tensor))
      add(write->getOperands());
  }

  void visitArgument(BlockArgument argument) {
    Operation *owner = argument.getOwner()->getParentOp();
    auto scan = dyn_cast<phase::ScanOp>(owner);
    if (!scan)
      return add(owner->getOperands());
    unsigned carried = argument.getArgNumber() - 1;
    add(scan.getInits()[carried]);
    add(scan.getYield()->getOperand(carried));
  }

  void visitResult(OpResult result) {
    Operation *op = result.getOwner();
    unsigned number = result.getResultNumber();
    if (isa<phase::DetachOp>(op))
      return;
    if (isa<phase::TableOp>(op)) {
      phase::TensorOp tensor = phase::tensorOf(result);
      if (tensors.insert(tensor))
        addWrites(tensor);
      return;
    }
    // Each result of these is what they yield in its place.
    bool isByPlace = isa<phase::ScanOp, phase::MapOp, scf::IfOp>(op);
    for (Region &region : op->getRegions())
      for (Block &block : region) {
        ValueRange yielded = block.getTerminator()->getOperands();
        add(isByPlace ? yielded.slice(number, 1) : yielded);
      }
    if (!isByPlace)
      add(op->getOperands());
    else if (auto scan = dyn_cast<phase::ScanOp>(op);
             scan && number < scan.getInits().size())
      add(scan.getInits()[number]);
  }

  DenseMap<Operation *, SmallVector<Operation *>> writes;
  SetVector<Value> values;
  SetVector<phase::TensorOp, SmallVector<phase::TensorOp>> tensors;
};

} // namespace

SmallVector<phase::TensorOp> pipeline::findInfluences(phase::ProgramOp program,
                                                      phase::TensorOp result) {
  return InfluenceFinder(program).run(result);
}
