// The functions that multiply a vector by a matrix of the weights file. All
// matrices of one shape and type share one.

#include "Preamble.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using llvm::formatv;

namespace phasec::shaders {

using runtime::DataType;

/// A row is read 16 bytes at a time.
void Preamble::writeRows(Writer &out, const Placement &matrix,
                         const Variable &x, const Variable &y) {
  bool isHalf = matrix.type == DataType::F16;
  int64_t columns = x.format.size, perLoad = isHalf ? 8 : 4;
  const Format four = {Scalar::Float, 4};
  // `first` is a load's first column, and `count` how many of its columns
  // exist.
  auto addLoad = [&](const Offset &load, const Offset &first, int64_t count) {
    Offset at = Offset{"at"} + scaled({"row"}, matrix.rowBytes / 4) + load;
    if (matrix.shape.size() > 2)
      at = at + scaled({"group"}, y.format.size * matrix.rowBytes / 4);
    out.define({"start", {Scalar::Int}}, {at.text()});
    out.define({"w", {Scalar::Uint, 4}},
               {formatv(spelling.words.loadFour, buffer, "start")});
    for (int64_t done = 0; done < count; done += 4) {
      SmallVector<Expression> weights, inputs;
      for (int64_t i = done; i < done + 4; ++i) {
        Expression bits = subscript({"w", four}, {"", isHalf ? i / 2 : i});
        if (!isHalf || i % 2 == 0)
          weights.push_back(isHalf ? halvesOf(bits) : floatOf(bits));
        inputs.push_back(i < count ? subscript(x, first + Offset{"", i})
                                   : spelling.real(0));
      }
      Expression sum = call("dot", {spelling.construct(four, weights),
                                    spelling.construct(four, inputs)});
      out.line("total += " + sum.text + ";");
    }
  };

  out.openLoop("row", integer(y.format.size));
  out.line(spelling.mutated({"total"}) + " = " + spelling.real(0).text + ";");
  int64_t loads = columns / perLoad;
  if (loads) {
    out.openLoop("k", integer(loads));
    addLoad(scaled({"k"}, 4), scaled({"k"}, perLoad), perLoad);
    out.close();
  }
  if (columns % perLoad)
    addLoad({"", 4 * loads}, {"", perLoad * loads}, columns % perLoad);
  out.line(subscript(y, {"row"}).text +
           (isHalf ? " = total * unit;" : " = total;"));
  out.close();
}

/// In Slang, where the sums are f16 too.
void Preamble::writeCooperativeProduct(Writer &out, const Placement &matrix,
                                       const Variable &x, const Variable &y) {
  int64_t rows = y.format.size, columns = x.format.size;
  out.comment(
      "Inputs whose magnitudes add up to 1 cannot overflow an f16 sum.");
  out.line("float norm = 1e-30f;");
  out.line(formatv("[ForceUnroll] for (int i = 0; i < {0}; i++) {{ norm += "
                   "abs({1}); }",
                   columns, subscript(x, {"i"}).text));
  out.line(formatv("CoopVec<half, {0}> inputs;", columns));
  out.line(formatv("[ForceUnroll] for (int k = 0; k < {0}; k++) {{ inputs[k] = "
                   "half({1} / norm); }",
                   columns, subscript(x, {"k"}).text));
  out.line(formatv(
      "CoopVec<half, {0}> sums = coopVecMatMul<half, {0}, {1}>(inputs, "
      "CoopVecComponentType::Float16, {2}, 4 * at, "
      "CoopVecComponentType::Float16, CoopVecMatrixLayout::RowMajor, false, "
      "{3});",
      rows, columns, buffer, matrix.rowBytes));
  out.line(formatv("[ForceUnroll] for (int row = 0; row < {0}; row++) {{ {1} = "
                   "float(sums[row]) * unit * norm; }",
                   rows, subscript(y, {"row"}).text));
}

Expression Preamble::multiply(phase::LinearOp product, const Offset &group,
                              const Expression &input, const Variable &output) {
  Placement matrix = layout.place(product);
  auto defineStart = [&](Writer &out, StringRef name) {
    out.line(spelling.global({name.str(), {Scalar::Int}}) + " = " +
             integer(matrix.offset / 4).text + ";");
  };
  std::string start = once(
      "matrix at " + Twine(matrix.offset),
      matrix.tensor + (matrix.isTransposed ? " transposed" : ""), defineStart);

  bool isGrouped = phase::isGrouped(product);
  auto defineFunction = [&](Writer &out, StringRef name) {
    Variable x{"x", {Scalar::Float, matrix.shape.back()}},
        y{"y", output.format};
    SmallVector<Variable> inputs = {{"at", {Scalar::Int}}, x};
    if (isGrouped)
      inputs.push_back({"group", {Scalar::Int}});
    out.comment("y = W x, where W is the matrix at word `at` of the weights.");
    out.open(spelling.signature(name, inputs, y, {}));
    if (matrix.type == DataType::F16)
      out.define({"unit"}, floatOf(word({"at - 1"})));
    bool mayCooperate = spelling.language == Language::Hlsl &&
                        matrix.type == DataType::F16 && !isGrouped;
    if (mayCooperate) {
      out.append("#ifdef PHASEC_COOPERATIVE_VECTORS\n");
      writeCooperativeProduct(out, matrix, x, y);
      out.append("#else\n");
    }
    writeRows(out, matrix, x, spelling.written(y));
    if (mayCooperate)
      out.append("#endif\n");
    out.close();
  };
  std::string stem = formatv(
      "{0}product_{1}x{2}{3}", isGrouped ? "grouped_" : "", output.format.size,
      matrix.shape.back(), matrix.type == DataType::F16 ? "" : "_f32");
  SmallVector<Expression> arguments = {{start}, input};
  if (isGrouped)
    arguments.push_back({group.text()});
  arguments.push_back(spelling.passed(output));
  return call(once(stem, stem, defineFunction), arguments);
}

} // namespace phasec::shaders
