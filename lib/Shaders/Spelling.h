// How GLSL, HLSL and WGSL spell types, expressions and declarations. The rest
// of the printer knows no language.

#ifndef PHASEC_LIB_SHADERS_SPELLING_H
#define PHASEC_LIB_SHADERS_SPELLING_H

#include "phasec/Shaders/Shader.h"

#include "mlir/Support/LLVM.h"

namespace phasec::shaders {

using llvm::ArrayRef;
using llvm::SmallVector;
using llvm::StringRef;
using llvm::Twine;

enum class Scalar : uint8_t { Float, Int, Uint, Bool };

/// A shader's type. Whatever its shape in Phase, a value of one element is a
/// scalar, one of up to four a vector, and any other a flat array.
struct Format {
  Scalar scalar = Scalar::Float;
  int64_t size = 1;

  bool isArray() const { return size > 4; }
};

/// Of a value of the phase dialect, whose integers have no sign.
Format formatOf(mlir::Type type);

/// From the loosest to the tightest. WGSL gives `Bitwise` operators no order,
/// and the logical ones and shifts count among them.
enum class Precedence : uint8_t {
  Choice,
  Bitwise,
  Comparison,
  Sum,
  Product,
  Prefix,
  Atom
};

struct Expression {
  std::string text;
  Precedence precedence = Precedence::Atom;
  /// If it is an unsigned number converted to a signed one: that number.
  std::string unsignedText;
};

struct Variable {
  std::string name;
  Format format;
};

/// An index: a sum at run time, which may be empty, plus a constant.
struct Offset {
  std::string terms;
  int64_t constant = 0;

  Offset operator+(const Offset &other) const;
  std::string text() const;
};

/// `index * stride`.
Offset scaled(const Expression &index, int64_t stride);

Expression infix(const Expression &left, StringRef op, const Expression &right);
/// `!` undoes an earlier one.
Expression prefix(StringRef op, const Expression &operand);
Expression call(const Twine &function, ArrayRef<Expression> arguments);
/// An element of a scalar, a vector or an array.
Expression subscript(const Variable &variable, const Offset &at);
Expression integer(int64_t value);
Expression unsignedInteger(uint32_t value);

/// A row of the table of languages. `{0}` stands for an argument.
struct Words {
  const char *name;
  /// By `Scalar`.
  const char *scalars[4], *vectors[4];
  const char *floatSuffix, *constant, *atan2;
  /// From a word's bits to a float, and to a vector of its two halves.
  const char *floatOfBits, *halvesOfBits;
  /// The four words of a buffer from a multiple of four on, and one word.
  const char *loadFour, *loadOne;
};

class Spelling {
public:
  explicit Spelling(Language language);

  const Language language;
  const Words &words;

  /// Of a scalar or a vector, and in WGSL of an array too.
  std::string type(Format format) const;

  /// It must be finite.
  Expression real(float value) const;
  Expression zero(Format format) const;
  /// Makes a scalar or a vector of its parts, or converts one.
  Expression construct(Format format, ArrayRef<Expression> parts) const;
  Expression splat(Format format, const Expression &element) const;
  /// Keep the bits.
  Expression toUnsigned(const Expression &value, int64_t size = 1) const;
  Expression toSigned(const Expression &value, int64_t size = 1) const;
  /// Both sides may be evaluated.
  Expression choose(const Expression &condition, const Expression &ifTrue,
                    const Expression &ifFalse) const;

  // Declarations, without a value or a semicolon.
  std::string immutable(const Variable &variable) const;
  std::string mutated(const Variable &variable) const;
  std::string global(const Variable &variable) const;
  /// The value of a global array.
  std::string list(Format format, ArrayRef<Expression> elements) const;
  /// A whole declaration. `block` is a name that it may use.
  std::string buffer(StringRef name, StringRef block, uint32_t group,
                     uint32_t binding) const;

  /// What comes before a function's body.
  std::string signature(StringRef name, ArrayRef<Variable> inputs,
                        ArrayRef<Variable> outputs,
                        std::optional<Format> result) const;
  /// An output as its function's body writes it, and as a caller passes it.
  Variable written(const Variable &output) const;
  Expression passed(const Variable &output) const;

private:
  bool isWgsl() const { return language == Language::Wgsl; }
  std::string typed(const Variable &variable) const;
};

} // namespace phasec::shaders

#endif // PHASEC_LIB_SHADERS_SPELLING_H
