// Object files that hold a whole program, for libphasec_runtime to run.

#include "phasec/Target/Object.h"

#include "Backend.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Module.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Support/thread.h"

using namespace llvm;

namespace phasec::target {
namespace {

/// A program's code reaches its data with 32-bit offsets.
constexpr uint64_t maxWeightBytes = 3ULL << 29;

/// Moves the CPU variants' kernels into the module, where only a table that is
/// made of the result can reach them.
Expected<std::vector<Constant *>> linkKernels(Module &module,
                                              runtime::Bundle &bundle) {
  Linker linker(module);
  std::vector<Constant *> functions;
  for (runtime::Variant &variant : bundle.variants) {
    if (variant.isGpu())
      continue;
    for (const runtime::Binary &binary : std::exchange(variant.binaries, {})) {
      if (linker.linkInModule(cantFail(parseBitcodeFile(
              {binary.image, binary.entry}, module.getContext()))))
        return createStringError("internal error: cannot link " + binary.entry);
      Function *kernel = module.getFunction(binary.entry);
      kernel->setName(binary.entry + ".v" + Twine(variant.level));
      functions.push_back(kernel);
    }
  }
  for (Constant *kernel : functions)
    cast<Function>(kernel)->setLinkage(GlobalValue::InternalLinkage);
  return functions;
}

} // namespace

std::string objectSymbol(StringRef name) {
  return ("phasec_object_" + name).str();
}

Expected<std::string> writeObject(StringRef name, runtime::Bundle bundle,
                                  StringRef weights, const Platform &platform) {
  if (weights.size() > maxWeightBytes)
    return createStringError(
        "the weights are " + runtime::formatBytes(weights.size()) +
        ", and an object holds at most " +
        runtime::formatBytes(maxWeightBytes) + "; use --no-weights");
  LLVMContext context;
  Module module(name, context);
  // Each function names the instructions that it may use.
  Backend backend(TargetInfo::cpu(1), CodeGenOptLevel::Default, platform);
  backend.adopt(module);
  Expected<std::vector<Constant *>> functions = linkKernels(module, bundle);
  if (!functions)
    return functions.takeError();

  auto define = [&](Constant *value) {
    auto *data = new GlobalVariable(module, value->getType(), true,
                                    GlobalValue::PrivateLinkage, value);
    data->setAlignment(Align(64));
    return data;
  };
  auto text = [&](StringRef bytes) {
    return define(ConstantDataArray::getString(context, bytes));
  };
  auto number = [&](uint64_t value) {
    return ConstantInt::get(Type::getInt64Ty(context), value);
  };
  std::string plans = serialize(bundle);
  auto *table = ArrayType::get(PointerType::get(context, 0), functions->size());
  // The members of `phasec_object`.
  GlobalVariable *object = define(ConstantStruct::getAnon(
      {number(runtime::objectVersion), text(name), text(PHASEC_VERSION),
       text(plans), number(plans.size()), text(weights), number(weights.size()),
       define(ConstantArray::get(table, *functions)),
       number(functions->size())}));
  object->setName(objectSymbol(name));
  object->setLinkage(GlobalValue::ExternalLinkage);
  object->setDSOLocal(false);

  std::optional<Expected<std::string>> file;
  llvm::thread(std::optional(compilerStackBytes), [&] {
    file.emplace(backend.emit(module));
  }).join();
  return std::move(*file);
}

} // namespace phasec::target
