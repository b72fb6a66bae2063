// The constants and small functions that come before a shader's function. Each
// is written when it is first asked for, after those that it uses.

#ifndef PHASEC_LIB_SHADERS_PREAMBLE_H
#define PHASEC_LIB_SHADERS_PREAMBLE_H

#include "Identifiers.h"
#include "Weights.h"
#include "Writer.h"

namespace phasec::shaders {

/// Operations on scalars for which a language's own differ from Phase's.
enum class Helper : uint8_t {
  ToInt,
  ToUint,
  Remainder,
  Tanh,
  Atan2,
  /// A product that is zero where its first factor is, or where either is; and
  /// a quotient that is where its dividend is.
  Times,
  TimesEither,
  Over,
  /// Exact where the result is a whole number or a short fraction.
  Quotient,
  Root
};

class Preamble {
public:
  Preamble(const Spelling &spelling, Identifiers &identifiers,
           WeightLayout &layout, std::string buffer)
      : spelling(spelling), identifiers(identifiers), layout(layout),
        buffer(std::move(buffer)) {}

  Expression apply(Helper helper, ArrayRef<Expression> arguments);
  /// It may be infinite or NaN.
  Expression real(float value);
  /// A global array or vector. Its elements must be constant expressions.
  Variable constant(StringRef name, Format format,
                    ArrayRef<Expression> elements);

  /// The name of a function that takes a gather's indices, and gives its
  /// result. If that is an array, it takes one more index, and gives an
  /// element.
  std::string reader(phase::GatherOp read);
  /// A call that sets `output` to a product. `group` numbers the matrix that a
  /// grouped one picks.
  Expression multiply(phase::LinearOp product, const Offset &group,
                      const Expression &input, const Variable &output);

  const std::string &text() const { return declarations; }

private:
  using Body = llvm::function_ref<void(Writer &, StringRef name)>;
  /// Runs `write` unless the key is known, and gives the name for `stem`.
  std::string once(const Twine &key, const Twine &stem, Body write);
  /// The same for a function that returns a value.
  Expression function(StringRef name, ArrayRef<Variable> parameters,
                      Format result, ArrayRef<Expression> arguments,
                      llvm::function_ref<Expression(Writer &)> write);

  // These take the buffer's words by their numbers.
  Expression word(const Expression &at);
  Expression floatOf(const Expression &bits);
  Expression halvesOf(const Expression &bits);
  Expression element(const Placement &tensor, Scalar scalar, const Offset &at);

  void writeRows(Writer &out, const Placement &matrix, const Variable &x,
                 const Variable &y);
  void writeCooperativeProduct(Writer &out, const Placement &matrix,
                               const Variable &x, const Variable &y);

  const Spelling &spelling;
  Identifiers &identifiers;
  WeightLayout &layout;
  std::string buffer, declarations;
  llvm::StringMap<std::string> names;
};

} // namespace phasec::shaders

#endif // PHASEC_LIB_SHADERS_PREAMBLE_H
