// How GLSL, HLSL and WGSL spell types, expressions and declarations.

#include "Spelling.h"

#include "phasec/Dialect/Phase/Ops.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/FormatVariadic.h"

#include <charconv>

using namespace mlir;
using llvm::formatv;

namespace phasec::shaders {

/// By `Language`.
static constexpr Words languages[] = {
    {"glsl",
     {"float", "int", "uint", "bool"},
     {"vec{0}", "ivec{0}", "uvec{0}", "bvec{0}"},
     "",
     "const",
     "atan",
     "uintBitsToFloat",
     "unpackHalf2x16({0})",
     "{0}[{1} >> 2]",
     "{0}[{1} >> 2][{1} & 3]"},
    {"hlsl",
     {"float", "int", "uint", "bool"},
     {"float{0}", "int{0}", "uint{0}", "bool{0}"},
     "f",
     "static const",
     "atan2",
     "asfloat",
     "f16tof32(uint2({0}, {0} >> 16))",
     "{0}.Load4(4 * {1})",
     "{0}.Load(4 * {1})"},
    {"wgsl",
     {"f32", "i32", "u32", "bool"},
     {"vec{0}f", "vec{0}i", "vec{0}u", "vec{0}<bool>"},
     "",
     "const",
     "atan2",
     "bitcast<f32>",
     "unpack2x16float({0})",
     "{0}[{1} >> 2]",
     "{0}[{1} >> 2][{1} & 3]"}};

Format formatOf(Type type) {
  Type element = getElementTypeOrSelf(type);
  return {isa<FloatType>(element) ? Scalar::Float
          : element.isInteger(1)  ? Scalar::Bool
                                  : Scalar::Int,
          phase::sizeOf(type)};
}

static std::string operandText(const Expression &operand, Precedence least) {
  return operand.precedence < least ? "(" + operand.text + ")" : operand.text;
}

Offset Offset::operator+(const Offset &other) const {
  const char *plus = terms.empty() || other.terms.empty() ? "" : " + ";
  return {terms + plus + other.terms, constant + other.constant};
}

std::string Offset::text() const {
  if (terms.empty())
    return std::to_string(constant);
  return constant ? terms + " + " + std::to_string(constant) : terms;
}

Offset scaled(const Expression &index, int64_t stride) {
  if (int64_t known; !StringRef(index.text).getAsInteger(10, known))
    return {"", known * stride};
  return {stride == 1 ? operandText(index, Precedence::Sum)
                      : infix(integer(stride), "*", index).text};
}

Expression infix(const Expression &left, StringRef op,
                 const Expression &right) {
  using enum Precedence;
  Precedence own = llvm::StringSwitch<Precedence>(op)
                       .Cases({"+", "-"}, Sum)
                       .Cases({"*", "/", "%"}, Product)
                       .Cases({"<", "<=", "==", "!=", ">=", ">"}, Comparison)
                       .Default(Bitwise);
  Precedence forRight = own == Comparison ? Sum : own == Sum ? Product : Prefix;
  Precedence forLeft = own == Sum || own == Product ? own : forRight;
  return {operandText(left, forLeft) + " " + op.str() + " " +
              operandText(right, forRight),
          own};
}

Expression prefix(StringRef op, const Expression &operand) {
  if (op == "!" && operand.precedence == Precedence::Prefix &&
      operand.text.starts_with("!"))
    return {operand.text.substr(1)};
  return {op.str() + operandText(operand, Precedence::Atom),
          Precedence::Prefix};
}

Expression call(const Twine &function, ArrayRef<Expression> arguments) {
  // WGSL would take `f(a < b, c > d)` for a template.
  auto texts = llvm::map_range(arguments, [&](const Expression &argument) {
    bool isAmbiguous =
        arguments.size() > 1 && argument.precedence == Precedence::Comparison;
    return isAmbiguous ? "(" + argument.text + ")" : argument.text;
  });
  return {(function + "(" + llvm::join(texts, ", ") + ")").str()};
}

Expression subscript(const Variable &variable, const Offset &at) {
  if (variable.format.size == 1)
    return {variable.name};
  if (!variable.format.isArray() && at.terms.empty())
    return {variable.name + "." + "xyzw"[at.constant]};
  return {variable.name + "[" + at.text() + "]"};
}

Expression unsignedInteger(uint32_t value) {
  return {std::to_string(value) + "u"};
}

Expression integer(int64_t value) {
  // A literal has no sign, and 2^31 is no integer.
  return {value == INT32_MIN ? "(-2147483647 - 1)" : std::to_string(value),
          value < 0 ? Precedence::Prefix : Precedence::Atom,
          unsignedInteger(value).text};
}

Spelling::Spelling(Language language)
    : language(language), words(languages[static_cast<int>(language)]) {}

std::string Spelling::type(Format format) const {
  int scalar = static_cast<int>(format.scalar);
  if (format.isArray())
    return formatv("array<{0}, {1}>", words.scalars[scalar], format.size);
  return format.size == 1 ? std::string(words.scalars[scalar])
                          : formatv(words.vectors[scalar], format.size).str();
}

Expression Spelling::real(float value) const {
  char digits[32];
  // The shortest form of the greatest float is above it, which WGSL refuses.
  std::string text(
      digits, std::abs(value) > 3e38f
                  ? std::to_chars(digits, std::end(digits), double(value)).ptr
                  : std::to_chars(digits, std::end(digits), value).ptr);
  if (text.find_first_of(".e") == text.npos)
    text += ".0";
  return {text + words.floatSuffix,
          std::signbit(value) ? Precedence::Prefix : Precedence::Atom};
}

Expression Spelling::zero(Format format) const {
  const Expression zeros[] = {
      real(0), integer(0), unsignedInteger(0), {"false"}};
  return splat(format, zeros[static_cast<int>(format.scalar)]);
}

Expression Spelling::construct(Format format,
                               ArrayRef<Expression> parts) const {
  Expression made = call(type(format), parts);
  if (format.scalar == Scalar::Int && format.size > 1 &&
      llvm::none_of(parts, [](const Expression &part) {
        return part.unsignedText.empty();
      }))
    made.unsignedText =
        call(type({Scalar::Uint, format.size}),
             llvm::map_to_vector(parts,
                                 [](const Expression &part) {
                                   return Expression{part.unsignedText};
                                 }))
            .text;
  return made;
}

Expression Spelling::splat(Format format, const Expression &element) const {
  if (format.size == 1)
    return element;
  if (language != Language::Hlsl)
    return construct(format, element);
  return {"(" + type(format) + ")" + operandText(element, Precedence::Atom),
          Precedence::Prefix};
}

Expression Spelling::toUnsigned(const Expression &value, int64_t size) const {
  if (!value.unsignedText.empty())
    return {value.unsignedText};
  return construct({Scalar::Uint, size}, value);
}

Expression Spelling::toSigned(const Expression &value, int64_t size) const {
  Expression converted = construct({Scalar::Int, size}, value);
  converted.unsignedText = operandText(value, Precedence::Atom);
  return converted;
}

Expression Spelling::choose(const Expression &condition,
                            const Expression &ifTrue,
                            const Expression &ifFalse) const {
  if (isWgsl())
    return call("select", {ifFalse, ifTrue, condition});
  auto part = [](const Expression &operand) {
    return operandText(operand, Precedence::Comparison);
  };
  return {part(condition) + " ? " + part(ifTrue) + " : " + part(ifFalse),
          Precedence::Choice};
}

std::string Spelling::typed(const Variable &variable) const {
  const auto &[name, format] = variable;
  if (isWgsl())
    return name + ": " + type(format);
  if (format.isArray())
    return formatv("{0} {1}[{2}]", type({format.scalar}), name, format.size);
  return type(format) + " " + name;
}

std::string Spelling::immutable(const Variable &variable) const {
  return (isWgsl() ? "let " : "") + typed(variable);
}

std::string Spelling::mutated(const Variable &variable) const {
  return (isWgsl() ? "var " : "") + typed(variable);
}

std::string Spelling::global(const Variable &variable) const {
  return words.constant + (" " + typed(variable));
}

std::string Spelling::list(Format format, ArrayRef<Expression> elements) const {
  if (isWgsl() || !format.isArray())
    return construct(format, elements).text;
  auto texts = llvm::map_range(
      elements, [](const Expression &element) { return element.text; });
  return "{" + llvm::join(texts, ", ") + "}";
}

std::string Spelling::buffer(StringRef name, StringRef block, uint32_t group,
                             uint32_t binding) const {
  // OpenGL knows no sets, and Direct3D 11 no spaces.
  auto groupAs = [&](StringRef words) {
    return group ? (words + Twine(group)).str() : "";
  };
  switch (language) {
  case Language::Glsl:
    return formatv("layout(std430{0}, binding = {1}) readonly buffer {2} {{ "
                   "uvec4 {3}[]; };",
                   groupAs(", set = "), binding, block, name);
  case Language::Hlsl:
    return formatv("ByteAddressBuffer {0} : register(t{1}{2});", name, binding,
                   groupAs(", space"));
  case Language::Wgsl:
    return formatv(
        "@group({0}) @binding({1}) var<storage, read> {2}: array<vec4u>;",
        group, binding, name);
  }
  llvm_unreachable("unknown language");
}

std::string Spelling::signature(StringRef name, ArrayRef<Variable> inputs,
                                ArrayRef<Variable> outputs,
                                std::optional<Format> result) const {
  SmallVector<std::string> parameters;
  for (const Variable &input : inputs)
    parameters.push_back(typed(input));
  for (const Variable &output : outputs)
    parameters.push_back(isWgsl() ? output.name + ": ptr<function, " +
                                        type(output.format) + ">"
                                  : "out " + typed(output));
  std::string head = name.str() + "(" + llvm::join(parameters, ", ") + ")";
  if (isWgsl())
    return "fn " + head + (result ? " -> " + type(*result) : "");
  return (result ? type(*result) : "void") + " " + head;
}

Variable Spelling::written(const Variable &output) const {
  return {isWgsl() ? "(*" + output.name + ")" : output.name, output.format};
}

Expression Spelling::passed(const Variable &output) const {
  return {(isWgsl() ? "&" : "") + output.name};
}

} // namespace phasec::shaders
