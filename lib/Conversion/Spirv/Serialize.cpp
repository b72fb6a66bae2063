// From a `spirv.module` to its bytes, with the modes and ops that the dialect
// cannot spell.

#include "phasec/Conversion/Spirv.h"

#include "mlir/Dialect/SPIRV/IR/SPIRVOps.h"
#include "mlir/Target/SPIRV/SPIRVBinaryUtils.h"
#include "mlir/Target/SPIRV/Serialization.h"

using namespace mlir;
using namespace phasec;

namespace {

using Words = SmallVector<uint32_t>;

/// A module's instructions, each as its opcode and its operands.
class Instructions {
public:
  explicit Instructions(ArrayRef<uint32_t> words)
      : header(words.take_front(spirv::kHeaderWordCount)) {
    for (words = words.drop_front(header.size()); !words.empty();
         words = words.drop_front(words[0] >> 16))
      all.emplace_back(static_cast<spirv::Opcode>(words[0] & 0xffff),
                       Words(words.slice(1, (words[0] >> 16) - 1)));
  }

  /// The operands of each instruction of a kind.
  SmallVector<Words> find(spirv::Opcode opcode) const {
    SmallVector<Words> found;
    for (const auto &[kind, operands] : all)
      if (kind == opcode)
        found.push_back(operands);
    return found;
  }

  /// Puts an instruction after the last one of the kind `place`.
  void addAfter(spirv::Opcode place, spirv::Opcode opcode, Words operands) {
    auto last = llvm::find_if(llvm::reverse(all), [&](const auto &each) {
      return each.first == place;
    });
    all.emplace(last.base(), opcode, std::move(operands));
  }

  /// As StandIns.h lists them.
  void replaceStandIns() {
    constexpr uint32_t fMin = 37, fMax = 40, nMin = 79, nMax = 80;
    for (auto &[kind, operands] : all) {
      if (kind == spirv::Opcode::OpExtInst &&
          (operands[3] == fMin || operands[3] == fMax))
        operands[3] = operands[3] == fMin ? nMin : nMax;
      if (kind == spirv::Opcode::OpAtomicXor) {
        constexpr auto atomicLoad = static_cast<spirv::Opcode>(227);
        kind = atomicLoad;
        operands.pop_back();
      }
    }
  }

  uint32_t newId() { return header[3]++; }

  std::string bytes() const {
    Words words = header;
    for (const auto &[opcode, operands] : all) {
      words.push_back(spirv::getPrefixedOpcode(operands.size() + 1, opcode));
      words.append(operands);
    }
    return {reinterpret_cast<const char *>(words.data()),
            words.size_in_bytes()};
  }

private:
  Words header;
  std::vector<std::pair<spirv::Opcode, Words>> all;
};

} // namespace

/// Threads that part at a branch meet again where it ends, as simt ops expect.
/// And no op on floats is reordered, fused, or taken to see no NaN or infinity.
static void addExecutionModes(Instructions &module) {
  using enum spirv::Opcode;
  constexpr uint32_t maximallyReconverges = 6023, fastMathDefault = 6028,
                     floatControls2 = 6029;
  constexpr auto executionModeId = static_cast<spirv::Opcode>(331);

  module.addAfter(OpCapability, OpCapability, {floatControls2});
  for (StringRef name :
       {"SPV_KHR_maximal_reconvergence", "SPV_KHR_float_controls2"}) {
    Words text;
    spirv::encodeStringLiteralInto(text, name);
    module.addAfter(OpCapability, OpExtension, text);
  }

  uint32_t noFlags = module.newId();
  for (const Words &type : module.find(OpTypeInt))
    if (type[1] == 32 && type[2] == 0)
      module.addAfter(OpTypeInt, OpConstant, {type[0], noFlags, 0});
  for (const Words &entry : module.find(OpEntryPoint)) {
    module.addAfter(OpExecutionMode, OpExecutionMode,
                    {entry[1], maximallyReconverges});
    for (const Words &type : module.find(OpTypeFloat))
      module.addAfter(OpExecutionMode, executionModeId,
                      {entry[1], fastMathDefault, type[0], noFlags});
  }
}

Operation *conversion::nameShader(ModuleOp module, StringRef name) {
  spirv::ModuleOp shaders = *module.getOps<spirv::ModuleOp>().begin();
  spirv::EntryPointOp entry = *shaders.getOps<spirv::EntryPointOp>().begin();
  (*shaders.getOps<spirv::FuncOp>().begin()).setName(name);
  entry.setFn(name);
  for (auto mode : shaders.getOps<spirv::ExecutionModeOp>())
    mode.setFn(name);
  return entry;
}

llvm::Expected<std::string> conversion::serializeShaders(ModuleOp module) {
  Words words;
  if (failed(spirv::serialize(*module.getOps<spirv::ModuleOp>().begin(), words,
                              {.emitSymbolName = false})))
    return llvm::createStringError("error: translation to SPIR-V failed\n");
  Instructions instructions(words);
  addExecutionModes(instructions);
  instructions.replaceStandIns();
  return instructions.bytes();
}
