// Divides a training step among ranks: its items, and the optimisers of its
// large tables.

#include "phasec/Pipeline/Ranks.h"

#include "phasec/Abi/Names.h"
#include "phasec/Dialect/Phase/Marks.h"
#include "phasec/Dialect/Phase/Ops.h"
#include "phasec/Frontend/Lower.h"
#include "phasec/Pipeline/Passes.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::pipeline;

static constexpr const char *ranksConst = "training._ranks",
                            *rankConst = "training._rank",
                            *ownBatchesConst = "training._own_batches";

/// A smaller table's optimiser takes less time than one more exchange.
static constexpr int64_t fewestSharded = 1 << 16;

void pipeline::setRanks(frontend::Request &request, Ranks ranks) {
  request.constants[ranksConst] = std::to_string(ranks.count);
  request.constants[rankConst] = std::to_string(ranks.rank);
  if (ranks.ownBatches)
    request.constants[ownBatchesConst] = "true";
}

std::optional<Ranks> pipeline::ranksOf(const frontend::Request &request) {
  Ranks ranks = {.ownBatches = request.constants.contains(ownBatchesConst)};
  auto read = [&](const char *name, int &value) {
    return request.constants.contains(name) &&
           llvm::to_integer(request.constants.at(name), value);
  };
  if (!read(ranksConst, ranks.count) || !read(rankConst, ranks.rank) ||
      ranks.rank < 0 || ranks.rank >= ranks.count ||
      request.entries.size() != 1 ||
      request.entries[0].kind != frontend::Entry::Kind::Step)
    return std::nullopt;
  return ranks;
}

namespace {

using phase::KernelOp;
using phase::TensorOp;
using TensorSet = llvm::SetVector<TensorOp>;

/// `Handle` is the op of a table, for those that it reads, or of a sink.
template <typename Handle>
TensorSet tensorsBehind(KernelOp kernel) {
  TensorSet tensors;
  kernel.walk([&](Handle handle) {
    if (!handle->use_empty())
      tensors.insert(phase::tensorOf(handle));
  });
  return tensors;
}

bool readsTensor(KernelOp kernel, TensorOp tensor) {
  return tensorsBehind<phase::TableOp>(kernel).contains(tensor);
}

/// Item `i` becomes item `first + i * stride`.
void renumberItems(KernelOp kernel, int64_t first, int64_t stride) {
  auto builder =
      ImplicitLocOpBuilder::atBlockBegin(kernel.getLoc(), kernel.getBody());
  auto index = [&](int64_t value) {
    return phase::createIndex(builder, kernel.getLoc(), value);
  };
  auto scaled = arith::MulIOp::create(builder, kernel.getItem(), index(stride));
  Value item = arith::AddIOp::create(builder, scaled, index(first));
  kernel.getItem().replaceAllUsesExcept(item, scaled);
}

/// The count becomes `(count + added) / divisor`.
void divideCount(KernelOp kernel, int64_t added, int64_t divisor) {
  Operation *yield = &kernel.getCount().front().back();
  ImplicitLocOpBuilder builder(kernel.getLoc(), yield);
  auto index = [&](int64_t value) {
    return phase::createIndex(builder, kernel.getLoc(), value);
  };
  Value sum =
      builder.createOrFold<arith::AddIOp>(yield->getOperand(0), index(added));
  yield->setOperand(0,
                    builder.createOrFold<arith::DivUIOp>(sum, index(divisor)));
  kernel.setMaxItems((*kernel.getMaxItems() + added) / divisor);
}

/// Whether each item of the kernel touches only its own element of these.
bool keepsToOwnElement(KernelOp kernel, const TensorSet &tensors,
                       int64_t size) {
  auto isOwn = [&](Operation *use) {
    Value handle = use->getOperand(0);
    return isa<phase::GatherOp, phase::ScatterOp>(use) &&
           phase::contentsOf(handle).getShape() == ArrayRef(size) &&
           phase::sizeOf(phase::tensorOf(handle).getType()) == size &&
           use->getNumOperands() == 2U + isa<phase::ScatterOp>(use) &&
           use->getOperand(1) == kernel.getItem();
  };
  bool keeps = kernel.getMaxItems() == uint64_t(size);
  kernel.walk([&](Operation *op) {
    if (isa<phase::TableOp, phase::SinkOp>(op) &&
        tensors.contains(phase::tensorOf(op->getResult(0))))
      keeps &= llvm::all_of(op->getUsers(), isOwn);
  });
  return keeps;
}

class StepSharer {
public:
  StepSharer(ModuleOp module, StringRef entry, Ranks ranks)
      : module(module), symbols(module), ranks(ranks) {
    for (auto each : module.getOps<phase::ProgramOp>())
      if (each.getName() == entry)
        program = each;
    for (auto name : program.getKernels().getAsRange<FlatSymbolRefAttr>()) {
      kernels.push_back(symbols.lookup<KernelOp>(name.getAttr()));
      if (kernels.back().getReport())
        step = kernels.back();
      if (kernels.back() == step ||
          kernels.back()->hasAttr(phase::checksGradient))
        firstUpdate = shardsEnd = kernels.size();
    }
  }

