// Describes a scheduled module to the runtime.

#include "phasec/Schedule/ExportPlan.h"

#include "StorageSize.h"
#include "phasec/Analysis/UnevenItems.h"
#include "phasec/Dialect/Phase/Marks.h"
#include "phasec/Dialect/Plan/Ops.h"
#include "phasec/Dialect/Tile/ChunkOps.h"
#include "phasec/Dialect/Tile/Segments.h"

using namespace mlir;
using namespace phasec;
using runtime::Access;

static runtime::Role exportRole(phase::Role role) {
  switch (role) {
  case phase::Role::Param:
    return runtime::Role::Param;
  case phase::Role::State:
    return runtime::Role::State;
  case phase::Role::Extern:
    return runtime::Role::Extern;
  case phase::Role::Derived:
    return runtime::Role::Derived;
  case phase::Role::Scratch:
    return runtime::Role::Scratch;
  case phase::Role::Argument:
    return runtime::Role::Argument;
  case phase::Role::Result:
    return runtime::Role::Result;
  }
  llvm_unreachable("unknown role");
}

static runtime::ElementType exportElement(phase::TensorOp tensor) {
  using enum runtime::ElementType;
  Type element = tensor.getType().getElementType();
  // Only the compiler's own copies are `bf16`, and the host needs just their
  // size.
  if (isa<FloatType>(element))
    return element.isF32() ? F32 : F16;
  if (element.isInteger(1))
    return Bool;
  return tensor.getIsUnsigned() ? U32 : I32;
}

runtime::Buffer schedule::exportBuffer(phase::TensorOp tensor) {
  RankedTensorType type = tensor.getType();
  runtime::Buffer buffer{
      .name = tensor.getLabel().value_or(tensor.getSymName()).str(),
      .role = exportRole(tensor.getRole()),
      .type = exportElement(tensor),
      .shape = type.getShape().drop_front(!type.hasStaticShape()).vec(),
      .bytes = schedule::storageSize(tensor)};
  if (tensor.getColumnar() && tile::wordsOfBits(type)) {
    buffer.type = runtime::ElementType::U32;
    buffer.shape = {type.getDimSize(0), tile::wordsOfBits(type)};
  }
  return buffer;
}

static bool addsFloats(Operation *write) {
  if (auto laid = dyn_cast<tile::WriteOp>(write))
    return laid.getCombine() == phase::Combine::Add;
  auto scatter = dyn_cast<phase::ScatterOp>(write);
  return scatter ? scatter.getCombine() == phase::Combine::Add &&
                       phase::isFloat(scatter.getValue().getType())
                 : isa<phase::OuterAddOp, tile::BlockSumOp>(write);
}

static DenseMap<StringAttr, Access> findAccesses(tile::KernelOp kernel) {
  DenseMap<StringAttr, Access> accesses;
  auto note = [&](FlatSymbolRefAttr tensor, Access access) {
    Access &known =
        accesses.try_emplace(tensor.getAttr(), access).first->second;
    if (known != access)
      known = Access::Write;
  };
  kernel.walk([&](Operation *op) {
    if (auto table = dyn_cast<phase::TableOp>(op))
      note(table.getTensorAttr(), Access::Read);
    else if (auto sink = dyn_cast<phase::SinkOp>(op))
      note(sink.getTensorAttr(), llvm::all_of(sink->getUsers(), addsFloats)
                                     ? Access::Accumulate
                                     : Access::Write);
  });
  if (auto list = kernel->getAttrOfType<FlatSymbolRefAttr>(tile::segmentsName))
    note(list, Access::Read);
  return accesses;
}

