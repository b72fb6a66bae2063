// Global loads and writes from lanes. Tables cost by the request rather than by
// the byte, so writes that would meet in memory are added up before they go.

#include "FixedPointSums.h"
#include "GpuEmitter.h"

#include "phasec/Analysis/GroupAdds.h"
#include "phasec/Dialect/Phase/Marks.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;
using phase::Combine;

// Where several lanes work for an item, one might write an element before
// another has read it, or has made an earlier write. That cannot happen in
// the rows and the counts that pass between the launches of a ray loop.
void GpuEmitter::findOrderedAccesses() {
  if (lanesPerItem == 1 && !hasProducts)
    return;
  DenseMap<phase::TensorOp, SmallVector<Operation *>> accesses;
  kernel.walk([&](Operation *op) {
    if (isa<phase::GatherOp, phase::ScatterOp, tile::WriteOp>(op))
      accesses[phase::tensorOf(op->getOperand(0))].push_back(op);
  });
  auto adds = [](Operation *op) {
    auto combine = op->getAttrOfType<phase::CombineAttr>("combine");
    return combine && combine.getValue() == Combine::Add;
  };
  auto isBetweenLaunches = [](phase::TensorOp tensor) {
    return tensor.getColumnar() || (tensor.getRole() == phase::Role::Scratch &&
                                    !tensor->hasAttr(phase::exact) &&
                                    !phase::isFloat(tensor.getType()));
  };
  for (auto &[tensor, all] : accesses) {
    if (all.size() < 2 || isBetweenLaunches(tensor) ||
        llvm::all_of(all, llvm::IsaPred<phase::GatherOp>) ||
        llvm::all_of(all, adds))
      continue;
    for (Operation *op : all)
      for (; op != kernel; op = op->getParentOp())
        ordered.insert(op);
  }
}

Value GpuEmitter::addressOf(const VectorAccess &run, Value start) {
  Type storage = run.place.storage;
  return code.advance(code.advance(run.place.base, storage, start), storage,
                      run.column);
}

// A lane that has nothing to read reads the tensor's first row instead. With no
// branch around them, ptxas can issue many loads before the first use.
SmallVector<Value> GpuEmitter::loadIf(const VectorAccess &run, Value active) {
  const Address &place = run.place;
  Type type = run.length == 1 ? place.storage
                              : VectorType::get(run.length, place.storage);
  Value wanted = IrBuilder::isConstant(place.start)
                     ? place.valid
                     : code.both(active, place.valid);
  Value pointer = addressOf(run, code.orZero(wanted, place.start)), loaded;
  if (place.zeros)
    pointer = code.advance(
        code.select(wanted,
                    code.advance(place.base, place.storage, place.start),
                    place.zeros),
        place.storage, run.column);
  if (std::optional<FixedPointSums> bands =
          FixedPointSums::at(code, kernel, pointer)) {
    loaded = bands->load(run.length);
  } else {
    auto load = code.create<LLVM::LoadOp>(type, pointer);
    load.setInvariant(place.readOnly);
    load.setNontemporal(place.isStreamed);
    loaded = load;
  }
  Value value = place.zeros ? loaded : code.orZero(place.valid, loaded);
  SmallVector<Value> values;
  for (int64_t at = 0; at < run.length; ++at)
    values.push_back(run.length == 1 ? value : code.unpack(value, at));
  if (llvm::all_of(ArrayRef{place.start, run.column, place.valid},
                   IrBuilder::isConstant))
    common.insert_range(values);
  return values;
}

SmallVector<Value> GpuEmitter::load(const VectorAccess &run) {
  // Items past the count are too few to be worth a select on every table read.
  bool anyRow = isTopLevel() && run.place.start.getType().isInteger(32) &&
                !run.place.panel;
  return loadIf(run, anyRow ? code.boolean(true) : mask);
}

// For a long row, choosing the address costs less than a select for each word.
Value GpuEmitter::zerosFor(const Address &place, int64_t size) {
  int64_t bytes = size * place.storage.getIntOrFloatBitWidth() / 8;
  if (!place.readOnly || place.panel || IrBuilder::isConstant(place.valid) ||
      bytes < 16 || bytes > 4096 || machine.isVulkan() ||
      FixedPointSums::count(kernel, place.base))
    return {};
  Type i32 = code.builder.getI32Type();
  return constants.addressOf(code.builder.getZeroAttr(
      RankedTensorType::get(llvm::PowerOf2Ceil(bytes) / 4, i32)));
}

LazyValue GpuEmitter::read(const Address &given, int64_t size, Type element) {
  Address place = given;
  place.zeros = zerosFor(given, size);
  LazyValue array = Emitter::read(place, size, element);
  array->compute = [=, this, compute = array->compute](Array &self,
                                                       int64_t at) {
    if (at == 0)
      prefetch(place, size);
    return compute(self, at);
  };
  return array;
}

