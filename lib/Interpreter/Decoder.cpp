// The meaning of the ops on arrays and tables, and of loops and branches.

#include "Decoder.h"
#include "phasec/Dialect/Phase/Accuracy.h"
#include "phasec/Dialect/Phase/Marks.h"

#include "llvm/ADT/TypeSwitch.h"

#include <cmath>
#include <numeric>

using namespace mlir;
using namespace phasec::interpreter;
using namespace phasec::phase;

static void clear(Storage elements) { llvm::fill(elements, 0.0); }

/// Adds to floats, or to integers that wrap.
static void addTo(Storage sums, ArrayRef<double> terms, bool isFloat) {
  for (size_t i = 0; i < sums.size(); ++i)
    sums[i] =
        isFloat
            ? sums[i] + terms[i]
            : static_cast<int32_t>(static_cast<int64_t>(sums[i] + terms[i]));
}

static void appendTo(Storage list, ArrayRef<double> words) {
  size_t length = toInteger(list[0]);
  if (length + words.size() < list.size())
    llvm::copy(words, &list[length + 1]);
  if (length < list.size())
    list[0] += words.size();
}

static void addScaled(Storage sums, const double *terms, double factor) {
  for (double &sum : sums)
    sum += factor * *terms++;
}

/// The row of `array` that has `size` elements; empty if there is none.
static Storage rowOf(Storage array, size_t size, double index) {
  bool exists = index >= 0 && index * size < array.size();
  return exists ? array.slice(toInteger(index) * size, size) : Storage();
}

static void copyOrClear(Storage from, Storage to) {
  if (from.empty())
    return clear(to);
  llvm::copy(from, to.begin());
}

static void copyEach(ArrayRef<Storage> from, ArrayRef<Storage> to) {
  for (auto [source, target] : llvm::zip(from, to))
    llvm::copy(source, target.begin());
}

static void stackEach(ArrayRef<Storage> rows, ArrayRef<Storage> arrays,
                      int32_t index) {
  for (auto [row, array] : llvm::zip(rows, arrays))
    llvm::copy(row, array.begin() + index * row.size());
}

Storage Decoder::allocate(size_t size) {
  Storage elements(arena.Allocate<double>(size), size);
  clear(elements);
  return elements;
}

Storage Decoder::operator[](Value value) {
  auto [entry, isNew] = storage.try_emplace(value);
  if (isNew)
    entry->second = allocate(sizeOf(value.getType()));
  return entry->second;
}

SmallVector<Storage> Decoder::gather(ValueRange values) {
  return llvm::map_to_vector(values,
                             [&](Value value) { return (*this)[value]; });
}

void Decoder::fail(Operation *op, const Twine &what) {
  if (!problem.empty())
    return;
  llvm::raw_string_ostream out(problem);
  if (auto place = op->getLoc()->findInstanceOf<FileLineColLoc>())
    out << place.getFilename().getValue() << ':' << place.getLine() << ':'
        << place.getColumn() << ": ";
  out << "'" << op->getName() << "' " << what;
}

llvm::Error Decoder::takeError() {
  if (problem.empty())
    return llvm::Error::success();
  return llvm::createStringError(std::exchange(problem, {}));
}

Steps Decoder::decode(Block &block) {
  Steps steps;
  for (Operation &op : block.without_terminator())
    decode(&op, steps);
  return steps;
}

void Decoder::decode(Operation *op, Steps &steps) {
  if (isa<TableOp, SinkOp>(op) ||
      (options.ignoreBackward && isa<BackwardOp>(op)))
    return;
  if (isa<ReshapeOp, DetachOp, arith::TruncFOp, arith::ExtFOp>(op))
    return bind(op->getResult(0), (*this)[op->getOperand(0)]);
  Step decoded =
      TypeSwitch<Operation *, Step>(op)
          .Case<arith::ConstantOp, SplatOp, SumOp, StackOp, ConcatOp, SliceOp,
                ExtractOp, InsertOp, GatherOp, ScatterOp, ClaimOp, LinearOp,
                OuterAddOp, CustomOp, scf::IfOp, MapOp, ScanOp>(
              [&](auto known) { return step(known); })
          .Default([&](Operation *) {
            Step other;
            if (op->hasTrait<OpTrait::Elementwise>())
              other = decodeElementwise(op, gather(op->getOperands()),
                                        (*this)[op->getResult(0)]);
            if (!other)
              fail(op,
                   isa<BackwardOp, TangentOp, PullbackOp>(op)
                       ? "cannot be interpreted before autodiff has finished"
                       : "cannot be interpreted");
            return other;
          });
  if (decoded)
    steps.push_back(std::move(decoded));
}

