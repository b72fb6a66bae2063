// A cotangent as a sum that has not been added up yet.

#ifndef PHASEC_LIB_AUTODIFF_COTANGENT_H
#define PHASEC_LIB_AUTODIFF_COTANGENT_H

#include "phasec/Dialect/Phase/Ops.h"

#include "mlir/IR/Builders.h"

namespace phasec::autodiff {

/// The part of a value that one term of its cotangent covers.
struct Place {
  enum class Kind : uint8_t {
    Whole,
    /// The rows before `dynamic`, the count of the loop that stacked the term.
    /// The term may have more or fewer rows than the value.
    Stacked,
    /// The row at `dynamic`, if there is one.
    DynamicRow,
    /// The row at `offset`.
    Row,
    /// `length` rows from `offset` on.
    Run
  };

  /// The row that `phase.extract` reads at `index`.
  static Place row(mlir::Value index);

  /// The type of this part of a value of type `whole`.
  mlir::Type typeIn(mlir::Type whole) const;

  bool operator==(const Place &) const = default;

  Kind kind = Kind::Whole;
  mlir::Value dynamic;
  int64_t offset = 0, length = 0;
};

/// Terms wait here until their sum is needed, so that rows are never widened to
/// arrays of zeros one by one, and stacked arrays are never added. With no
/// terms it is zero. Terms of `f16` and `f32` may be mixed, and are added in
/// `f32`.
class Cotangent {
public:
  struct Term {
    mlir::Value value;
    Place place;
  };

  void add(mlir::Value value, Place place = {}) {
    list.push_back({value, place});
  }
  llvm::ArrayRef<Term> terms() const { return list; }
  bool isZero() const { return list.empty(); }

  /// Whether no term can reach these rows.
  bool isZero(int64_t offset, int64_t length) const;

  /// Adds the terms up to a value of `type`.
  mlir::Value total(mlir::ImplicitLocOpBuilder &builder, mlir::Type type) const;

  /// Adds up the terms at constant places, which `row` cannot choose from.
  void mergeConstantPlaces(mlir::ImplicitLocOpBuilder &builder,
                           mlir::Type type);

  /// One row, after `mergeConstantPlaces`.
  Cotangent row(mlir::ImplicitLocOpBuilder &builder, mlir::Value index) const;

private:
  llvm::SmallVector<Term, 1> list;
};

/// `type`, with elements of `f32`.
mlir::Type widened(mlir::Type type);

} // namespace phasec::autodiff

#endif // PHASEC_LIB_AUTODIFF_COTANGENT_H