void GpuEmitter::writeAt(Value pointer, ArrayRef<Value> values,
                         Combine combine) {
  if (std::optional<FixedPointSums> bands =
          FixedPointSums::at(code, kernel, pointer))
    return combine == Combine::Set ? bands->store(values) : bands->add(values);
  if (combine == Combine::Set)
    return code.store(values.size() == 1 ? values[0] : code.pack(values),
                      pointer);
  if (combine == Combine::Add && values[0].getType().isF32())
    return warp.reduce(pointer, values);
  for (auto [at, value] : llvm::enumerate(values))
    combineAtomically(code.advance(pointer, value.getType(), code.i32(at)),
                      value, combine);
}

void GpuEmitter::writeIf(const VectorAccess &run, ArrayRef<Value> values,
                         Combine combine, Value active) {
  code.ifThen(active, [&] {
    writeAt(addressOf(run, run.place.start), values, combine);
  });
}

/// Adds up each run of adjacent items with equal keys into its first item, and
/// gives the lanes that still have something to write.
Value GpuEmitter::mergeNeighbours(Value key, Value active,
                                  MutableArrayRef<Value> values) {
  Value step = code.i32(lanesPerItem);
  key = code.select(active, key, code.i32(-1));
  Value first = code.binary<arith::OrIOp>(
      code.less(warp.lane, step),
      code.negate(code.equal(key, warp.shuffle(ShuffleKind::Up, key, step))));
  Value firsts = warp.ballot(first);
  // With few repeats, the shuffles would cost more than the writes they save.
  Value worthwhile = code.less(code.create<math::CtPopOp>(firsts),
                               machine.subgroupWidth * 3 / 4 + 1);

  auto sums = llvm::map_to_vector(
      values, [&](Value value) { return code.variable(value); });
  code.ifThen(worthwhile, [&] {
    // The like lanes of later items that start a run.
    Value later = code.binary<arith::AndIOp>(
        code.binary<arith::ShRUIOp>(firsts, warp.lane),
        code.i32(UINT32_MAX / ((1 << lanesPerItem) - 1) - 1));
    Value length = code.binary<arith::MinUIOp>(
        code.create<math::CountTrailingZerosOp>(later),
        code.sub(code.i32(machine.subgroupWidth), warp.lane));
    for (auto [value, sum] : llvm::zip_equal(values, sums)) {
      Value total = value;
      for (int64_t reach = lanesPerItem; reach < machine.subgroupWidth;
           reach *= 2) {
        Value other = warp.shuffle(ShuffleKind::Down, total, code.i32(reach));
        total = code.select(code.less(code.i32(reach), length),
                            code.add(total, other), total);
      }
      code.store(total, sum);
    }
  });
  for (auto [value, sum] : llvm::zip_equal(values, sums))
    value = code.load(value.getType(), sum);
  return code.both(active,
                   code.binary<arith::OrIOp>(first, code.negate(worthwhile)));
}

/// An atomic add takes one word of a band, or on some machines one float. So as
/// many lanes as a row has elements add each other's rows together, and a row
/// is still one request.
void GpuEmitter::addAcrossLanes(const VectorAccess &run,
                                MutableArrayRef<Value> values, Value active) {
  // Adjacent lanes keep their adjacent rows.
  constexpr int64_t apart = 2;
  int64_t length = values.size();
  Value own = code.rem(code.div(warp.lane, apart), length);
  for (int64_t bit = 1; bit < length; bit *= 2) {
    Value isLow = code.equal(code.rem(code.div(own, bit), 2), code.i32(0));
    for (int64_t at = 0; at < length; ++at) {
      if (at & bit)
        continue;
      Value &low = values[at], &high = values[at + bit];
      Value other =
          warp.shuffle(ShuffleKind::Xor, code.select(isLow, high, low),
                       code.i32(apart * bit));
      low = code.select(isLow, low, other);
      high = code.select(isLow, other, high);
    }
  }
  Value none = code.i32(-1), start = code.select(active, run.place.start, none);
  Value leader = code.sub(warp.lane, code.mul(own, apart));
  for (auto [row, value] : llvm::enumerate(values)) {
    VectorAccess word{run.place, code.add(run.column, own)};
    word.place.start =
        warp.shuffle(ShuffleKind::Index, start, code.add(leader, apart * row));
    writeIf(word, value, Combine::Add,
            code.negate(code.equal(word.place.start, none)));
  }
}

/// Adds up the sums of a block's warps, once all have finished with `memory`.
static void sumOverWarps(IrBuilder &code, Warp &warp, int64_t warps,
                         Value memory, MutableArrayRef<Value> sums) {
  Type type = sums[0].getType();
  warp.synchronizeBlock();
  code.ifThen(code.equal(warp.lane, code.i32(0)), [&] {
    for (auto [at, sum] : llvm::enumerate(sums))
      code.store(sum,
                 code.advance(memory, type, code.add(warp.index, warps * at)));
  });
  warp.synchronizeBlock();
  for (auto [at, sum] : llvm::enumerate(sums)) {
    sum = code.zero(type);
    for (int64_t other = 0; other < warps; ++other)
      sum = code.add(
          sum, code.load(type, code.advance(memory, type,
                                            code.i32(warps * at + other))));
  }
}

