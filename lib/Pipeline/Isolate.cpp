// Gives each launch a module of its own, so that they can be lowered apart.
//
// Its symbols are numbered in the order of their first use. A kernel takes its
// tensors as parameters in that order, so equal modules give equal code.

#include "Isolate.h"

#include "phasec/Conversion/Passes.h"
#include "phasec/Dialect/Tile/Ops.h"

#include "mlir/Bytecode/BytecodeWriter.h"

using namespace mlir;
using namespace phasec;

namespace {

class IsolatedLaunch {
public:
  IsolatedLaunch(tile::KernelOp kernel, const SymbolTable &symbols)
      : module(cast<ModuleOp>(symbols.getOp()).cloneWithoutRegions()) {
    MLIRContext *context = kernel.getContext();
    auto builder =
        OpBuilder::atBlockEnd(&module->getBodyRegion().emplaceBlock());
    kernel->moveBefore(module->getBody(), module->end());
    kernel.setSymName("launch");
    kernel.walk([&](Operation *) { ++size; });

    int64_t count = 0;
    AttrTypeReplacer renamer;
    renamer.addReplacement([&](FlatSymbolRefAttr old) {
      auto name = StringAttr::get(context, "t" + Twine(count++));
      Operation *copy = builder.clone(*symbols.lookup(old.getAttr()));
      SymbolTable::setSymbolName(copy, name);
      if (auto tensor = dyn_cast<phase::TensorOp>(copy))
        tensor.removeLabelAttr();
      return std::pair(FlatSymbolRefAttr::get(name), WalkResult::skip());
    });
    // The list grows: a copy may name further symbols.
    for (Operation &op : *module->getBody())
      renamer.recursivelyReplaceElementsIn(&op);
  }

  bool equals(IsolatedLaunch &other) {
    return size == other.size && textOf() == other.textOf();
  }

  std::string bytecode() const {
    std::string bytes;
    llvm::raw_string_ostream stream(bytes);
    // It fails only when it is asked for an older version.
    std::ignore = writeBytecodeToFile(*module, stream);
    return bytes;
  }

private:
  /// MLIR's own comparison lets operands commute, which can change a rounding.
  const std::string &textOf() {
    if (text.empty()) {
      llvm::raw_string_ostream stream(text);
      module->print(stream,
                    OpPrintingFlags().printGenericOpForm().assumeVerified());
    }
    return text;
  }

  OwningOpRef<ModuleOp> module;
  size_t size = 0;
  std::string text;
};

} // namespace

std::vector<runtime::Binary> pipeline::isolateLaunches(ModuleOp module) {
  SymbolTable symbols(module);
  std::vector<IsolatedLaunch> launches;
  std::vector<runtime::Binary> binaries;
  for (auto kernel : llvm::to_vector(module.getOps<tile::KernelOp>())) {
    std::string entry =
        conversion::kernelSymbol(kernel.getSymName(), launches.size());
    IsolatedLaunch launch(kernel, symbols);
    auto same = llvm::find_if(
        launches, [&](IsolatedLaunch &known) { return launch.equals(known); });
    binaries.push_back(same == launches.end()
                           ? runtime::Binary{entry, launch.bytecode()}
                           : binaries[same - launches.begin()]);
    launches.push_back(std::move(launch));
  }
  return binaries;
}
