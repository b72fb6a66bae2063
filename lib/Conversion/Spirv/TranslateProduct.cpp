// Translates `simt.product` to cooperative matrices.
//
// The lanes' vectors are the rows of the left matrix, and stay in the matrix
// units' registers. A loop takes a tile of outputs at a time, for which the
// lanes bring in the weights. Everything passes through shared memory, since
// only a load or a store knows which lane has which element.
//
// An operand is scaled so that its largest element is just below 2^15, and then
// split into the `f16` of its first and its next 11 bits. Of the four products
// of those parts, the smallest is left out.

#include "Translate.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;

namespace {

class ProductTranslator {
public:
  ProductTranslator(ShaderBuilder &code, ShaderMemory &memory,
                    simt::ProductOp op)
      : code(code), memory(memory), op(op), width(code.machine.subgroupWidth),
        m(code.machine.opaqueMatrix.m), n(code.machine.opaqueMatrix.n),
        k(code.machine.opaqueMatrix.k), inputs(std::ssize(op.getInputs())),
        outputs(op.getOutputs()), steps(llvm::divideCeil(inputs, k)),
        lane(code.builtIn(spirv::BuiltIn::SubgroupLocalInvocationId)),
        scratch(code.apply<spirv::ShiftRightLogicalOp>(
            code.scalar(op.getScratch()), 2)) {}

  void translate() {
    code.require(spirv::Capability::CooperativeMatrixKHR);
    code.require(spirv::Capability::Float16);
    code.require(spirv::Capability::GroupNonUniformShuffle);
    Scalars vector(steps * k, code.real(0));
    for (auto [element, input] : llvm::zip_first(op.getInputs(), vector))
      input = code.scalar(element);
    Value exponent = largestExponent(vector);
    SmallVector<Parts> left = loadVectors(vector, exponent);
    code.repeat(code.word(llvm::divideCeil(outputs, n)), [&](Value tile) {
      multiplyTile(left, exponent, code.apply<spirv::IMulOp>(tile, n));
    });
  }

private:
  /// The high and the low part of a pair of floats, or of a matrix.
  using Parts = std::array<Value, 2>;

  /// With its bias, and no less than scaling can make up for. It passes over
  /// what is not finite, which must not turn its neighbours into zeros.
  Value largestExponent(ArrayRef<Value> floats) {
    Value largest = code.word(16 << 24);
    // Adding one to the exponent takes that of an infinity round to zero.
    for (Value x : floats)
      largest = code.apply<spirv::GLUMaxOp>(
          largest,
          code.apply<spirv::IAddOp>(code.apply<spirv::ShiftLeftLogicalOp>(
                                        code.bitcast(code.i32, x), 1),
                                    1 << 24));
    return code.apply<spirv::ISubOp>(
        code.apply<spirv::ShiftRightLogicalOp>(largest, 24), 1);
  }

  Value powerOfTwo(Value biased) {
    return code.bitcast(code.f32,
                        code.apply<spirv::ShiftLeftLogicalOp>(biased, 23));
  }

  /// Stores a pair's high part at a word of the scratch, and its low part
  /// `apart` words later.
  void stage(ArrayRef<Value> pair, Value exponent, Value word, int64_t apart) {
    Value scale = powerOfTwo(
        code.apply<spirv::ISubOp>(code.word(2 * 127 + 14), exponent));
    std::array<Scalars, 2> parts;
    for (Value x : pair) {
      x = code.apply<spirv::FMulOp>(x, scale);
      Value bits = code.apply<spirv::IAddOp>(code.bitcast(code.i32, x), 0x1000);
      parts[0].push_back(code.bitcast(
          code.f32, code.apply<spirv::BitwiseAndOp>(bits, ~0x1fff)));
      parts[1].push_back(code.apply<spirv::FSubOp>(x, parts[0].back()));
    }
    for (auto [which, part] : llvm::enumerate(parts)) {
      Value both = code.compute<spirv::CompositeConstructOp>(
          VectorType::get(2, code.f32), part);
      memory.storeShared(wordAt(code.apply<spirv::IAddOp>(word, which * apart)),
                         code.compute<spirv::GLPackHalf2x16Op>(code.i32, both));
    }
  }

  Value wordAt(Value offset) {
    return memory.sharedWord(code.apply<spirv::IAddOp>(scratch, offset));
  }
  void synchronize() { memory.barrier(spirv::Scope::Subgroup); }

  spirv::MemoryAccessAttr shared() {
    return spirv::MemoryAccessAttr::get(op.getContext(),
                                        spirv::MemoryAccess::NonPrivatePointer);
  }

  /// Both operands lie with `k` inputs side by side.
  Parts loadParts(bool isLeft, int64_t first, int64_t apart) {
    using Use = spirv::CooperativeMatrixUseKHR;
    using Layout = spirv::CooperativeMatrixLayoutKHR;
    Type type = spirv::CooperativeMatrixType::get(
        code.builder.getF16Type(), isLeft ? m : k, isLeft ? k : n,
        spirv::Scope::Subgroup, isLeft ? Use::MatrixA : Use::MatrixB);
    Parts parts;
    for (auto [which, part] : llvm::enumerate(parts))
      part = code.create<spirv::KHRCooperativeMatrixLoadOp>(
          type, wordAt(code.word(first + which * apart)),
          isLeft ? Layout::RowMajor : Layout::ColumnMajor, code.word(k / 2),
          shared(), /*alignment=*/nullptr);
    return parts;
  }