/// For an address that all items share: each thread keeps a running total, and
/// each warp or block writes once, at the end.
void GpuEmitter::keepTotal(const VectorAccess &run, ArrayRef<Value> values,
                           Combine combine, Value active) {
  Type type = run.place.storage;
  auto merge = [=, this](Value a, Value b) {
    if (combine == Combine::Add)
      return code.add(a, b);
    return type.isF32() ? code.binary<arith::MaxNumFOp>(a, b)
                        : code.binary<arith::MaxSIOp>(a, b);
  };
  SmallVector<Value> totals;
  for (Value value : values) {
    Value total;
    beforeItems([&] { total = code.variable(identity(combine, type)); });
    Value old = code.load(type, total);
    code.store(code.select(active, merge(old, value), old), total);
    totals.push_back(total);
  }
  VectorAccess fixed = run;
  fixed.place.start = code.i32(*IrBuilder::asInteger(run.place.start));
  fixed.column = code.i32(*IrBuilder::asInteger(run.column));
  auto finish = [=, this] {
    SmallVector<Value> sums;
    for (Value total : totals)
      sums.push_back(warp.combineLanes(combine == Combine::Add
                                           ? simt::ReduceKind::Add
                                           : simt::ReduceKind::Max,
                                       code.load(type, total)));
    // Adds to one address queue, so those of thousands of warps would take
    // longer than a light kernel's work.
    int64_t warps = schedule.getWarps();
    bool byBlock = combine == Combine::Add && warps > 2 && !hasProducts &&
                   kernel.getMaxItems().value_or(INT64_MAX) >= 1 << 16;
    if (byBlock)
      sumOverWarps(code, warp, warps, sharedMemory(0, 4 * warps * sums.size()),
                   sums);
    writeIf(fixed, sums, combine,
            code.equal(byBlock ? warp.thread : warp.lane, code.i32(0)));
  };
  if (combine != Combine::Max || totals.size() > 1 || type.isF32())
    return epilogue.push_back(finish);
  // Most warps have nothing to add to a maximum, and would only queue for it.
  epilogue.emplace_back([=, this] {
    Value own = code.load(type, totals[0]);
    auto exceeds = [&](Value other) {
      return warp.any(code.compare(arith::CmpIPredicate::sgt, own, other));
    };
    code.ifThen(exceeds(identity(combine, type)), [&] {
      auto known = code.create<LLVM::LoadOp>(
          type, addressOf(fixed, fixed.place.start), 4);
      known.setOrdering(LLVM::AtomicOrdering::monotonic);
      known.setSyncscope("device");
      code.ifThen(exceeds(known), finish);
    });
  });
}

Value GpuEmitter::isWriter() {
  return spread ? code.boolean(true)
                : code.equal(code.rem(warp.lane, lanesPerItem), code.i32(0));
}

void GpuEmitter::write(const VectorAccess &run, ArrayRef<Value> values,
                       Combine combine) {
  const Address &place = run.place;
  Value active = code.both(code.both(mask, place.valid), isWriter());
  SmallVector<Value> merged(values);
  if (combine != Combine::Set && IrBuilder::isConstant(run.column)) {
    if (IrBuilder::isConstant(place.start) && IrBuilder::isTrue(place.valid) &&
        epilogue.size() < 32)
      return keepTotal(run, values, combine, active);
    if (combine == Combine::Add && schedule.getMerge() && converged &&
        place.start.getType().isInteger(32))
      active = mergeNeighbours(place.start, active, merged);
  }
  int64_t bands = FixedPointSums::count(kernel, place.base);
  if (combine == Combine::Add && run.length > 1 && converged &&
      place.start.getType().isInteger(32) &&
      (bands == 1 || (!bands && machine.addsAcrossLanes)))
    return addAcrossLanes(run, merged, active);
  // In the branch, a long sum would have all of its terms in registers at once.
  if (!IrBuilder::isTrue(active))
    for (Value value : merged)
      if (!IrBuilder::isConstant(value))
        warp.keep(value);
  writeIf(run, merged, combine, active);
}

Value GpuEmitter::claim(phase::ClaimOp op) {
  Address place = placeOf(op.getSink(), op.getIndex());
  Value side = code.rem(warp.lane, lanesPerItem);
  Value slot = code.variable(code.i32(0));
  code.ifThen(code.both(code.both(mask, place.valid), isWriter()), [&] {
    Value counter = code.advance(place.base, place.storage, place.start);
    code.store(combineAtomically(counter, code.i32(1), Combine::Add), slot);
  });
  return warp.shuffle(ShuffleKind::Index, code.load(place.storage, slot),
                      code.sub(warp.lane, side));
}

void GpuEmitter::scatter(phase::ScatterOp op, const Address &place,
                         LazyValue value) {
  if (int64_t items = analysis::groupOfAdd(op);
      items && converged && place.start.getType().isInteger(32))
    return addInGroups(place, *value, items);
  Emitter::scatter(op, place, value);
}