  llvm::Expected<Exchanges> run() {
    if (!ranks.ownBatches && ranks.count > 1) {
      if (*step.getMaxItems() < uint64_t(ranks.count))
        return llvm::createStringError("error: a step of " +
                                       Twine(*step.getMaxItems()) +
                                       " items cannot be divided among " +
                                       Twine(ranks.count) + " ranks\n");
      renumberItems(step, ranks.rank, ranks.count);
      divideCount(step, ranks.count - 1 - ranks.rank, ranks.count);
    }
    TensorSet sums;
    for (KernelOp kernel : ArrayRef(kernels).take_front(firstUpdate))
      for (TensorOp tensor : tensorsBehind<phase::SinkOp>(kernel))
        if (tensor.getRole() == phase::Role::State)
          sums.insert(tensor);
    // On a GPU, the adds to a gradient set the flag even if nothing here does.
    sums.insert(symbols.lookup<TensorOp>(abi::overflow));
    sums.insert(symbols.lookup<TensorOp>(*step.getReport()));

    SmallVector<TensorOp> gradients;
    for (auto tensor : module.getOps<TensorOp>())
      if (tensor.getGradient())
        gradients.push_back(symbols.lookup<TensorOp>(*tensor.getGradient()));
    SmallVector<Optimiser> sharded = chooseShards(gradients);
    for (const Optimiser &optimiser : sharded) {
      shard(optimiser);
      llvm::erase(gradients, optimiser.gradient);
    }
    for (TensorOp tensor :
         llvm::concat<const TensorOp>(ArrayRef(gradients), sums.getArrayRef()))
      exchanges.summed.push_back(tensor.getSymName().str());

    ArrayRef<KernelOp> all = kernels;
    program.setKernelsAttr(namesOf(all.take_front(firstUpdate)));
    if (!sharded.empty())
      addProgram(abi::shardProgram,
                 all.slice(firstUpdate, shardsEnd - firstUpdate));
    addProgram(abi::finishProgram, all.drop_front(shardsEnd));
    return exchanges;
  }

private:
  /// The updates that read one gradient, and all that they write.
  struct Optimiser {
    TensorOp gradient;
    /// Places in `kernels`, in order.
    SmallVector<size_t> places;
    TensorSet written;
  };

  /// Whether a kernel in this range, and not the optimiser's, reads a tensor.
  bool othersRead(const Optimiser &optimiser, TensorOp tensor, size_t first,
                  size_t end) {
    return llvm::any_of(llvm::seq(first, end), [&](size_t place) {
      return !llvm::is_contained(optimiser.places, place) &&
             readsTensor(kernels[place], tensor);
    });
  }

