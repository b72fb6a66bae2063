// `a @ b` for arrays of any rank, as in NumPy, in terms of a matrix times a
// vector.

#include "Elaborate/Build/Products.h"

#include "Elaborate/Build/Arithmetic.h"
#include "Elaborate/Build/Axes.h"
#include "Elaborate/Build/Caller.h"
#include "Elaborate/Build/Maps.h"
#include "Elaborate/Build/Reductions.h"
#include "Elaborate/Build/SharedMatrices.h"
#include "Elaborate/Build/TensorOps.h"

using namespace phasec;
using namespace phasec::frontend;

Value Products::multiply(const Value &left, const Value &right) {
  Shape a = shapeOf(left), b = shapeOf(right);
  if (!left.isNumeric() || !right.isNumeric() ||
      (a.size() == 2 && b.size() < 2))
    return tensorOps.matrixProduct(left, right);
  auto refuse = [&](const Twine &cause) {
    return reporter.error(Diag::ShapeMismatch,
                          "cannot multiply " + describe(left) + " by " +
                              describe(right) + ": " + cause);
  };
  if (a.empty() || b.empty())
    return refuse("a number is multiplied with '*'");
  if (int64_t rows = b[std::max<size_t>(b.size(), 2) - 2]; a.back() != rows)
    return refuse("the left side has " + Twine(a.back()) +
                  " columns, and the right side " + Twine(rows) + " rows");
  if (b.size() > 2) {
    if (a.size() > 2 &&
        !commonShape(ArrayRef(a).drop_back(2), ArrayRef(b).drop_back(2)))
      return refuse("they hold different numbers of matrices");
    return multiplyStacks(left, right);
  }
  if (b.size() == 1)
    return a.size() > 1
               ? multiplyStacks(left, right)
               : reductions.reduceElements(
                     BinaryOp::Add,
                     arithmetic.binary(BinaryOp::Multiply, left, right));

  bool isShared =
      sharedMatrices.isShared(left) && sharedMatrices.isShared(right);
  Value matrix = right;
  if (sharedMatrices.isWorthSharing(right, /*mayUnroll=*/true))
    matrix = sharedMatrices.store(right);
  Value product = multiplyRows(left, matrix);
  // Otherwise each item, or each reader of a row, would multiply again.
  return isShared && a.size() == 2 &&
                 (sharedMatrices.isWorthSharing(left) ||
                  sharedMatrices.isWorthSharing(right) ||
                  sharedMatrices.isWorthSharing(product))
             ? sharedMatrices.store(product)
             : product;
}

/// One side has more than two axes, and is a stack of matrices.
Value Products::multiplyStacks(const Value &left, const Value &right) {
  Shape a = shapeOf(left), b = shapeOf(right);
  size_t rank = std::max(a.size(), b.size());
  int64_t count =
      std::max(a.size() == rank ? a[0] : 1, b.size() == rank ? b[0] : 1);
  return maps.stackRows(count, left.isKnown() && right.isKnown(),
                        [&](const Numeric &i) {
                          return multiply(axes.broadcastRow(left, rank, i),
                                          axes.broadcastRow(right, rank, i));
                        });
}

/// Multiplies each vector along the last axis of `left`.
Value Products::multiplyRows(const Value &left, const Value &matrix) {
  if (!left || !matrix)
    return {};
  size_t rank = shapeOf(left).size();
  const auto *view = matrix.get<TensorView>();
  bool isWhole = view && view->indices.empty();
  // A small tensor is multiplied in `f32`, like any array.
  if (rank == 1 && (!isWhole || sharedMatrices.isWorthSharing(matrix)))
    if (Value product = tensorOps.linear(matrix, left, /*transposed=*/true);
        !product.is<None>())
      return product;
  if (rank > 2 || (rank == 2 && view))
    return maps.stackRows(shapeOf(left)[0], left.isKnown() && matrix.isKnown(),
                          [&](const Numeric &i) {
                            return multiplyRows(maps.rowAt(left, i), matrix);
                          });
  Value rows =
      caller.callWith(caller.libraryMember("prelude", "_multiply"),
                      {rank == 1 ? axes.withNewAxis(left, 0) : left, matrix});
  return rank == 1 ? maps.rowAt(rows, Numeric::integer(0)) : rows;
}
