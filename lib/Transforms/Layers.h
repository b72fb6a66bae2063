// Divides a kernel's ops into those that will work on chunks and the others,
// and finds where the loops over chunks must end.

#ifndef PHASEC_TRANSFORMS_LAYERS_H
#define PHASEC_TRANSFORMS_LAYERS_H

#include "phasec/Dialect/Tile/Ops.h"

namespace phasec::transforms {

/// An op that only passes on a run of its operand's elements.
struct View {
  static std::optional<View> of(mlir::Operation *op);

  mlir::Value source;
  int64_t start = 0;
};

/// Whether the blocks of this op get loops over chunks of their own.
bool holdsTiledBlocks(mlir::Operation *op);

/// A *root* takes a whole array, and gives a buffer, a number or a write. It is
/// a `tile.narrow`, a `phase.sum`, a `tile.greatest`, a `phase.scatter`, or a
/// *keep*: a cast to the same type, which stands for a buffer until the loops
/// are made.
///
/// The constructor adds roots, so that each product's input is in a buffer, and
/// so that only chunked ops and roots use what follows from a product.
class Layers {
public:
  explicit Layers(tile::KernelOp kernel);

  /// The kernel's body and the tiled blocks in it, outermost
  /// first.
  llvm::ArrayRef<mlir::Block *> blocks() const { return tiledBlocks; }
  bool isRoot(mlir::Operation *op) const { return roots.contains(op); }
  /// Whether a chunk of it follows from chunks of its op's operands.
  bool isChunked(mlir::Value value) const { return chunked.contains(value); }
  /// Whether a product leads to it, with no root between.
  bool needsProduct(mlir::Value value) const {
    return chunked.lookup(value).products;
  }
  /// Whether nothing in the kernel can tell when this read or write happens.
  bool isMovable(mlir::Operation *access) const;

  /// A concatenation that is only narrowed is not made. Each of its parts has a
  /// `tile.narrow` as a root, which stands for a part of the whole one.
  struct Part {
    mlir::Operation *whole = nullptr;
    int64_t offset = 0;
  };
  /// For any other root, the root itself.
  Part partOf(mlir::Operation *root) const {
    return parts.lookup_or(root, Part{root});
  }
  bool hasParts(mlir::Operation *root) const {
    return divided.contains(inputOf(root).getDefiningOp());
  }

  /// The array that a root takes.
  static mlir::Value inputOf(mlir::Operation *root);
  /// The result of the root that holds a product's input.
  static mlir::Value inputOf(tile::MmaOp product);

private:
  /// What leads to a value that cannot be read from just any column.
  struct Anchors {
    bool products = false, bits = false;
  };

  void visit(mlir::Block &block);
  bool canChunk(mlir::Operation *op) const;
  bool canEnd(mlir::Operation *op) const;
  void addChunked(mlir::Operation *op);
  void addRoot(mlir::Operation *op);
  void addProduct(tile::MmaOp product);
  void addOther(mlir::Operation *op);
  void joinShortParts(phase::ConcatOp concat);

  bool isInMemory(mlir::Value value) const;
  mlir::Value addKeep(mlir::Value value);
  /// Has all its users read the buffer.
  mlir::Value keep(mlir::Value value);
  void keepIfComputed(mlir::Value value);
  void keepForWholeUse(mlir::Value value);
  /// `array`, as numbers that `f16` holds, and their unit if they have one.
  std::pair<mlir::Value, mlir::Value> narrowed(mlir::Value array,
                                               tile::MmaOp product);
  std::pair<mlir::Value, mlir::Value> withoutUnit(mlir::OpBuilder &builder,
                                                  mlir::Value array);

  llvm::SmallVector<mlir::Block *> tiledBlocks;
  llvm::DenseSet<mlir::Operation *> roots, divided;
  llvm::DenseMap<mlir::Operation *, Part> parts;
  llvm::DenseMap<mlir::Value, Anchors> chunked;
  llvm::DenseMap<std::pair<mlir::Value, mlir::Block *>,
                 std::pair<mlir::Value, mlir::Value>>
      operands;
  /// The roots whose concatenations have been replaced by those of their parts.
  llvm::DenseMap<std::pair<mlir::Value, mlir::Block *>, tile::NarrowOp> narrows;
  struct Accesses {
    int64_t reads = 0, sets = 0, adds = 0;
  };
  llvm::DenseMap<mlir::Operation *, Accesses> accesses;
};

} // namespace phasec::transforms

#endif // PHASEC_TRANSFORMS_LAYERS_H