  std::optional<Optimiser> findElementwise(TensorOp gradient) {
    int64_t size = phase::sizeOf(gradient.getType());
    if (ranks.count == 1 || size < fewestSharded || size % ranks.count)
      return std::nullopt;
    Optimiser optimiser = {gradient};
    for (size_t place : llvm::seq(firstUpdate, kernels.size()))
      if (readsTensor(kernels[place], gradient)) {
        optimiser.places.push_back(place);
        optimiser.written.insert_range(
            tensorsBehind<phase::SinkOp>(kernels[place]));
      }
    TensorSet own = optimiser.written;
    own.insert(gradient);
    if (optimiser.places.empty() ||
        llvm::any_of(optimiser.written,
                     [](TensorOp tensor) {
                       return tensor.getRole() != phase::Role::Param &&
                              tensor.getRole() != phase::Role::State;
                     }) ||
        !llvm::all_of(optimiser.places, [&](size_t place) {
          return keepsToOwnElement(kernels[place], own, size);
        }))
      return std::nullopt;
    return optimiser;
  }

  /// Shards are gathered after the last that is written, so nothing before that
  /// may read another's.
  SmallVector<Optimiser> chooseShards(ArrayRef<TensorOp> gradients) {
    SmallVector<Optimiser> chosen;
    size_t end = firstUpdate;
    for (TensorOp gradient : gradients)
      if (std::optional<Optimiser> optimiser = findElementwise(gradient)) {
        end = std::max(end, optimiser->places.back() + 1);
        chosen.push_back(std::move(*optimiser));
      }
    llvm::erase_if(chosen, [&](const Optimiser &optimiser) {
      return llvm::any_of(optimiser.written, [&](TensorOp tensor) {
        return othersRead(optimiser, tensor, optimiser.places.front(), end);
      });
    });
    for (const Optimiser &optimiser : chosen)
      shardsEnd = std::max(shardsEnd, optimiser.places.back() + 1);
    return chosen;
  }

  /// An update's count is either zero or all of its range.
  void shard(Optimiser optimiser) {
    int64_t size = phase::sizeOf(optimiser.gradient.getType());
    for (size_t place : optimiser.places) {
      renumberItems(kernels[place], size / ranks.count * ranks.rank, 1);
      divideCount(kernels[place], 0, ranks.count);
    }
    exchanges.scattered.push_back(optimiser.gradient.getSymName().str());
    for (TensorOp tensor : optimiser.written)
      (othersRead(optimiser, tensor, 0, kernels.size()) ? exchanges.gathered
                                                        : exchanges.kept)
          .push_back(tensor.getSymName().str());
  }

  ArrayAttr namesOf(ArrayRef<KernelOp> some) {
    SmallVector<Attribute> names;
    for (KernelOp kernel : some)
      names.push_back(FlatSymbolRefAttr::get(kernel.getSymNameAttr()));
    return ArrayAttr::get(module.getContext(), names);
  }

  void addProgram(StringRef name, ArrayRef<KernelOp> some) {
    auto builder = OpBuilder::atBlockEnd(module.getBody());
    phase::ProgramOp::create(builder, program.getLoc(), name, namesOf(some),
                             namesOf({}), namesOf({}));
  }

  ModuleOp module;
  SymbolTable symbols;
  Ranks ranks;
  phase::ProgramOp program;
  SmallVector<KernelOp> kernels;
  /// The one that has the train block's items.
  KernelOp step;
  /// Where the kernels are cut into three programs.
  size_t firstUpdate = 0, shardsEnd = 0;
  Exchanges exchanges;
};

} // namespace

llvm::Expected<Exchanges>
pipeline::shareStep(ModuleOp module, const frontend::Request &request) {
  std::optional<Ranks> ranks = ranksOf(request);
  if (!ranks)
    return Exchanges();
  return StepSharer(module, request.entries[0].name, *ranks).run();
}

llvm::Expected<Exchanges>
pipeline::findExchanges(const frontend::Request &request) {
  std::unique_ptr<MLIRContext> context = createContext();
  auto module = frontend::lower(request, *context);
  if (!module)
    return module.takeError();
  return shareStep(**module, request);
}
