// A shader's three kinds of memory, none of which has pointers like LLVM's.

#include "ShaderMemory.h"

#include "phasec/Abi/Shaders.h"
#include "phasec/Dialect/Simt/Kinds.h"

#include "mlir/IR/TypeUtilities.h"

#include <numeric>

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;
using spirv::MemoryAccess;

static unsigned spaceOf(Value pointer) {
  return cast<LLVM::LLVMPointerType>(pointer.getType()).getAddressSpace();
}

static int64_t bytesOf(Type type) {
  return ShaderBuilder::countScalars(type) *
         getElementTypeOrSelf(type).getIntOrFloatBitWidth() / 8;
}

/// The bytes that each instruction of an access moves. As in LLVM, an access
/// without an alignment is aligned to its size.
static int64_t stepOf(Type type, std::optional<uint64_t> alignment) {
  return std::gcd(bytesOf(type), std::min<int64_t>(alignment.value_or(16), 16));
}

LogicalResult ShaderMemory::translate(LLVM::AllocaOp op) {
  Type element = op.getElemType();
  int64_t count = 1;
  if (auto array = dyn_cast<LLVM::LLVMArrayType>(element)) {
    element = array.getElementType();
    count = array.getNumElements();
  }
  count *= ShaderBuilder::countScalars(element);
  Type type = code.scalarType(element);
  variables[op] =
      code.variable(count > 1 ? spirv::ArrayType::get(type, count) : type);
  code.values[op] = {code.word(0)};
  return success();
}

LogicalResult ShaderMemory::translate(LLVM::GEPOp op) {
  if (op.getIndices().size() != 1)
    return op.emitOpError("has several indices");
  Value base = code.scalar(op.getBase()), index;
  if (op.getDynamicIndices().empty())
    index = code.constant(
        code.builder.getI64IntegerAttr(op.getRawConstantIndices()[0]));
  else
    index = code.scalar(op.getDynamicIndices()[0]);
  if (index.getType() != base.getType())
    index = code.compute<spirv::SConvertOp>(base.getType(), index);

  int64_t stride = bytesOf(op.getElemType());
  if (Value variable = variables.lookup(op.getBase())) {
    variables[op] = variable;
    stride = ShaderBuilder::countScalars(op.getElemType());
  }
  Value offset = code.apply<spirv::IMulOp>(index, stride);
  code.values[op] = {code.apply<spirv::IAddOp>(base, offset)};
  return success();
}

Value ShaderMemory::onStack(Value pointer, Value offset) {
  Value variable = variables.at(pointer);
  if (!isa<spirv::ArrayType>(
          cast<spirv::PointerType>(variable.getType()).getPointeeType()))
    return variable;
  return code.element(variable,
                      code.apply<spirv::IAddOp>(code.scalar(pointer), offset));
}

Value ShaderMemory::pointerTo(Type type, Value address) {
  return code.compute<spirv::ConvertUToPtrOp>(
      spirv::PointerType::get(type, spirv::StorageClass::PhysicalStorageBuffer),
      address);
}

Type ShaderMemory::unitOf(int64_t bytes) {
  if (bytes >= 4)
    return bytes == 4 ? code.i32 : VectorType::get(bytes / 4, code.i32);
  code.require(bytes == 1 ? spirv::Capability::StorageBuffer8BitAccess
                          : spirv::Capability::StorageBuffer16BitAccess);
  return code.scalarType(code.builder.getIntegerType(8 * bytes));
}

Value ShaderMemory::load(Value pointer, MemoryAccess access,
                         int64_t alignment) {
  return code.create<spirv::LoadOp>(
      pointer,
      spirv::MemoryAccessAttr::get(pointer.getContext(),
                                   access | MemoryAccess::Aligned),
      code.builder.getI32IntegerAttr(alignment));
}

void ShaderMemory::store(Value pointer, Value value, MemoryAccess access,
                         int64_t alignment) {
  code.create<spirv::StoreOp>(
      pointer, value,
      spirv::MemoryAccessAttr::get(pointer.getContext(),
                                   access | MemoryAccess::Aligned),
      code.builder.getI32IntegerAttr(alignment));
}

