// Finds the addresses of gathers and scatters, and divides them into runs that
// one instruction can move.

#include "Emitter.h"

#include "phasec/Dialect/Tile/Upkeep.h"

#include "phasec/Analysis/Indices.h"
#include "phasec/Dialect/Tile/Columns.h"

#include <cmath>
#include <numeric>

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;

/// Every buffer is aligned at least this well, and no access is wider.
static constexpr int64_t widestAccess = 16;

Emitter::Tensor &Emitter::tensorOf(Value handle) {
  auto table = handle.getDefiningOp<phase::TableOp>();
  FlatSymbolRefAttr name =
      table ? table.getTensorAttr()
            : handle.getDefiningOp<phase::SinkOp>().getTensorAttr();
  return tensors.find(name.getAttr())->second;
}

void Emitter::moveTensor(Value handle, Value offset) {
  Tensor &tensor = tensorOf(handle);
  unsigned bits = phase::contentsOf(handle).getElementTypeBitWidth();
  tensor.pointer = code.advance(tensorPointer(tensor.parameter),
                                code.builder.getIntegerType(bits), offset);
}

Value Emitter::pointerOf(Value handle) {
  Tensor &tensor = tensorOf(handle);
  if (!tensor.pointer)
    code.atEntry([&] { tensor.pointer = tensorPointer(tensor.parameter); });
  return tensor.pointer;
}

Address Emitter::placeOf(Value handle, ValueRange indices) {
  // A GPU reads a columnar tensor only for the items that are running.
  bool hasRow =
      !code.isSimd() && tensorOf(handle).columnar &&
      analysis::isBelow(indices[0], phase::contentsOf(handle).getDimSize(0));
  return placeAt(
      handle,
      llvm::map_to_vector(indices, [&](Value each) { return scalar(each); }),
      hasRow);
}

Address Emitter::placeAt(Value handle, ArrayRef<Value> indices, bool hasRow) {
  RankedTensorType contents = phase::contentsOf(handle);
  const Tensor &tensor = tensorOf(handle);
  Address place{.base = pointerOf(handle),
                .storage = contents.getElementType(),
                .start = code.i32(0),
                .first = code.i32(0),
                .alignment = widestAccess,
                .valid = code.boolean(true),
                .readOnly = tensor.readOnly,
                .addOnly = tensor.addOnly};
  if (auto table = handle.getDefiningOp<phase::TableOp>())
    place.isStreamed = table->hasAttr(tile::streamedName);
  // No arithmetic is done in `bf16`, so its bits are all that LLVM need know
  // of.
  if (place.storage.isBF16())
    place.storage = code.builder.getI16Type();
  if (place.storage.isInteger(1))
    place.storage = code.builder.getIntegerType(tensor.columnar ? 32 : 8);
  int64_t rowLength = 0;
  if (tensor.columnar) {
    assert(!indices.empty() && "columns are read by row");
    place.bits = tile::wordsOfBits(contents);
    rowLength = place.bits ? tile::wordsOfBits(contents)
                           : phase::sizeOf(phase::rowType(contents));
    int64_t bytes = place.storage.getIntOrFloatBitWidth() / 8;
    bool wide = rowLength * bytes % widestAccess == 0;
    place.word = (wide && !code.isSimd() ? widestAccess : 4) / bytes;
    rowLength = llvm::alignTo(rowLength, place.word);
    place.panel = code.isSimd() ? contents.getDimSize(0) : tile::rowsPerPanel;
  }

  for (auto [axis, given] : llvm::enumerate(indices)) {
    Value index = given;
    int64_t stride = phase::sizeOf(phase::rowType(contents, axis + 1));
    // The rows of a call are only indexed by the item, which is in range.
    if (!contents.isDynamicDim(axis) && (axis || !hasRow))
      place.valid =
          code.both(place.valid, code.less(index, contents.getDimSize(axis)));
    if (tensor.columnar && axis == 0) {
      place.start = code.mul(index, place.word);
      if (!code.isSimd() && rowLength > place.word)
        place.start = code.add(
            place.start, code.mul(code.div(index, place.panel),
                                  place.panel * (rowLength - place.word)));
      continue;
    }
    if (!contents.hasStaticShape())
      index = code.convert<arith::ExtUIOp>(index, code.builder.getI64Type());
    Value &offset = tensor.columnar ? place.first : place.start;
    Value step = code.mul(index, stride);
    offset = IrBuilder::asInteger(offset) == 0 ? step : code.add(offset, step);
    place.alignment = std::gcd(place.alignment, stride);
  }
  if (!IrBuilder::isConstant(place.first) || indices.size() > 1)
    place.first = code.orZero(place.valid, place.first);
  return place;
}

