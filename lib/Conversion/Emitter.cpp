// Walks a kernel's ops and hands each to the code that emits it.

#include "Emitter.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;

Emitter::Emitter(tile::KernelOp kernel, LLVM::LLVMFuncOp function, int64_t simd)
    : kernel(kernel), schedule(kernel.getScheduleAttr()), code(function, simd),
      constants(code, function), mask(code.boolean(true)) {
  for (auto [parameter, name] : llvm::enumerate(kernel.getTensors()))
    tensors[name].parameter = parameter;
  kernel.walk([&](Operation *op) {
    if (auto table = dyn_cast<phase::TableOp>(op)) {
      tensorOf(table).addOnly = false;
      tensorOf(table).columnar = phase::tensorOf(table).getColumnar();
    } else if (auto sink = dyn_cast<phase::SinkOp>(op)) {
      tensorOf(sink).readOnly = false;
      tensorOf(sink).columnar = phase::tensorOf(sink).getColumnar();
    } else if (auto claim = dyn_cast<phase::ClaimOp>(op)) {
      tensorOf(claim.getSink()).addOnly = false;
    } else if (auto write = dyn_cast<phase::ScatterOp>(op)) {
      tensorOf(write.getSink()).addOnly &=
          write.getCombine() == phase::Combine::Add &&
          phase::isFloat(write.getValue().getType());
    }
  });
}

Value Emitter::emitCount() {
  return emitBlock(kernel.getCount().front(), {})[0]->at(0);
}

void Emitter::emitItem(Value index, Value active) {
  mask = active;
  emitBlock(*kernel.getBody(), {Array::of(index)});
  mask = code.boolean(true);
}

SmallVector<LazyValue> Emitter::emitBlock(Block &block,
                                          ArrayRef<LazyValue> arguments,
                                          Operation *last) {
  for (auto [source, array] : llvm::zip_equal(block.getArguments(), arguments))
    arrays[source] = array;
  for (Operation &op : block.without_terminator()) {
    code.loc = op.getLoc();
    emitOp(&op);
    if (&op == last)
      return {};
  }
  return llvm::map_to_vector(block.getTerminator()->getOperands(),
                             [&](Value source) { return held(source); });
}

Type Emitter::registerType(Type type) {
  return phase::isFloat(type) ? code.builder.getF32Type()
                              : getElementTypeOrSelf(type);
}

void Emitter::bind(Value source, const LazyValue &array) {
  bindLazily(source, array);
  if (array->size < 8)
    array->elements();
}

void Emitter::bindLazily(Value source, LazyValue array) {
  if (!std::exchange(array->code, &code))
    array->line = source.getLoc();
  arrays[source] = std::move(array);
}

void Emitter::emitOp(Operation *op) {
  llvm::TypeSwitch<Operation *>(op)
      .Case<phase::TableOp, phase::SinkOp>([](auto) {})
      .Case([&](scf::IfOp branch) { emitIf(branch); })
      .Case([&](phase::MapOp map) { emitMap(map); })
      .Case([&](phase::ScanOp scan) { emitScan(scan); })
      .Case([&](phase::GuardOp guard) { emitGuard(guard); })
      .Case([&](phase::ClaimOp op) { bind(op, Array::of(claim(op))); })
      .Case([&](phase::GatherOp gather) {
        Address place = placeOf(gather.getTable(), gather.getIndices());
        LazyValue array = read(place, phase::sizeOf(gather.getType()),
                               registerType(gather.getType()));
        // The kernel's own writes must come after this read.
        bind(gather, place.readOnly ? array : Array::of(array->elements()));
      })
      .Case([&](phase::ScatterOp write) {
        if (write.getCombine() == phase::Combine::Append)
          return append(write);
        Address place = placeOf(write.getSink(), write.getIndices());
        if (place.bits)
          return writeBits(place, *held(write.getValue()));
        scatter(write, place, held(write.getValue()));
      })
      .Case([&](arith::TruncFOp narrow) {
        // Rounding waits for a write, unless the op says how to round.
        LazyValue input = held(narrow.getIn());
        if (!narrow.getRoundingmode())
          return bind(narrow, input);
        SmallVector<Value> elements = input->elements();
        for (Value &element : elements)
          element = fromStorage(toStorage(element, code.builder.getF16Type()),
                                element.getType());
        bind(narrow, Array::of(elements));
      })
      .Case<phase::ReshapeOp, arith::ExtFOp>(
          [&](auto) { bind(op->getResult(0), held(op->getOperand(0))); })
      .Default([&](Operation *) {
        auto operands = llvm::map_to_vector(
            op->getOperands(), [&](Value source) { return held(source); });
        LazyValue result = emitArrayOp(op, operands);
        if (!result)
          result = std::make_shared<Array>(
              phase::sizeOf(op->getResult(0).getType()),
              [this, op, operands](Array &, int64_t position) {
                SmallVector<Value, 3> elements;
                for (const LazyValue &operand : operands)
                  elements.push_back(
                      operand->at(operand->size == 1 ? 0 : position));
                return apply(op, elements);
              });
        bind(op->getResult(0), result);
      });
}
