// The launches and tensors that take a kernel's place.

#include "Replacement.h"

#include "../CountingSort.h"

#include "mlir/IR/IRMapping.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;
using namespace phasec::schedule;

tile::KernelOp
Replacement::addLaunch(LaunchKind kind, std::optional<int64_t> maxItems,
                       function_ref<Value(SlotBuilder &)> count) {
  ++launches;
  std::string name = kernel.getSymName().str();
  if (kind != LaunchKind::Whole)
    name += llvm::formatv(".{0}.{1}", launches, nameOf(kind));
  SlotBuilder builder(kernel.getLoc(), kernel);
  auto launch = tile::KernelOp::create(
      builder, name,
      maxItems ? builder.getI64IntegerAttr(*maxItems) : IntegerAttr(), nullptr);
  symbols.insert(launch);
  setKind(launch, kind == LaunchKind::Whole ? kindOf(kernel) : kind);
  builder.createBlock(&launch.getCount());
  YieldOp::create(builder, count(builder));
  builder.createBlock(&launch.getBodyRegion(), {}, builder.getI32Type(),
                      kernel.getLoc());
  YieldOp::create(builder, ValueRange());
  steps.push_back(launch);
  return launch;
}

TensorOp Replacement::addScratch(StringRef word, RankedTensorType type) {
  std::string name =
      llvm::formatv("{0}.{1}{2}", kernel.getSymName(), word, scratch.size());
  OpBuilder builder(kernel);
  auto tensor =
      TensorOp::create(builder, kernel.getLoc(), Role::Scratch, name, type);
  symbols.insert(tensor);
  return scratch.emplace_back(tensor);
}

TensorOp Replacement::addColumns(StringRef word, int64_t rows, Type row) {
  // On a CPU a column is an odd number of 128-byte lines. With an even number,
  // and above all a large power of two, the words of a row would crowd into few
  // cache sets.
  constexpr int64_t line = 32;
  int64_t lines = llvm::divideCeil(rows, line) | 1;
  TensorOp tensor = addScratch(word, stackedType(row, lines * line));
  tensor.setColumnar(true);
  return tensor;
}

TensorOp Replacement::addCounters(StringRef word, int64_t length) {
  TensorOp tensor = addScratch(
      word, stackedType(IntegerType::get(kernel.getContext(), 32), length));
  steps.push_back(tensor);
  return tensor;
}

void Replacement::useMicroBatches() {
  OpBuilder builder(kernel);
  progress =
      TensorOp::create(builder, kernel.getLoc(), Role::Derived,
                       (kernel.getSymName() + ".progress").str(),
                       stackedType(builder.getI32Type(), ProgressFields));
  symbols.insert(progress);
}

void Replacement::sortItems(const RowKey &key, int64_t items) {
  CountingSort sort = addCountingSort(
      {kernel, key.index.getLoc(), items, key.rows,
       [&](SlotBuilder &builder) { return createAsked(builder); },
       [&](SlotBuilder &builder, Value index) {
         return key.create(builder, createItem(builder, index));
       }},
      symbols);
  steps.push_back(sort.counts);
  llvm::append_range(steps, sort.launches);
  order = sort.order;
}

LogicalResult Replacement::checkSizes() {
  for (TensorOp tensor : scratch) {
    RankedTensorType type = tensor.getType();
    int64_t rows = type.getDimSize(0), row = sizeOf(rowType(type));
    if (rows > INT32_MAX / row)
      return emitError(kernel.getLoc())
             << "'" << kernel.getSymName() << "' would keep " << rows
             << " rows of " << row
             << " values between two launches, which is 2^31 or more; use a "
                "smaller batch or shorter loops";
  }
  return success();
}

Value Replacement::createAsked(SlotBuilder &builder) {
  if (call)
    return builder.load(call, builder.index(ItemsLeft));
  IRMapping mapping;
  Block &count = kernel.getCount().front();
  for (Operation &op : count.without_terminator())
    builder.clone(op, mapping);
  Value asked = mapping.lookup(count.getTerminator()->getOperand(0));
  if (!progress)
    return asked;
  Value left =
      builder.subtract(asked, builder.load(progress, builder.index(ItemsRun)));
  Value limit = builder.load(progress, builder.index(ItemsToTry));
  // One below zero is the largest unsigned number, and so no limit.
  Value isLimited =
      builder.less(builder.subtract(limit, builder.index(1)), left);
  return arith::SelectOp::create(builder, isLimited, limit, left);
}

Value Replacement::createItem(SlotBuilder &builder, Value index) {
  if (order)
    index = builder.load(order, index);
  if (progress)
    return builder.add(builder.load(progress, builder.index(ItemsRun)), index);
  if (!call)
    return index;
  return builder.add(builder.load(call, builder.index(FirstItem)), index);
}
