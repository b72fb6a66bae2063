// Matrix products for a vector of items, as loops around a block of registers.

#include "CpuEmitter.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;

/// The same pointer, in a register of its own. LLVM would otherwise address
/// with a base and an index, which on Intel's cores splits a multiply-add that
/// reads memory into two operations.
static Value inRegister(IrBuilder &code, Value pointer) {
  return code
      .create<LLVM::InlineAsmOp>(
          pointer.getType(), pointer, "", "=r,0", /*has_side_effects=*/false,
          /*is_align_stack=*/false, LLVM::TailCallKind::None,
          LLVM::AsmDialectAttr(), ArrayAttr())
      .getResult(0);
}

/// Covers a range by a loop over blocks of `size`, and then a smaller block.
static void forBlocks(IrBuilder &code, int64_t total, int64_t size,
                      function_ref<void(Value first, int64_t count)> body) {
  code.forRange(total / size,
                [&](Value each) { body(code.mul(each, size), size); });
  if (int64_t rest = total % size)
    body(code.i32(total - rest), rest);
}

void CpuEmitter::multiply(phase::LinearOp op, Value matrix, const Local &x,
                          const Local &y, Value isMember) {
  Type f32 = code.builder.getF32Type(), vector = code.perItem(f32);
  int64_t inputs = x.size, outputs = y.size;
  int64_t inputStride = op.getTransposed() ? outputs : 1;
  int64_t outputStride = op.getTransposed() ? 1 : inputs;

  // Each input is loaded once for a block of sums, and each weight is broadcast
  // straight from memory. The sums take half of the vector registers, of which
  // 32 come with 16 lanes, and 16 with fewer.
  forBlocks(
      code, outputs, width >= 16 ? 16 : 8, [&](Value first, int64_t count) {
        SmallVector<Value> slots;
        for (int64_t each = 0; each < count; ++each)
          slots.push_back(code.variable(code.zero(vector)));
        Value rows = code.advance(matrix, f32, code.mul(first, outputStride));
        forBlocks(
            code, inputs, inputs % 2 ? 1 : 2, [&](Value k, int64_t steps) {
              Value weights = inRegister(
                  code, code.advance(rows, f32, code.mul(k, inputStride)));
              auto sums = llvm::map_to_vector(
                  slots, [&](Value slot) { return code.load(vector, slot); });
              for (int64_t step = 0; step < steps; ++step) {
                Value value = code.load(
                    vector, code.advance(x.pointer, vector, code.add(k, step)));
                for (auto [each, sum] : llvm::enumerate(sums)) {
                  Value at = code.i32(each * outputStride + step * inputStride);
                  sum = code.fma(code.load(f32, code.advance(weights, f32, at)),
                                 value, sum);
                }
              }
              for (auto [sum, slot] : llvm::zip_equal(sums, slots))
                code.store(sum, slot);
            });
        for (auto [each, slot] : llvm::enumerate(slots)) {
          Value sum = code.load(vector, slot);
          Value result = code.advance(y.pointer, vector, code.add(first, each));
          if (!IrBuilder::isTrue(isMember))
            sum = code.select(isMember, sum, code.load(vector, result));
          code.store(sum, result);
        }
      });
}

LazyValue CpuEmitter::product(phase::LinearOp linear) {
  bool isGrouped = phase::isGrouped(linear);
  Local x = stage(linear.getInput());
  Local y = isGrouped ? zeros(linear.getType()) : allocate(linear.getType());
  if (isGrouped)
    forEachMatrix(linear, [&](Value picked, Value isMember) {
      multiply(linear, picked, x, y, isMember);
    });
  else
    multiply(linear, pointerOf(linear.getMatrix()), x, y, code.boolean(true));
  return view(y);
}

/// Interleaving the two halves of the rows, once for each bit of the width,
/// exchanges row and lane.
void CpuEmitter::transpose(MutableArrayRef<Value> rows) {
  int64_t half = width / 2;
  for (int64_t round = 1; round < width; round *= 2) {
    SmallVector<Value> next;
    for (int64_t row = 0; row < width; ++row) {
      SmallVector<int64_t> order;
      for (int64_t lane = 0; lane < width; ++lane)
        order.push_back(lane % 2 * width + row % 2 * half + lane / 2);
      next.push_back(code.create<vector::ShuffleOp>(
          rows[row / 2], rows[half + row / 2], order));
    }
    llvm::copy(next, rows.begin());
  }
}

// The sum runs over the items, so here the lanes are the matrix's columns.
void CpuEmitter::addOuter(Value matrix, const Local &left, const Local &right) {
  Type f32 = code.builder.getF32Type(), vector = code.perItem(f32);
  int64_t padded = llvm::alignTo(right.size, width);

  code.forRange(padded / width, [&](Value block) {
    Value first = code.mul(block, width);
    SmallVector<Value> byItem;
    for (int64_t column = 0; column < width; ++column)
      byItem.push_back(
          code.load(vector, code.advance(right.pointer, vector,
                                         code.add(first, column))));
    transpose(byItem);
    Value inside = padded == right.size
                       ? code.broadcast(code.boolean(true))
                       : code.less(code.add(lanes(), first), right.size);

    // Several rows at a time hide the latency of the multiply-add.
    forBlocks(
        code, left.size, width >= 16 ? 8 : 4, [&](Value row, int64_t count) {
          Value factors =
              inRegister(code, code.advance(left.pointer, vector, row));
          Value corner = code.advance(
              matrix, f32, code.add(code.mul(row, right.size), first));
          auto target = [&](int64_t each) {
            return code.advance(corner, f32, code.i32(each * right.size));
          };
          SmallVector<Value> sums;
          for (int64_t each = 0; each < count; ++each)
            sums.push_back(code.create<LLVM::MaskedLoadOp>(
                vector, target(each), inside, code.zero(vector), 4, false));
          for (auto [item, values] : llvm::enumerate(byItem))
            for (auto [each, sum] : llvm::enumerate(sums)) {
              Value at = code.i32(each * width + item);
              sum = code.fma(code.load(f32, code.advance(factors, f32, at)),
                             values, sum);
            }
          for (auto [each, sum] : llvm::enumerate(sums))
            code.create<LLVM::MaskedStoreOp>(sum, target(each), inside, 4);
        });
  });
}

Local CpuEmitter::onlyFor(Value isMember, const Local &array) {
  Type vector = code.perItem(array.element);
  Local copy = array;
  copy.pointer = code.allocate(vector, llvm::alignTo(array.size, width));
  code.forRange(array.size, [&](Value at) {
    Value all = code.load(vector, code.advance(array.pointer, vector, at));
    code.store(code.orZero(isMember, all),
               code.advance(copy.pointer, vector, at));
  });
  return copy;
}

void CpuEmitter::outerAdd(phase::OuterAddOp op) {
  Local left = stage(op.getRows()), right = stage(op.getColumns());
  if (!phase::isGrouped(op))
    return addOuter(pointerOf(op.getSink()), left, right);
  // Other items are cleared on both sides, since they may hold a NaN.
  forEachMatrix(op, [&](Value matrix, Value isMember) {
    Local rows = onlyFor(isMember, left);
    addOuter(matrix, rows, onlyFor(isMember, right));
  });
}