Value ShaderMemory::loadGlobal(Type type, Value address) {
  return load(pointerTo(type, address), MemoryAccess::None, bytesOf(type));
}

Value ShaderMemory::sharedWord(Value index) {
  Type words = spirv::ArrayType::get(
      code.i32, llvm::divideCeil(std::max<int64_t>(sharedBytes, 1), 4));
  return code.element(code.global((shader + ".shared").str(), words,
                                  spirv::StorageClass::Workgroup),
                      index);
}

Value ShaderMemory::sharedFlag() {
  return code.global("flag", code.i32, spirv::StorageClass::Workgroup);
}

Value ShaderMemory::loadShared(Value pointer) {
  return load(pointer, MemoryAccess::NonPrivatePointer, 4);
}

void ShaderMemory::storeShared(Value pointer, Value word) {
  store(pointer, word, MemoryAccess::NonPrivatePointer, 4);
}

void ShaderMemory::barrier(spirv::Scope scope) {
  using enum spirv::MemorySemantics;
  auto order = AcquireRelease | WorkgroupMemory | UniformMemory |
               MakeAvailable | MakeVisible;
  auto wait = [&] {
    code.create<spirv::ControlBarrierOp>(scope, scope, order);
  };
  if (scope != spirv::Scope::Subgroup)
    return wait();
  code.branch(
      code.option("runs_in_step", abi::runsInStepConstant),
      [&] { code.create<spirv::MemoryBarrierOp>(scope, order); }, wait);
}

LogicalResult ShaderMemory::translate(LLVM::LoadOp op) {
  Value pointer = op.getAddr(), start = code.scalar(pointer);
  Scalars parts;
  if (variables.contains(pointer)) {
    for (int64_t at = 0; at < ShaderBuilder::countScalars(op.getType()); ++at)
      parts.push_back(code.read(onStack(pointer, code.word(at))));
    code.values[op] = parts;
    return success();
  }

  int64_t bytes = bytesOf(op.getType());
  int64_t step = stepOf(op.getType(), op.getAlignment());
  if (spaceOf(pointer) == simt::sharedSpace && step >= 4) {
    Value first = code.apply<spirv::ShiftRightLogicalOp>(start, 2);
    for (int64_t at = 0; at < bytes / 4; ++at)
      parts.push_back(
          loadShared(sharedWord(code.apply<spirv::IAddOp>(first, at))));
  } else if (spaceOf(pointer) != simt::globalSpace) {
    return op.emitOpError("reads part of a word, or an unknown variable");
  } else if (op.getOrdering() != LLVM::AtomicOrdering::not_atomic) {
    // The dialect has no atomic load.
    parts = {combine<spirv::AtomicOrOp>(start, code.zero(unitOf(bytes)))};
  } else {
    for (int64_t at = 0; at < bytes; at += step) {
      Value unit =
          load(pointerTo(unitOf(step), code.apply<spirv::IAddOp>(start, at)),
               op.getInvariant() ? MemoryAccess::None
                                 : MemoryAccess::NonPrivatePointer,
               step);
      if (step <= 4)
        parts.push_back(unit);
      for (int32_t word = 0; step > 4 && word < step / 4; ++word)
        parts.push_back(
            code.create<spirv::CompositeExtractOp>(unit, ArrayRef(word)));
    }
  }
  code.values[op] = code.repack(code.scalarType(op.getType()), parts);
  return success();
}

LogicalResult ShaderMemory::translate(LLVM::StoreOp op) {
  Value pointer = op.getAddr(), start = code.scalar(pointer);
  const Scalars &scalars = code.values.at(op.getValue());
  if (variables.contains(pointer)) {
    for (auto [at, scalar] : llvm::enumerate(scalars))
      code.write(onStack(pointer, code.word(at)), scalar);
    return success();
  }

  int64_t step = stepOf(op.getValue().getType(), op.getAlignment());
  if (spaceOf(pointer) == simt::sharedSpace && step >= 4) {
    Value first = code.apply<spirv::ShiftRightLogicalOp>(start, 2);
    for (auto [at, word] : llvm::enumerate(code.repack(code.i32, scalars)))
      storeShared(sharedWord(code.apply<spirv::IAddOp>(first, at)), word);
    return success();
  }
  if (spaceOf(pointer) != simt::globalSpace)
    return op.emitOpError("writes part of a word, or an unknown variable");

  Type unit = unitOf(step);
  Scalars parts = code.repack(getElementTypeOrSelf(unit), scalars);
  int64_t count = ShaderBuilder::countScalars(unit);
  for (int64_t at = 0; at < std::ssize(parts) / count; ++at) {
    Value value = count == 1
                      ? parts[at]
                      : code.compute<spirv::CompositeConstructOp>(
                            unit, ArrayRef(parts).slice(at * count, count));
    store(pointerTo(unit, code.apply<spirv::IAddOp>(start, at * step)), value,
          MemoryAccess::NonPrivatePointer, step);
  }
  return success();
}

