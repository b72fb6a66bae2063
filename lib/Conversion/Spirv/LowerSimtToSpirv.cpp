// lower-simt-to-spirv: each kernel's frame and control flow, as a shader.

#include "Translate.h"

#include "phasec/Abi/Shaders.h"
#include "phasec/Conversion/Passes.h"
#include "phasec/Conversion/Spirv.h"
#include "phasec/Dialect/Simt/Ops.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/SPIRV/IR/SPIRVDialect.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "llvm/ADT/TypeSwitch.h"

namespace phasec::conversion {
#define GEN_PASS_DEF_LOWERSIMTTOSPIRVPASS
#include "Simt/SpirvPasses.h.inc"
} // namespace phasec::conversion

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;

void conversion::registerSpirvDialects(DialectRegistry &registry) {
  registry.insert<spirv::SPIRVDialect, ub::UBDialect>();
}

static int64_t integerOf(Operation *kernel, StringRef name) {
  auto value = kernel->getAttrOfType<IntegerAttr>(name);
  return value ? value.getInt() : 0;
}

namespace {

/// Values that pass between regions go through variables, which every driver
/// puts in registers.
class KernelTranslator {
public:
  KernelTranslator(LLVM::LLVMFuncOp kernel, spirv::FuncOp shader,
                   const TargetInfo &machine, Capabilities &capabilities)
      : kernel(kernel), shader(shader), code(shader, machine, capabilities),
        memory(code, kernel, integerOf(kernel, localBytesAttribute)) {}

  LogicalResult translate() {
    if (!kernel.getBody().hasOneBlock())
      return kernel.emitOpError("needs structure-branches first");
    for (BlockArgument parameter : kernel.getArguments())
      code.values[parameter] = {memory.parameter(parameter.getArgNumber())};
    translate(kernel.getBody(), {});
    memory.finish();
    code.create<spirv::ReturnOp>();
    declareEntry();
    return failure(hasFailed);
  }

private:
  using Variables = SmallVector<Scalars>;

  Variables declare(TypeRange types) {
    Variables all;
    for (Type type : types) {
      all.emplace_back(ShaderBuilder::countScalars(type));
      for (Value &variable : all.back())
        variable = code.variable(code.scalarType(type));
    }
    return all;
  }

  void assign(const Variables &all, ValueRange sources) {
    for (auto [variables, source] : llvm::zip_first(all, sources)) {
      if (hasFailed)
        return;
      for (auto [variable, scalar] :
           llvm::zip_equal(variables, code.values.at(source)))
        code.write(variable, scalar);
      memory.setVariable(variables[0], memory.variableOf(source));
    }
  }

  void bind(ValueRange sources, const Variables &all) {
    for (auto [source, variables] : llvm::zip_equal(sources, all)) {
      code.values[source] = llvm::map_to_vector<4>(
          variables, [&](Value variable) { return code.read(variable); });
      memory.setVariable(source, memory.variableOf(variables[0]));
    }
  }

  /// Leaves what the region yields in `results`.
  void translate(Region &region, const Variables &results) {
    if (region.empty())
      return;
    for (Operation &op : region.front().without_terminator())
      if (hasFailed || failed(translate(&op)))
        hasFailed = true;
    assign(results, region.front().getTerminator()->getOperands());
  }

  LogicalResult translate(Operation *any) {
    code.loc = any->getLoc();
    if (isa<simt::SimtDialect>(any->getDialect()))
      return translateSimt(code, memory, any);
    return llvm::TypeSwitch<Operation *, LogicalResult>(any)
        .Case<scf::IfOp, scf::IndexSwitchOp, scf::WhileOp>([&](auto op) {
          Variables results = declare(op.getResultTypes());
          translate(op, results);
          bind(op.getResults(), results);
          return success();
        })
        .Case<LLVM::AllocaOp, LLVM::AddressOfOp, LLVM::GEPOp, LLVM::LoadOp,
              LLVM::StoreOp, LLVM::AtomicRMWOp>(
            [&](auto op) { return memory.translate(op); })
        .Default([&](Operation *op) { return translateArithmetic(code, op); });
  }

  void translate(scf::IfOp op, const Variables &results) {
    code.branch(
        code.scalar(op.getCondition()),
        [&] { translate(op.getThenRegion(), results); },
        [&] { translate(op.getElseRegion(), results); });
  }

  // Threads that take one case of SPIR-V's own switch need not run it together.
  void translate(scf::IndexSwitchOp op, const Variables &results,
                 size_t first = 0) {
    if (first == op.getNumCases())
      return translate(op.getDefaultRegion(), results);
    code.branch(
        code.test<spirv::IEqualOp>(code.scalar(op.getArg()),
                                   op.getCases()[first]),
        [&] { translate(op.getCaseRegions()[first], results); },
        [&] { translate(op, results, first + 1); });
  }

