// Reads of a table at one index plus many small offsets, as a filter makes.

#include "Windows.h"

#include "GpuEmitter.h"
#include "phasec/Analysis/WrittenTensors.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;

/// Staging takes two reads of the table, two stores and two barriers.
static constexpr size_t fewestInWindow = 7;
/// Each lane has room for two rows of four floats.
static constexpr int64_t windowBytesOfLane = 32;

/// Whether an index follows from an argument or from a table's row. Then
/// neighbouring items are unlikely to have close ones.
static bool isScatteredIndex(Value index) {
  SetVector<Value> sources;
  sources.insert(index);
  for (size_t next = 0; next < sources.size(); ++next) {
    Operation *op = sources[next].getDefiningOp();
    if (auto read = dyn_cast_if_present<phase::GatherOp>(op)) {
      if (!llvm::all_of(read.getIndices(), IrBuilder::isConstant))
        return true;
    } else if (op) {
      sources.insert_range(op->getOperands());
    }
  }
  return false;
}

static bool readsShortRow(phase::GatherOp read) {
  phase::TensorOp tensor = phase::tensorOf(read.getTable());
  return read.getIndices().size() == 1 && !tensor.getColumnar() &&
         tensor.getType().hasStaticShape() &&
         tensor.getType().getElementType().isF32() &&
         4 % phase::sizeOf(read.getType()) == 0;
}

void Windows::find() {
  int64_t lanes = items.machine.subgroupWidth;
  if (items.hasProducts || items.lanesPerItem > 1 ||
      !items.traversals.empty() ||
      windowBytesOfLane * lanes * items.schedule.getWarps() >
          items.machine.sharedPerBlock)
    return;
  DenseSet<phase::TensorOp> written = analysis::writtenTensors(items.kernel);
  llvm::MapVector<std::tuple<Block *, Value, Value>, Window> found;
  items.kernel.getBody()->walk([&](phase::GatherOp read) {
    if (!readsShortRow(read) ||
        written.contains(phase::tensorOf(read.getTable())))
      return;
    Value base = read.getIndices()[0];
    auto sum = base.getDefiningOp<arith::AddIOp>();
    std::optional<int64_t> offset =
        sum ? getConstantIntValue(sum.getRhs()) : std::nullopt;
    if (offset)
      base = sum.getLhs();
    Window &window = found[{read->getBlock(), read.getTable(), base}];
    window.table = read.getTable();
    window.base = base;
    window.reads.push_back(read);
    window.offsets.push_back(offset.value_or(0));
  });
  for (Window &window : llvm::make_second_range(found)) {
    auto [least, most] = std::ranges::minmax(window.offsets);
    if (window.reads.size() < fewestInWindow || most - least > lanes ||
        IrBuilder::isConstant(window.base) || isScatteredIndex(window.base))
      continue;
    auto shared = std::make_shared<Window>(std::move(window));
    for (phase::GatherOp read : shared->reads)
      windows[read] = shared;
  }
}

SmallVector<Value> Windows::readRow(const Window &window, Value index) {
  int64_t words =
      phase::sizeOf(phase::rowType(phase::contentsOf(window.table)));
  return items
      .read(items.placeAt(window.table, index), words,
            items.code.builder.getF32Type())
      ->elements();
}

Value Windows::stage(const Window &window, Value first, int64_t beyond) {
  IrBuilder &code = items.code;
  Warp &warp = items.warp;
  int64_t lanes = items.machine.subgroupWidth,
          bytes = windowBytesOfLane * lanes;
  Value memory =
      code.advance(items.sharedMemory(0, bytes * items.schedule.getWarps()),
                   code.builder.getI8Type(), code.mul(warp.index, bytes));

  llvm::SaveAndRestore all(items.mask, code.boolean(true));
  Value index = code.add(first, warp.lane);
  Value further = code.binary<arith::MinUIOp>(warp.lane, code.i32(beyond - 1));
  Value low = code.pack(readRow(window, index)),
        high = code.pack(
            readRow(window, code.add(code.add(first, lanes), further)));

  // A loop is likely to go on with the stride that it had.
  Value last;
  code.atEntry([&] { last = code.variable(code.i32(0)); });
  Value stride = code.sub(first, code.load(first.getType(), last));
  code.store(first, last);
  Address ahead =
      items.placeAt(window.table, code.add(index, code.mul(stride, 2)));
  warp.prefetch(code.advance(ahead.base, ahead.storage,
                             code.orZero(ahead.valid, ahead.start)));

  warp.synchronize();
  code.store(low, code.advance(memory, low.getType(), warp.lane));
  code.store(high,
             code.advance(memory, low.getType(), code.add(warp.lane, lanes)));
  warp.synchronize();
  return memory;
}

bool Windows::emit(Operation *op) {
  std::shared_ptr<Window> window = windows.lookup(op);
  if (!window || !items.converged)
    return false;
  if (window->reads[0] != op)
    return true;
  IrBuilder &code = items.code;
  int64_t least = *llvm::min_element(window->offsets),
          words = phase::sizeOf(op->getResult(0).getType());
  Value own = code.add(items.scalar(window->base), least);
  Value first = items.ofOneItem(own, items.mask),
        distance = code.sub(own, first);
  Value isNear = code.less(distance, items.machine.subgroupWidth);

  Type type = VectorType::get(words, code.builder.getF32Type());
  Value start = code.advance(
      stage(*window, first, *llvm::max_element(window->offsets) - least), type,
      code.orZero(isNear, distance));
  SmallVector<Value> staged;
  for (int64_t offset : window->offsets) {
    Value row =
        code.load(type, code.advance(start, type, code.i32(offset - least)));
    for (int64_t at = 0; at < words; ++at)
      staged.push_back(code.unpack(row, at));
  }
  SmallVector<Value> rows =
      code.unless(code.both(items.mask, code.negate(isNear)), staged, [&] {
        SmallVector<Value> direct;
        for (int64_t offset : window->offsets)
          direct.append(readRow(*window, code.add(own, offset - least)));
        return direct;
      });
  for (auto [number, read] : llvm::enumerate(window->reads))
    items.bind(read, Array::of(ArrayRef(rows).slice(number * words, words)));
  return true;
}