VectorAccess Emitter::runAt(const Address &place, Value position,
                            int64_t length) {
  if (!place.panel)
    return {place, position, length};
  position = code.add(place.first, position);
  Value words =
      code.mul(code.div(position, place.word), place.word * place.panel);
  return {place, code.add(words, code.rem(position, place.word)), length};
}

int64_t Emitter::runLength(const Address &place, int64_t size) {
  int64_t widest = 8 * widestAccess / place.storage.getIntOrFloatBitWidth();
  return std::gcd(std::gcd(size, place.alignment),
                  place.panel ? place.word : widest);
}

Value Emitter::fromStorage(Value value, Type element) {
  Type storage = getElementTypeOrSelf(value);
  if (storage == element)
    return value;
  if (storage.isF16())
    return code.convert<arith::ExtFOp>(value, element);
  if (storage.isInteger(16))
    return code.convert<arith::BitcastOp>(
        code.mul(code.convert<arith::ExtUIOp>(value, code.builder.getI32Type()),
                 1 << 16),
        element);
  return code.compare(arith::CmpIPredicate::ne, value, code.zero(storage));
}

/// The bits of the nearest `bf16`; of the even one in a tie.
static Value roundToBf16(IrBuilder &code, Value value) {
  Value bits = code.convert<arith::BitcastOp>(value, code.builder.getI32Type());
  Value odd = code.rem(code.div(bits, 1 << 16), 2);
  Value rounded = code.div(code.add(code.add(bits, 0x7fff), odd), 1 << 16);
  Value isNumber = code.compare(arith::CmpFPredicate::ORD, value, value);
  return code.convert<arith::TruncIOp>(
      code.select(isNumber, rounded, code.i32(0x7fff)),
      code.builder.getI16Type());
}

Value Emitter::toStorage(Value value, Type storage) {
  if (storage.isInteger(16) && getElementTypeOrSelf(value).isF32())
    return roundToBf16(code, value);
  if (getElementTypeOrSelf(value) == storage)
    return value;
  return storage.isF16() ? code.convert<arith::TruncFOp>(value, storage)
                         : code.convert<arith::ExtUIOp>(value, storage);
}

LazyValue Emitter::read(const Address &place, int64_t size, Type element) {
  int64_t length = runLength(place, size);
  auto array =
      std::make_shared<Array>(size, [=, this](Array &self, int64_t at) {
        if (place.bits)
          return readBit(place, at);
        int64_t first = at - at % length;
        SmallVector<Value> values = load(runAt(place, code.i32(first), length));
        for (auto [each, value] : llvm::enumerate(values))
          self.known[first + each] = fromStorage(value, element);
        return self.known[at];
      });
  array->window = [=, this](Value first, int64_t alignment, int64_t size,
                            Value valid) {
    Address inner = place;
    Value &offset = place.panel ? inner.first : inner.start;
    if (getElementTypeOrSelf(offset).isInteger(64))
      first = code.convert<arith::ExtUIOp>(first, code.builder.getI64Type());
    offset = code.add(offset, first);
    inner.alignment = std::gcd(place.alignment, alignment);
    inner.valid = code.both(place.valid, valid);
    return read(inner, size, element);
  };
  return array;
}

void Emitter::scatter(phase::ScatterOp op, const Address &place,
                      LazyValue value) {
  int64_t length = runLength(place, value->size);
  for (int64_t first = 0; first < value->size; first += length) {
    SmallVector<Value> values;
    for (int64_t at = first; at < first + length; ++at)
      values.push_back(toStorage(value->at(at), place.storage));
    write(runAt(place, code.i32(first), length), values, op.getCombine());
  }
}

Value Emitter::identity(phase::Combine combine, Type element) {
  if (combine == phase::Combine::Add)
    return code.zero(element);
  return element.isF32() ? code.f32(-INFINITY) : code.i32(INT32_MIN);
}

Value Emitter::combineAtomically(Value pointer, Value value,
                                 phase::Combine combine) {
  using Kind = LLVM::AtomicBinOp;
  bool real = value.getType().isF32();
  Kind kind = combine == phase::Combine::Add ? (real ? Kind::fadd : Kind::add)
                                             : (real ? Kind::fmax : Kind::max);
  return code.create<LLVM::AtomicRMWOp>(kind, pointer, value,
                                        LLVM::AtomicOrdering::monotonic);
}