namespace {

class Exporter {
public:
  runtime::Plan run(ModuleOp module) {
    for (auto tensor : module.getOps<phase::TensorOp>()) {
      indices[tensor.getSymNameAttr()] = plan.buffers.size();
      plan.buffers.push_back(schedule::exportBuffer(tensor));
    }
    for (auto kernel : module.getOps<tile::KernelOp>()) {
      indices[kernel.getSymNameAttr()] = plan.kernels.size();
      plan.kernels.push_back(exportKernel(kernel));
    }
    for (auto program : module.getOps<plan::ProgramOp>())
      plan.programs.push_back(exportProgram(program));
    return std::move(plan);
  }

private:
  uint32_t indexOf(Attribute symbol) const {
    return indices.at(cast<FlatSymbolRefAttr>(symbol).getAttr());
  }

  runtime::Kernel exportKernel(tile::KernelOp op) const {
    runtime::Kernel kernel;
    kernel.symbol = op.getSymName();
    DenseMap<StringAttr, Access> accesses = findAccesses(op);
    for (StringAttr tensor : op.getTensors())
      kernel.parameters.push_back({indices.at(tensor), accesses.at(tensor)});
    kernel.maxItems = op.getMaxItems();
    kernel.uneven = op->hasAttr(tile::segmentsName);
    op.walk([&](phase::TableOp table) {
      kernel.uneven |= phase::tensorOf(table)->hasAttr(phase::holdsLists);
    });
    if (tile::ScheduleAttr schedule = op.getScheduleAttr())
      kernel.blockItems = schedule.getWidth() * schedule.getWarps();
    // Such a block can do with few items, so a small call uses many blocks.
    if (analysis::takesItemsFreely(op))
      kernel.blockItems = std::min<int64_t>(kernel.blockItems,
                                            4 * op.getSchedule()->getWidth());
    else
      kernel.uneven |= analysis::hasUnevenItems(op);
    op.walk([&](tile::OuterSumOp sum) {
      kernel.team = std::max<int64_t>(kernel.team, sum.countRectangles());
    });
    return kernel;
  }

  runtime::Program exportProgram(plan::ProgramOp op) {
    runtime::Program program;
    program.name = op.getName();
    for (Attribute input : op.getInputs())
      program.arguments.push_back(indexOf(input));
    for (Attribute output : op.getOutputs())
      program.results.push_back(indexOf(output));
    if (op.getCall())
      program.call = indexOf(op.getCallAttr());
    program.chunked = op.getChunked();
    program.chunkItems = op.getChunkItems().value_or(0);
    program.maxItems = op.getMaxItems().value_or(0);

    using enum runtime::Step::Kind;
    for (Operation &step : *op.getBody()) {
      if (auto launch = dyn_cast<plan::LaunchOp>(step))
        program.steps.push_back({Launch, indexOf(launch.getKernelAttr())});
      else if (auto clear = dyn_cast<plan::ClearOp>(step))
        program.steps.push_back({Clear, indexOf(clear.getTensorAttr())});
      else if (auto reserve = dyn_cast<plan::ReserveOp>(step))
        place(reserve);
      else if (auto repeat = dyn_cast<plan::RepeatOp>(step))
        addRepeat(program, repeat);
    }
    return program;
  }

  void addRepeat(runtime::Program &program, plan::RepeatOp repeat) const {
    uint32_t count = repeat.getSteps(), first = program.steps.size() - count;
    if (std::optional<uint64_t> times = repeat.getTimes()) {
      for (uint64_t i = 0; i < (*times - 1) * count; ++i)
        program.steps.push_back(program.steps[first + i]);
      return;
    }
    program.microBatches = {first, count, int64_t(*repeat.getLeastItems())};
    if (repeat.getProgress())
      program.microBatches->progress = indexOf(repeat.getProgressAttr());
  }

  void place(plan::ReserveOp reserve) {
    runtime::Buffer &buffer = plan.buffers[indexOf(reserve.getTensorAttr())];
    buffer.offset = reserve.getOffset();
    plan.arenaBytes = std::max(plan.arenaBytes, buffer.offset + buffer.bytes);
  }

  runtime::Plan plan;
  /// Of each tensor among the buffers, and each kernel among the kernels.
  DenseMap<StringAttr, uint32_t> indices;
};

} // namespace

runtime::Plan schedule::exportPlan(ModuleOp module) {
  return Exporter().run(module);
}