Step Decoder::step(arith::ConstantOp op) {
  auto toDouble = [](Attribute element) -> double {
    if (auto number = dyn_cast<FloatAttr>(element))
      return number.getValueAsDouble();
    APInt bits = cast<IntegerAttr>(element).getValue();
    return bits.getBitWidth() == 1 ? bits.isOne() : bits.getSExtValue();
  };
  Storage result = (*this)[op];
  if (auto array = dyn_cast<DenseElementsAttr>(op.getValue()))
    llvm::transform(array.getValues<Attribute>(), result.begin(), toDouble);
  else
    result[0] = toDouble(op.getValue());
  return {};
}

Step Decoder::step(SplatOp op) {
  return [input = (*this)[op.getInput()], result = (*this)[op]] {
    llvm::fill(result, input[0]);
  };
}

Step Decoder::step(SumOp op) {
  return [input = (*this)[op.getInput()], result = (*this)[op],
          floats = isFloat(op.getType())] {
    clear(result);
    for (double term : input)
      addTo(result, term, floats);
  };
}

Step Decoder::join(Operation *op) {
  return
      [inputs = gather(op->getOperands()), result = (*this)[op->getResult(0)]] {
        double *next = result.begin();
        for (Storage input : inputs)
          next = llvm::copy(input, next);
      };
}

Step Decoder::step(SliceOp op) {
  bind(op, (*this)[op.getInput()].slice(op.getOffset() *
                                            sizeOf(rowType(op.getType())),
                                        sizeOf(op.getType())));
  return {};
}

Step Decoder::step(ExtractOp op) {
  return [array = (*this)[op.getArray()], index = (*this)[op.getIndex()],
          result = (*this)[op]] {
    copyOrClear(rowOf(array, result.size(), index[0]), result);
  };
}

Step Decoder::step(InsertOp op) {
  return [value = (*this)[op.getValue()], array = (*this)[op.getArray()],
          index = (*this)[op.getIndex()], result = (*this)[op]] {
    llvm::copy(array, result.begin());
    if (Storage row = rowOf(result, value.size(), index[0]); !row.empty())
      llvm::copy(value, row.begin());
  };
}

std::function<Storage()> Decoder::decodePart(Value handle, ValueRange indices) {
  SmallVector<std::pair<size_t, const double *>> axes;
  for (auto [axis, index] : llvm::enumerate(indices))
    axes.emplace_back(sizeOf(rowType(contentsOf(handle), axis + 1)),
                      (*this)[index].data());
  return [tensor = (*this)[handle], axes] {
    Storage part = tensor;
    for (auto [size, index] : axes)
      part = rowOf(part, size, *index);
    return part;
  };
}

Step Decoder::step(GatherOp op) {
  return [part = decodePart(op.getTable(), op.getIndices()),
          result = (*this)[op]] { copyOrClear(part(), result); };
}

Step Decoder::step(ScatterOp op) {
  return [part = decodePart(op.getSink(), op.getIndices()),
          value = (*this)[op.getValue()], combine = op.getCombine(),
          floats = isFloat(op.getValue().getType())] {
    if (combine == Combine::Append)
      return appendTo(part(), value);
    if (combine == Combine::Add)
      return addTo(part(), value, floats);
    for (auto [old, written] : llvm::zip(part(), value))
      old = combine == Combine::Max ? std::fmax(old, written) : written;
  };
}

Step Decoder::step(ClaimOp op) {
  return
      [part = decodePart(op.getSink(), op.getIndex()), result = (*this)[op]] {
        Storage counter = part();
        result[0] = counter.empty() ? 0 : counter[0]++;
      };
}

double phasec::interpreter::roundTo(const llvm::fltSemantics &format,
                                    double value) {
  if (!std::isnormal(value))
    return value;
  int bits = APFloat::semanticsPrecision(format);
  double unit = std::ldexp(1, std::ilogb(value) + 1 - bits);
  return std::nearbyint(value / unit) * unit;
}

Step Decoder::step(LinearOp op) {
  TensorOp table = tensorOf(op.getMatrix());
  bool rounds =
      options.productFormat && !op.getTransposed() && !table->hasAttr(exact) &&
      (!isGrouped(op) || options.narrowGroups.contains(table.getSymName()));
  return [part = decodePart(op.getMatrix(), op.getIndices()),
          input = (*this)[op.getInput()], result = (*this)[op],
          transposed = op.getTransposed(),
          format = rounds ? options.productFormat : nullptr] {
    Storage matrix = part();
    clear(result);
    if (matrix.empty())
      return;
    if (transposed) {
      for (size_t row = 0; row < input.size(); ++row)
        addScaled(result, &matrix[row * result.size()], input[row]);
      return;
    }
    SmallVector<double, 256> vector(input);
    if (format)
      for (double &element : vector)
        element = roundTo(*format, element);
    for (size_t row = 0; row < result.size(); ++row)
      result[row] = std::transform_reduce(vector.begin(), vector.end(),
                                          &matrix[row * input.size()], 0.0);
  };
}