Value ShaderMemory::addFloat(Value address, Value value) {
  if (machine.hasFloatAtomics) {
    code.require(spirv::Capability::AtomicFloat32AddEXT);
    return combine<spirv::EXTAtomicFAddOp>(address, value);
  }
  // The first guess is zero, which costs no more than a load if it is wrong.
  Value known = code.variable(code.i32);
  code.write(known, code.word(0));
  code.doWhile([&] {
    Value guess = code.read(known);
    Value sum = code.apply<spirv::FAddOp>(code.bitcast(code.f32, guess), value);
    Value pointer = pointerTo(code.i32, address);
    Value found = code.create<spirv::AtomicCompareExchangeOp>(
        pointer, spirv::Scope::Device, spirv::MemorySemantics::None,
        spirv::MemorySemantics::None, code.bitcast(code.i32, sum), guess);
    code.write(known, found);
    return code.test<spirv::INotEqualOp>(found, guess);
  });
  return code.bitcast(code.f32, code.read(known));
}

// Floats without a sign are in the order of their bits, and the others in the
// reverse order.
void ShaderMemory::maxFloat(Value address, Value value) {
  Value bits = code.bitcast(code.i32, value);
  code.branch(code.test<spirv::FOrdEqualOp>(value, value), [&] {
    code.branch(
        code.test<spirv::SLessThanOp>(bits, 0),
        [&] { combine<spirv::AtomicUMinOp>(address, bits); },
        [&] { combine<spirv::AtomicSMaxOp>(address, bits); });
  });
}

LogicalResult ShaderMemory::translate(LLVM::AtomicRMWOp op) {
  using Kind = LLVM::AtomicBinOp;
  Value address = code.scalar(op.getPtr()), value = code.scalar(op.getVal());
  if (spaceOf(op.getPtr()) != simt::globalSpace)
    return op.emitOpError("is not on global memory");
  if (value.getType() == code.i64)
    code.require(spirv::Capability::Int64Atomics);
  if (op.getBinOp() == Kind::add)
    code.values[op] = {combine<spirv::AtomicIAddOp>(address, value)};
  else if (op.getBinOp() == Kind::_or)
    code.values[op] = {combine<spirv::AtomicOrOp>(address, value)};
  else if (op.getBinOp() == Kind::max)
    code.values[op] = {combine<spirv::AtomicSMaxOp>(address, value)};
  else if (op.getBinOp() == Kind::fadd)
    code.values[op] = {addFloat(address, value)};
  else if (op.getBinOp() == Kind::fmax && op->use_empty())
    maxFloat(address, value);
  else
    return op.emitOpError("has no translation to SPIR-V");
  return success();
}

Value ShaderMemory::pushed(uint32_t place) {
  Type words = spirv::ArrayType::get(code.i64, abi::pushWords, /*stride=*/8);
  spirv::StructType::StructDecorationInfo isBlock(spirv::Decoration::Block,
                                                  code.builder.getUnitAttr());
  Value all =
      code.global("pushed", spirv::StructType::get(words, 0, {}, isBlock),
                  spirv::StorageClass::PushConstant);
  return code.read(code.element(all, {code.word(0), code.word(place)}));
}

Value ShaderMemory::parameter(uint32_t number) {
  if (number < abi::pushedParameters)
    return pushed(abi::FirstParameter + number);
  return loadGlobal(code.i64, code.apply<spirv::IAddOp>(
                                  pushed(abi::FurtherParameters),
                                  8 * (number - abi::pushedParameters)));
}
