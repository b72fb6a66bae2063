// Differentiates a small kernel, and checks the result in independent ways.

#ifndef PHASEC_TEST_AUTODIFF_GRADIENTCHECK_H
#define PHASEC_TEST_AUTODIFF_GRADIENTCHECK_H

#include "phasec/Interpreter/Interpreter.h"

namespace phasec::test {

/// A kernel of four items whose body defines the `f32` `%loss`. It may use:
///
///   %w          a trained table<4x4xf32>, and %wv, the same as table<16xf32>
///   %x, %y      trained tensor<4xf32>, the rows of a second table
///   %a, %b      their first elements
///   %n          the item's index plus one
///   %c0 .. %c4  i32 constants, and %zero, %half and %one
///   %notes      a sink<4xf32>
class GradientCheck {
public:
  explicit GradientCheck(llvm::StringRef body);

  /// The trained values, which lie in [0.2, 1.2), and the gradient of the sum
  /// of the items' losses: `%w`, then `%x` and `%y`.
  const interpreter::Tensor &parameters() const { return values; }
  const interpreter::Tensor &gradient() const { return derivatives; }

  /// Checks the gradient along each parameter, or along one random direction.
  void expectFiniteDifferences();
  void expectFiniteDifference() { expectFiniteDifference(direction); }

  /// Checks <J v, w> = <v, J^T w>, with J v from each of the first two passes.
  void expectTransposeIdentity();

private:
  using Module = mlir::OwningOpRef<mlir::ModuleOp>;

  interpreter::Tensor runBackward();
  double slopeAlong(const interpreter::Tensor &along) const;
  void expectFiniteDifference(const interpreter::Tensor &along);
  /// Runs `module` with these parameters and initial gradients.
  interpreter::Interpreter run(mlir::ModuleOp module,
                               const interpreter::Tensor &parameters,
                               const interpreter::Tensor &gradients);

  mlir::MLIRContext context;
  Module source;
  /// The module after each pass.
  std::vector<Module> stages;
  interpreter::Tensor values, direction, zeros, derivatives;
};

} // namespace phasec::test

#endif // PHASEC_TEST_AUTODIFF_GRADIENTCHECK_H
