// Matrix products for a vector of items, as loops around a block of registers.

#include "CpuEmitter.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;

Held CpuEmitter::product(Operation *op, Value matrix, Held input) {
  auto linear = cast<phase::LinearOp>(op);
  Type f32 = code.builder.getF32Type(), vector = code.perItem(f32);
  int64_t inputs = input->size, outputs = phase::sizeOf(linear.getType());
  int64_t inputStride = linear.getTransposed() ? outputs : 1;
  int64_t outputStride = linear.getTransposed() ? 1 : inputs;
  Local x = allocate(linear.getInput().getType());
  Local y = allocate(linear.getType());
  for (int64_t at = 0; at < inputs; ++at)
    code.store(code.broadcast(input->at(at)),
               code.advance(x.pointer, vector, code.i32(at)));

  // Each input is loaded once for a block of sums, and each weight is broadcast
  // straight from memory.
  auto emitSums = [&](Value first, int64_t count) {
    SmallVector<Value> sums;
    for (int64_t each = 0; each < count; ++each)
      sums.push_back(code.variable(code.zero(vector)));
    Value rows =
        code.advance(pointerOf(matrix), f32, code.mul(first, outputStride));
    code.forRange(inputs, [&](Value k) {
      Value value = code.load(vector, code.advance(x.pointer, vector, k));
      Value column = code.advance(rows, f32, code.mul(k, inputStride));
      for (auto [each, sum] : llvm::enumerate(sums)) {
        Value weight = code.load(
            f32, code.advance(column, f32, code.i32(each * outputStride)));
        code.store(code.fma(weight, value, code.load(vector, sum)), sum);
      }
    });
    for (auto [each, sum] : llvm::enumerate(sums))
      code.store(code.load(vector, sum),
                 code.advance(y.pointer, vector, code.add(first, each)));
  };
  // Half of the vector registers: 32 come with 16 lanes, and 16 with fewer.
  int64_t block = width >= 16 ? 16 : 8, rest = outputs % block;
  code.forRange(outputs / block,
                [&](Value each) { emitSums(code.mul(each, block), block); });
  if (rest)
    emitSums(code.i32(outputs - rest), rest);
  return view(y);
}

Value CpuEmitter::stage(Array &array, int64_t length) {
  Type vector = code.perItem(code.builder.getF32Type());
  Value staged = code.allocate(vector, length);
  for (int64_t at = 0; at < length; ++at)
    code.store(at < array.size ? code.broadcast(code.orZero(mask, array.at(at)))
                               : code.zero(vector),
               code.advance(staged, vector, code.i32(at)));
  return staged;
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
void CpuEmitter::outerAdd(phase::OuterAddOp op) {
  Type f32 = code.builder.getF32Type(), vector = code.perItem(f32);
  Held rows = held(op.getRows()), columns = held(op.getColumns());
  int64_t padded = llvm::alignTo(columns->size, width);
  Value left = stage(*rows, rows->size), right = stage(*columns, padded);

  code.forRange(padded / width, [&](Value block) {
    Value first = code.mul(block, width);
    SmallVector<Value> byItem;
    for (int64_t column = 0; column < width; ++column)
      byItem.push_back(code.load(
          vector, code.advance(right, vector, code.add(first, column))));
    transpose(byItem);
    Value inside = padded == columns->size
                       ? code.broadcast(code.boolean(true))
                       : code.less(code.add(lanes(), first), columns->size);

    code.forRange(rows->size, [&](Value row) {
      Value target =
          code.advance(pointerOf(op.getSink()), f32,
                       code.add(code.mul(row, columns->size), first));
      Value factors = code.advance(left, vector, row);
      // Two chains hide the latency of the multiply-add.
      Value sums[] = {code.create<LLVM::MaskedLoadOp>(
                          vector, target, inside, code.zero(vector), 4, false),
                      code.zero(vector)};
      for (auto [item, values] : llvm::enumerate(byItem))
        sums[item % 2] =
            code.fma(code.load(f32, code.advance(factors, f32, code.i32(item))),
                     values, sums[item % 2]);
      code.create<LLVM::MaskedStoreOp>(code.add(sums[0], sums[1]), target,
                                       inside, 4);
    });
  });
}