Step Decoder::step(OuterAddOp op) {
  return [part = decodePart(op.getSink(), op.getIndices()),
          rows = (*this)[op.getRows()], columns = (*this)[op.getColumns()],
          rowsAbsorb = absorption(op, 1) != Unused::Nothing,
          columnsAbsorb = absorption(op, 2) != Unused::Nothing] {
    auto isZero = [](Storage vector) {
      return llvm::all_of(vector, std::logical_not());
    };
    Storage matrix = part();
    if (matrix.empty() || (rowsAbsorb && isZero(rows)) ||
        (columnsAbsorb && isZero(columns)))
      return;
    for (size_t row = 0; row < rows.size(); ++row)
      addScaled(matrix.slice(row * columns.size(), columns.size()),
                columns.data(), rows[row]);
  };
}

Step Decoder::step(CustomOp op) {
  Block &primal = op.getPrimal().front();
  for (auto [argument, input] :
       llvm::zip(primal.getArguments(), op.getInputs()))
    bind(argument, (*this)[input]);
  Steps steps = decode(primal);
  for (auto [result, yielded] :
       llvm::zip(op.getResults(), primal.back().getOperands()))
    bind(result, (*this)[yielded]);
  return steps;
}

Step Decoder::step(scf::IfOp op) {
  auto side = [&](Block *block) {
    if (!block)
      return Steps();
    Steps steps = decode(*block);
    steps.push_back(
        [yielded = gather(block->back().getOperands()),
         results = gather(op.getResults())] { copyEach(yielded, results); });
    return steps;
  };
  return [condition = (*this)[op.getCondition()], ifTrue = side(op.thenBlock()),
          ifFalse = side(op.elseBlock())] {
    (condition[0] != 0 ? ifTrue : ifFalse)();
  };
}

template <typename Loop>
std::function<int32_t()> Decoder::decodeCount(Loop loop) {
  return [this, op = loop.getOperation(), count = (*this)[loop.getCount()],
          bound = loop.getBound()] {
    if (count[0] >= 0 && count[0] <= bound)
      return toInteger(count[0]);
    fail(op, "has a count of " + Twine(toInteger(count[0])) +
                 ", but a bound of " + Twine(bound));
    return 0;
  };
}

Step Decoder::step(MapOp op) {
  Steps body = decode(*op.getBody());
  ValueRange yielded = op.getYield()->getOperands();
  for (OpResult sum : op.getSummed())
    body.push_back([total = (*this)[sum], floats = isFloat(sum.getType()),
                    term = (*this)[yielded[sum.getResultNumber()]]] {
      addTo(total, term, floats);
    });
  return
      [body = std::move(body), count = decodeCount(op),
       index = (*this)[op.getIndex()], rows = gather(yielded),
       stacked = gather(op.getStacked()), results = gather(op.getResults())] {
        llvm::for_each(results, clear);
        for (int32_t i = 0, end = count(); i < end; ++i) {
          index[0] = i;
          body();
          stackEach(rows, stacked, i);
        }
      };
}

Step Decoder::step(ScanOp op) {
  // Each stretch of the body but the last ends at a guard.
  std::vector<std::pair<Steps, Storage>> stretches(1);
  for (Operation &inner : op.getBody()->without_terminator())
    if (auto guard = dyn_cast<GuardOp>(inner)) {
      stretches.back().second = (*this)[guard.getCondition()];
      stretches.emplace_back();
    } else {
      decode(&inner, stretches.back().first);
    }
  auto finishes = [stretches = std::move(stretches)] {
    return llvm::all_of(stretches, [](const auto &stretch) {
      stretch.first();
      return stretch.second.empty() || stretch.second[0] != 0;
    });
  };

  // The next values wait in the results, since they may be the carried ones in
  // another order.
  ValueRange yielded = op.getYield()->getOperands();
  return [finishes = std::move(finishes), count = decodeCount(op),
          reverse = op.getReverse(), index = (*this)[op.getIndex()],
          inits = gather(op.getInits()), carried = gather(op.getCarried()),
          next = gather(yielded), finals = gather(op.getFinals()),
          rows = gather(yielded.drop_front(op.getInits().size())),
          stacked = gather(op.getStacked()), trips = (*this)[op.getTrips()]] {
    copyEach(inits, finals);
    llvm::for_each(stacked, clear);
    int32_t done = 0;
    for (int32_t end = count(); done < end; ++done) {
      int32_t i = reverse ? end - 1 - done : done;
      index[0] = i;
      copyEach(finals, carried);
      if (!finishes())
        break;
      copyEach(next, finals);
      stackEach(rows, stacked, i);
    }
    trips[0] = done;
  };
}
