// The constants, the arithmetic and the reads of tensors that come before a
// shader's function.

#include "Preamble.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using llvm::formatv;

namespace phasec::shaders {

using runtime::DataType;

std::string Preamble::once(const Twine &key, const Twine &stem, Body write) {
  if (auto known = names.find(key.str()); known != names.end())
    return known->second;
  std::string name = identifiers.global(stem);
  Writer out(spelling);
  write(out, name);
  declarations += "\n" + out.text;
  return names[key.str()] = name;
}

Expression Preamble::function(StringRef name, ArrayRef<Variable> parameters,
                              Format result, ArrayRef<Expression> arguments,
                              function_ref<Expression(Writer &)> write) {
  auto define = [&](Writer &out, StringRef global) {
    out.open(spelling.signature(global, parameters, {}, result));
    out.line("return " + write(out).text + ";");
    out.close();
  };
  return call(once(name, name, define), arguments);
}

Expression Preamble::apply(Helper helper, ArrayRef<Expression> arguments) {
  const Expression a{"a"}, b{"b"}, zero = spelling.real(0);
  auto define = [&](StringRef name, Scalar from, Scalar to,
                    function_ref<Expression(Writer &)> write) {
    Variable parameters[] = {{"a", {from}}, {"b", {from}}};
    return function(name, ArrayRef(parameters, arguments.size()), {to},
                    arguments, write);
  };
  auto onFloats = [&](StringRef name,
                      function_ref<Expression(Writer &)> write) {
    return define(name, Scalar::Float, Scalar::Float, write);
  };
  auto isZero = [&](const Expression &x) { return infix(x, "==", zero); };
  // Defines the value as `rough`, and the closest multiple of 1/256.
  auto snap = [&](Writer &out, const Expression &value) {
    out.comment("A GPU's result may fall just short of a whole number.");
    out.define({"rough"}, value);
    Expression steps = call("round", infix({"rough"}, "*", spelling.real(256)));
    out.define({"snapped"}, infix(steps, "*", spelling.real(0x1p-8)));
  };

  switch (helper) {
  case Helper::ToInt:
    return define("to_int", Scalar::Float, Scalar::Int, [&](Writer &out) {
      out.returnIf(infix(call("abs", a), "<", spelling.real(0x1p31)),
                   spelling.construct({Scalar::Int}, a));
      out.returnIf(infix(a, ">", zero), integer(INT32_MAX));
      return spelling.choose(infix(a, "<", zero), integer(INT32_MIN),
                             integer(0));
    });
  case Helper::ToUint:
    return define("to_uint", Scalar::Float, Scalar::Uint, [&](Writer &out) {
      out.returnIf(infix(a, ">=", spelling.real(0x1p32)),
                   unsignedInteger(UINT32_MAX));
      return spelling.construct({Scalar::Uint},
                                spelling.choose(infix(a, ">", zero), a, zero));
    });
  case Helper::Remainder:
    return define("remainder", Scalar::Int, Scalar::Int, [&](Writer &) {
      return infix(a, "-", infix(infix(a, "/", b), "*", b));
    });
  case Helper::Tanh:
    return onFloats("tanh", [&](Writer &out) {
      out.comment("Some drivers divide two exponentials, which overflow.");
      return call("tanh",
                  call("clamp", {a, spelling.real(-10), spelling.real(10)}));
    });
  case Helper::Atan2:
    return onFloats("atan2", [&](Writer &out) {
      out.returnIf(infix(isZero(a), "&&", isZero(b)), zero);
      return call(spelling.words.atan2, {a, b});
    });
  case Helper::Times:
    return onFloats("times", [&](Writer &) {
      return spelling.choose(isZero(a), zero, infix(a, "*", b));
    });
  case Helper::TimesEither:
    return onFloats("times_either", [&](Writer &) {
      return spelling.choose(infix(isZero(a), "||", isZero(b)), zero,
                             infix(a, "*", b));
    });
  case Helper::Over:
    return onFloats("over", [&](Writer &) {
      return spelling.choose(isZero(a), zero, infix(a, "/", b));
    });
  case Helper::Quotient:
    return onFloats("quotient", [&](Writer &out) {
      snap(out, infix(a, "/", b));
      return spelling.choose({"snapped * b == a", Precedence::Comparison},
                             {"snapped"}, {"rough"});
    });
  case Helper::Root:
    return onFloats("root", [&](Writer &out) {
      snap(out, call("sqrt", a));
      return spelling.choose({"snapped * snapped == a", Precedence::Comparison},
                             {"snapped"}, {"rough"});
    });
  }
  llvm_unreachable("unknown helper");
}

Expression Preamble::real(float value) {
  if (std::isfinite(value))
    return spelling.real(value);
  // WGSL refuses such a constant, but not the result of a function.
  return floatOf({formatv("{0:x}u", std::bit_cast<uint32_t>(value))});
}

Variable Preamble::constant(StringRef name, Format format,
                            ArrayRef<Expression> elements) {
  std::string value = spelling.list(format, elements);
  auto define = [&](Writer &out, StringRef global) {
    out.line(spelling.global({global.str(), format}) + " = " + value + ";");
  };
  return {once(value, name, define), format};
}

Expression Preamble::word(const Expression &at) {
  return function(
      "word", {{"at", {Scalar::Int}}}, {Scalar::Uint}, at, [&](Writer &) {
        return Expression{formatv(spelling.words.loadOne, buffer, "at")};
      });
}

Expression Preamble::floatOf(const Expression &bits) {
  return function(
      "float", {{"bits", {Scalar::Uint}}}, {Scalar::Float}, bits,
      [&](Writer &) { return call(spelling.words.floatOfBits, {{"bits"}}); });
}

Expression Preamble::halvesOf(const Expression &bits) {
  return function("halves", {{"bits", {Scalar::Uint}}}, {Scalar::Float, 2},
                  bits, [&](Writer &out) {
                    // In Slang's SPIR-V, `f16tof32` needs a GPU with 16-bit
                    // types.
                    if (spelling.language == Language::Hlsl) {
                      out.append("#ifdef __SLANG__\n");
                      out.line("return unpackHalf2x16ToFloat(bits);");
                      out.append("#endif\n");
                    }
                    return Expression{
                        formatv(spelling.words.halvesOfBits, "bits")};
                  });
}

/// An f16 is not yet multiplied by its unit.
Expression Preamble::element(const Placement &tensor, Scalar scalar,
                             const Offset &at) {
  Offset start{"", tensor.offset / int64_t(runtime::sizeOf(tensor.type))};
  Expression index{(at + start).text()};
  if (tensor.type == DataType::F16)
    return function(
        "half", {{"at", {Scalar::Int}}}, {Scalar::Float}, index, [&](Writer &) {
          return Expression{halvesOf(word({"at >> 1"})).text + "[at & 1]"};
        });
  return scalar == Scalar::Float ? floatOf(word(index))
         : scalar == Scalar::Int ? spelling.toSigned(word(index))
                                 : infix(word(index), "!=", unsignedInteger(0));
}

std::string Preamble::reader(phase::GatherOp read) {
  Placement tensor = layout.place(read);
  ArrayRef<int64_t> sizes = phase::contentsOf(read.getTable())
                                .getShape()
                                .take_front(read.getIndices().size());
  Format part = formatOf(read.getType());
  Format result = part.isArray() ? Format{part.scalar} : part;

  auto define = [&](Writer &out, StringRef name) {
    SmallVector<Variable> indices;
    for (size_t axis = 0; axis < sizes.size(); ++axis)
      indices.push_back({"i" + std::to_string(axis), {Scalar::Int}});
    if (part.isArray())
      indices.push_back({"k", {Scalar::Int}});
    out.comment(commentText(tensor.tensor) + ": " +
                runtime::describe(tensor.type, tensor.shape));
    out.open(spelling.signature(name, indices, {}, result));
    for (auto [index, size] : llvm::zip(indices, sizes))
      out.returnIf(
          infix(spelling.toUnsigned({index.name}), ">=", unsignedInteger(size)),
          spelling.zero(result));

    // A row of an even number of halves is whole words.
    bool isPaired = tensor.type == DataType::F16 && result.size % 2 == 0;
    Offset row{part.isArray() ? "k" : ""};
    int64_t stride = isPaired ? part.size / 2 : part.size;
    for (size_t axis = sizes.size(); axis--; stride *= sizes[axis])
      row = scaled({indices[axis].name}, stride) + row;
    SmallVector<Expression> parts;
    for (int64_t i = 0; i < (isPaired ? result.size / 2 : result.size); ++i)
      parts.push_back(
          isPaired ? halvesOf(word(
                         {(row + Offset{"", tensor.offset / 4 + i}).text()}))
                   : element(tensor, part.scalar, row + Offset{"", i}));
    Expression value =
        parts.size() == 1 ? parts[0] : spelling.construct(result, parts);
    if (tensor.type == DataType::F16)
      value = infix(value, "*", floatOf(word(integer(tensor.offset / 4 - 1))));
    out.line("return " + value.text + ";");
    out.close();
  };
  return once(Twine(tensor.offset) + runtime::describe(tensor.type, sizes),
              tensor.tensor, define);
}

} // namespace phasec::shaders