  void translate(scf::WhileOp op, const Variables &results) {
    Variables carried = declare(op.getInits().getTypes());
    assign(carried, op.getInits());
    code.doWhile(
        [&] {
          bind(op.getBeforeArguments(), carried);
          translate(op.getBefore(), {});
          assign(results, op.getConditionOp().getArgs());
          return hasFailed ? code.zero(code.boolean)
                           : code.scalar(op.getConditionOp().getCondition());
        },
        [&] {
          bind(op.getAfterArguments(), results);
          translate(op.getAfter(), carried);
        });
  }

  void declareEntry() {
    code.builder.setInsertionPointAfter(shader);
    auto entry = code.create<spirv::EntryPointOp>(
        spirv::ExecutionModel::GLCompute, shader, code.globalsUsed());
    entry->setDiscardableAttrs(kernel->getDiscardableAttrDictionary());
    auto threads =
        static_cast<int32_t>(integerOf(kernel, simt::threadsAttribute));
    code.create<spirv::ExecutionModeOp>(shader, spirv::ExecutionMode::LocalSize,
                                        ArrayRef{threads, 1, 1});
    // Asking for it would make all quotients exact and slow on NVIDIA's driver.
    if (!code.machine.hasIeeeRounding)
      code.create<spirv::ExecutionModeOp>(
          shader, spirv::ExecutionMode::RoundingModeRTE, ArrayRef{32});
    if (!code.machine.hasHalves)
      return;
    code.require(spirv::Capability::DenormPreserve);
    for (auto mode : {spirv::ExecutionMode::RoundingModeRTE,
                      spirv::ExecutionMode::DenormPreserve})
      code.create<spirv::ExecutionModeOp>(shader, mode, ArrayRef{16});
  }

  LLVM::LLVMFuncOp kernel;
  spirv::FuncOp shader;
  ShaderBuilder code;
  ShaderMemory memory;
  bool hasFailed = false;
};

struct LowerSimtToSpirv
    : conversion::impl::LowerSimtToSpirvPassBase<LowerSimtToSpirv> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<spirv::SPIRVDialect>();
  }

  spirv::VerCapExtAttr describe(const Capabilities &capabilities) {
    SmallVector<spirv::Extension> extensions;
    if (capabilities.contains(spirv::Capability::AtomicFloat32AddEXT))
      extensions.push_back(spirv::Extension::SPV_EXT_shader_atomic_float_add);
    if (capabilities.contains(spirv::Capability::CooperativeMatrixKHR))
      extensions.push_back(spirv::Extension::SPV_KHR_cooperative_matrix);
    if (capabilities.contains(
            spirv::Capability::WorkgroupMemoryExplicitLayoutKHR))
      extensions.push_back(
          spirv::Extension::SPV_KHR_workgroup_memory_explicit_layout);
    return spirv::VerCapExtAttr::get(spirv::Version::V_1_6,
                                     capabilities.getArrayRef(), extensions,
                                     &getContext());
  }

  void runOnOperation() override {
    using enum spirv::Capability;
    ModuleOp module = getOperation();
    if (!target.isVulkan()) {
      emitError(module.getLoc()) << target.name() << " has no SPIR-V";
      return signalPassFailure();
    }
    auto builder = OpBuilder::atBlockEnd(module.getBody());
    auto shaders =
        spirv::ModuleOp::create(builder, module.getLoc(),
                                spirv::AddressingModel::PhysicalStorageBuffer64,
                                spirv::MemoryModel::Vulkan);
    Capabilities capabilities;
    capabilities.insert_range(ArrayRef{
        Shader, Int64, PhysicalStorageBufferAddresses, VulkanMemoryModel,
        VulkanMemoryModelDeviceScope, GroupNonUniform, RoundingModeRTE});

    for (auto kernel :
         llvm::make_early_inc_range(module.getOps<LLVM::LLVMFuncOp>())) {
      builder.setInsertionPointToEnd(shaders.getBody());
      auto shader =
          spirv::FuncOp::create(builder, kernel.getLoc(), kernel.getName(),
                                builder.getFunctionType({}, {}));
      if (failed(KernelTranslator(kernel, shader, target, capabilities)
                     .translate()))
        return signalPassFailure();
      kernel.erase();
    }
    for (auto global :
         llvm::make_early_inc_range(module.getOps<LLVM::GlobalOp>()))
      global.erase();
    shaders.setVceTripleAttr(describe(capabilities));
  }
};

} // namespace
