// A block with some of its branches opened, so that their ops can be dealt out
// one by one.

#ifndef PHASEC_SCHEDULE_FLATBLOCK_H
#define PHASEC_SCHEDULE_FLATBLOCK_H

#include "phasec/Dialect/Phase/Ops.h"

#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/SetVector.h"

namespace phasec::schedule {

/// An op from an opened branch stands in the block itself, and has a
/// *predicate*: the condition under which it ran. The branch's results are
/// selects. All ops are total, so running one without its predicate changes no
/// value; but it takes time, and zero times an infinite derivative is NaN. So
/// ops are put back under their predicates wherever those are at hand.
class FlatBlock {
public:
  /// Opens the branches without writes that `shouldOpen` picks.
  FlatBlock(mlir::Block &block,
            llvm::function_ref<bool(mlir::scf::IfOp)> shouldOpen);

  /// Null if the op always runs.
  mlir::Value getPredicate(mlir::Operation *op) const {
    return predicates.lookup(op);
  }

  /// For the predicate of a nested branch, that of the branch around it.
  mlir::Value getEnclosing(mlir::Value predicate) const {
    return enclosing.lookup(predicate);
  }

  /// Lifts an op out of its branches, from the innermost, until `canKeep`
  /// accepts its predicate.
  void speculate(mlir::Operation *op,
                 llvm::function_ref<bool(mlir::Value)> canKeep);

  /// What an op uses, its predicate included.
  llvm::SmallVector<mlir::Value> getInputs(mlir::Operation *op) const;

  /// The values of the block that `values` are, or are computed from, looking
  /// no further than those that `isGiven`.
  llvm::SetVector<mlir::Value>
  findAncestors(llvm::ArrayRef<mlir::Value> values,
                llvm::function_ref<bool(mlir::Value)> isGiven) const;

  /// Some of a loop's body, to become the body of another loop.
  struct Part {
    /// The carried values that it keeps. It always has the index.
    llvm::SmallVector<mlir::Value> carried;
    /// The guards and writes that it keeps.
    llvm::SmallVector<mlir::Operation *> effects;
    llvm::SmallVector<mlir::Value> yields;
  };

  /// What a part yields, and what its guards and writes use.
  llvm::SmallVector<mlir::Value> getWanted(const Part &part) const;

  /// Copies what a part needs, with its branches closed. A value that has an
  /// array in `stacks` is not computed, but read from there.
  std::unique_ptr<mlir::Block> copy(const Part &part,
                                    const mlir::IRMapping &stacks) const;

  /// Puts the block's own ops back under their predicates.
  void close();

private:
  void open(mlir::Block &source, mlir::Value predicate,
            llvm::function_ref<bool(mlir::scf::IfOp)> shouldOpen);

  mlir::Block &block;
  llvm::DenseMap<mlir::Operation *, mlir::Value> predicates;
  llvm::DenseMap<mlir::Value, mlir::Value> enclosing;
};

} // namespace phasec::schedule

#endif // PHASEC_SCHEDULE_FLATBLOCK_H
