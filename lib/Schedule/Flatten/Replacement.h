// The launches and tensors that take a kernel's place.

#ifndef PHASEC_SCHEDULE_FLATTEN_REPLACEMENT_H
#define PHASEC_SCHEDULE_FLATTEN_REPLACEMENT_H

#include "../GroupKeys.h"
#include "SlotBuilder.h"
#include "phasec/Abi/Call.h"
#include "phasec/Dialect/Tile/Ops.h"
#include "phasec/Schedule/LaunchKind.h"

namespace phasec::schedule {

using enum abi::CallField;

/// The elements of a report.
enum ReportField : uint8_t { ItemsRun, SamplesKept, Demand, ReportFields };

/// A `progress` tensor has the report so far, and then the most items that the
/// next micro-batch should try, or zero for no limit.
enum ProgressField : uint8_t { ItemsToTry = ReportFields, ProgressFields };

/// Adds symbols before a `phase.kernel`, and keeps the steps that run them.
class Replacement {
public:
  /// `call` is null if the kernel has a count.
  Replacement(phase::KernelOp kernel, phase::TensorOp call,
              mlir::SymbolTable &symbols)
      : kernel(kernel), call(call), symbols(symbols) {}

  phase::KernelOp getKernel() const { return kernel; }
  phase::TensorOp getCall() const { return call; }

  /// Lets the launches run several times, each on the next items.
  void useMicroBatches();

  /// Null unless they do. It must begin as zeros.
  phase::TensorOp getProgress() const { return progress; }

  /// Adds steps that sort up to `items` in flight. All later launches have them
  /// in that order, so they must all run.
  void sortItems(const RowKey &key, int64_t items);

  /// The tensors to clear and the `tile.kernel`s to launch, in order.
  llvm::ArrayRef<mlir::Operation *> getSteps() const { return steps; }

  /// Appends a launch with an empty body. It is named by the kernel, its number
  /// and its kind, or by the kernel alone if it is all of that.
  tile::KernelOp
  addLaunch(LaunchKind kind, std::optional<int64_t> maxItems,
            llvm::function_ref<mlir::Value(SlotBuilder &)> count);

  /// A columnar scratch tensor of at least `rows` rows.
  phase::TensorOp addColumns(llvm::StringRef word, int64_t rows,
                             mlir::Type row);

  /// Scratch integers, and a step that clears them.
  phase::TensorOp addCounters(llvm::StringRef word, int64_t length);

  /// Fails, with an error, if a tensor is too large for `i32` to index.
  llvm::LogicalResult checkSizes();

  /// The number of items that the kernel is asked to run, in this micro-batch.
  mlir::Value createAsked(SlotBuilder &builder);

  /// The kernel's own number for the item at `index` among those in flight.
  mlir::Value createItem(SlotBuilder &builder, mlir::Value index);

private:
  phase::TensorOp addScratch(llvm::StringRef word, mlir::RankedTensorType type);

  phase::KernelOp kernel;
  phase::TensorOp call, progress, order;
  mlir::SymbolTable &symbols;
  llvm::SmallVector<mlir::Operation *> steps;
  llvm::SmallVector<phase::TensorOp> scratch;
  unsigned launches = 0;
};

} // namespace phasec::schedule

#endif // PHASEC_SCHEDULE_FLATTEN_REPLACEMENT_H