  /// For each step of `k` inputs, a matrix for each `m` lanes.
  SmallVector<Parts> loadVectors(ArrayRef<Value> vector, Value exponent) {
    SmallVector<Parts> left;
    int64_t pairs = k / 2;
    Value own = code.apply<spirv::IMulOp>(lane, pairs);
    for (int64_t step = 0; step < steps; ++step) {
      synchronize();
      for (int64_t pair = 0; pair < pairs; ++pair)
        stage(vector.slice(step * k + 2 * pair, 2), exponent,
              code.apply<spirv::IAddOp>(own, pair), width * pairs);
      synchronize();
      for (int64_t first = 0; first < width; first += m)
        left.push_back(
            loadParts(/*isLeft=*/true, first * pairs, width * pairs));
    }
    return left;
  }

  /// Zero beyond the matrix's edges.
  Value loadWeight(Value output, Value input) {
    Value isInside = code.test<spirv::ULessThanOp>(output, outputs);
    isInside = code.test<spirv::LogicalAndOp>(
        isInside, code.test<spirv::ULessThanOp>(input, inputs));
    if (op.getTransposed())
      std::swap(output, input);
    Value index = code.apply<spirv::IAddOp>(
        code.apply<spirv::IMulOp>(output,
                                  op.getTransposed() ? outputs : inputs),
        input);
    Value bytes = code.apply<spirv::IMulOp>(
        code.resize(code.i64, code.select(isInside, index, code.word(0))), 4);
    Value weight = memory.loadGlobal(
        code.f32,
        code.apply<spirv::IAddOp>(code.scalar(op.getMatrix()), bytes));
    return code.select(isInside, weight, code.real(0));
  }

  /// This lane's share of the weights of a tile of outputs, step by step.
  Scalars loadWeights(Value firstOutput) {
    Scalars weights;
    for (int64_t step = 0; step < steps; ++step) {
      for (int64_t first = 0; first < n * k / 2; first += width) {
        Value word = code.apply<spirv::IAddOp>(lane, first);
        Value output = code.apply<spirv::IAddOp>(
            firstOutput, code.apply<spirv::UDivOp>(word, k / 2));
        Value input = code.apply<spirv::IMulOp>(
            code.apply<spirv::UModOp>(word, k / 2), 2);
        for (int64_t side : {0, 1})
          weights.push_back(loadWeight(
              output, code.apply<spirv::IAddOp>(input, step * k + side)));
      }
    }
    return weights;
  }

  void multiplyTile(ArrayRef<Parts> left, Value exponent, Value firstOutput) {
    Scalars weights = loadWeights(firstOutput);
    Value largest = largestExponent(weights);
    for (int64_t reach = 1; reach < width; reach *= 2)
      largest = code.apply<spirv::GLUMaxOp>(
          largest, Value(code.create<spirv::GroupNonUniformShuffleXorOp>(
                       spirv::Scope::Subgroup, largest, code.word(reach))));

    Type type = spirv::CooperativeMatrixType::get(
        code.f32, m, n, spirv::Scope::Subgroup,
        spirv::CooperativeMatrixUseKHR::MatrixAcc);
    Scalars sums(width / m,
                 code.compute<spirv::CompositeConstructOp>(type, code.real(0)));
    for (ArrayRef<Value> rest = weights; !rest.empty();) {
      synchronize();
      for (int64_t first = 0; first < n * k / 2; first += width) {
        stage(rest.take_front(2), largest,
              code.apply<spirv::IAddOp>(lane, first), n * k / 2);
        rest = rest.drop_front(2);
      }
      synchronize();
      Parts right = loadParts(/*isLeft=*/false, 0, n * k / 2);
      for (Value &sum : sums) {
        const Parts &rows = left.consume_front();
        for (auto [a, b] : {std::pair(1, 0), {0, 1}, {0, 0}})
          sum = code.create<spirv::KHRCooperativeMatrixMulAddOp>(rows[a],
                                                                 right[b], sum);
      }
    }
    keepResults(sums, code.apply<spirv::IAddOp>(exponent, largest),
                firstOutput);
  }

  /// Each lane takes its row, and undoes both scales. Their product may be out
  /// of range, so it is applied in two halves.
  void keepResults(ArrayRef<Value> sums, Value exponents, Value firstOutput) {
    synchronize();
    for (auto [block, sum] : llvm::enumerate(sums))
      code.create<spirv::KHRCooperativeMatrixStoreOp>(
          wordAt(code.word(block * m)), sum,
          spirv::CooperativeMatrixLayoutKHR::ColumnMajor, code.word(width),
          shared(), /*alignment=*/nullptr);
    synchronize();

    Value biased = code.apply<spirv::ISubOp>(exponents, 2 * 14);
    Value half = code.apply<spirv::ShiftRightLogicalOp>(biased, 1);
    Parts factors{powerOfTwo(half),
                  powerOfTwo(code.apply<spirv::ISubOp>(biased, half))};
    for (int64_t column = 0; column < std::min(n, outputs); ++column) {
      Value result = code.bitcast(
          code.f32, memory.loadShared(wordAt(
                        code.apply<spirv::IAddOp>(lane, column * width))));
      for (Value factor : factors)
        result = code.apply<spirv::FMulOp>(result, factor);
      Value output = code.apply<spirv::IAddOp>(firstOutput, column);
      auto keep = [&] {
        code.write(memory.onStack(op.getArray(), output), result);
      };
      // Only the last tile can have too few outputs.
      if (column <= (outputs - 1) % n)
        keep();
      else
        code.branch(code.test<spirv::ULessThanOp>(output, outputs), keep);
    }
  }

  ShaderBuilder &code;
  ShaderMemory &memory;
  simt::ProductOp op;
  int64_t width, m, n, k, inputs, outputs, steps;
  /// The scratch is an index of a word.
  Value lane, scratch;
};

} // namespace

void conversion::translateProduct(ShaderBuilder &code, ShaderMemory &memory,
                                  simt::ProductOp op) {
  ProductTranslator(code, memory, op).translate();
}
