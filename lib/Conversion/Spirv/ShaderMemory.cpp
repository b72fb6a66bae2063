// A shader's three kinds of memory, none of which has pointers like LLVM's.

#include "ShaderMemory.h"

#include "Addresses.h"
#include "StandIns.h"

#include "phasec/Abi/Shaders.h"
#include "phasec/Dialect/Simt/Ops.h"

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
  auto vector = dyn_cast<VectorType>(type);
  return (vector ? vector.getNumElements() : 1) *
         ((getElementTypeOrSelf(type).getIntOrFloatBitWidth() + 7) / 8);
}

/// The bytes that each instruction of an access moves. As in LLVM, an access
/// without an alignment is aligned to its size.
static int64_t stepOf(Type type, std::optional<uint64_t> alignment) {
  return std::gcd(bytesOf(type), std::min<int64_t>(alignment.value_or(16), 16));
}

ShaderMemory::ShaderMemory(ShaderBuilder &code, LLVM::LLVMFuncOp kernel,
                           int64_t sharedBytes)
    : code(code), shader(kernel.getName()),
      sharedBytes(llvm::alignTo(sharedBytes, 16)) {
  kernel.walk([&](simt::AnyOp op) {
    if (op.getScope() == simt::Scope::Block)
      voters =
          kernel->getAttrOfType<IntegerAttr>(simt::threadsAttribute).getInt() /
          code.machine.subgroupWidth;
  });
  if (voters)
    turn = code.variable(code.i32, code.word(0));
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

// A shader's constants have no address. Drivers see that nothing writes to such
// a variable, and keep one copy.
LogicalResult ShaderMemory::translate(LLVM::AddressOfOp op) {
  auto global = SymbolTable::lookupNearestSymbolFrom<LLVM::GlobalOp>(
      op, op.getGlobalNameAttr());
  auto words = dyn_cast_or_null<DenseIntElementsAttr>(global.getValueOrNull());
  if (!words || !global.getConstant())
    return op.emitOpError("is not of constant integers");
  Value &variable = constants[words];
  if (!variable) {
    Type type = spirv::ArrayType::get(code.scalarType(words.getElementType()),
                                      words.size());
    variable = code.variable(type, code.constant(words, type));
  }
  variables[op] = variable;
  code.values[op] = {code.zero(code.scalarType(op.getType()))};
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

  setVariable(op, variableOf(op.getBase()));
  Value offset = code.apply<spirv::IMulOp>(index, bytesOf(op.getElemType()));
  code.values[op] = {code.apply<spirv::IAddOp>(base, offset)};
  return success();
}

static Type pointeeOf(Value pointer) {
  return cast<spirv::PointerType>(pointer.getType()).getPointeeType();
}

Value ShaderMemory::onStack(Value pointer, Value offset) {
  Value variable = variables.at(pointer);
  auto array = dyn_cast<spirv::ArrayType>(pointeeOf(variable));
  if (!array)
    return variable;
  Value first = code.apply<spirv::ShiftRightLogicalOp>(
      code.resize(code.i32, code.scalar(pointer)),
      llvm::Log2_64(bytesOf(array.getElementType())));
  return code.element(variable, code.apply<spirv::IAddOp>(first, offset));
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

// There is no such instruction. A load does the same if nothing waits for it,
// so its word is used only when the next one is asked for, or at the end.
void ShaderMemory::prefetch(Value address) {
  if (prefetched.empty())
    prefetched.push_back(code.variable(code.i32, code.word(0)));
  Value all = prefetched[0], own = code.variable(code.i32, code.word(0));
  prefetched.push_back(own);
  Value earlier = code.read(own);
  code.write(all, code.apply<spirv::BitwiseOrOp>(code.read(all), earlier));
  code.write(
      own, loadGlobal(code.i32, code.apply<spirv::BitwiseAndOp>(address, ~3)));
}

// The driver cannot know that an address is never zero.
void ShaderMemory::finish() {
  if (prefetched.empty())
    return;
  Value table = pushed(abi::FurtherParameters), bits = table;
  for (Value word : prefetched)
    bits = code.apply<spirv::BitwiseOrOp>(
        bits, code.resize(code.i64, code.read(word)));
  code.branch(code.test<spirv::IEqualOp>(bits, 0), [&] {
    store(pointerTo(code.i32, pushed(abi::FirstParameter)), code.word(0),
          MemoryAccess::None, 4);
  });
}

/// A structure with one member, as a buffer must be.
static Type blockOf(Type member, bool isReadOnly = false) {
  Attribute unit = UnitAttr::get(member.getContext());
  SmallVector<spirv::StructType::MemberDecorationInfo> decorations;
  if (isReadOnly)
    decorations.emplace_back(0, spirv::Decoration::NonWritable, unit);
  return spirv::StructType::get(
      member, 0, decorations,
      spirv::StructType::StructDecorationInfo(spirv::Decoration::Block, unit));
}

Value ShaderMemory::sharedUnit(int64_t bytes, Value index) {
  constexpr auto space = spirv::StorageClass::Workgroup;
  int64_t count =
      llvm::alignTo(std::max<int64_t>(sharedBytes + 8 * voters, 1), 16) / bytes;
  std::string name = (shader + ".shared").str();
  if (!code.machine.hasSharedViews)
    return code.element(
        code.global(name, spirv::ArrayType::get(code.i32, count), space),
        index);

  code.require(spirv::Capability::WorkgroupMemoryExplicitLayoutKHR);
  if (bytes == 2)
    code.require(
        spirv::Capability::WorkgroupMemoryExplicitLayout16BitAccessKHR);
  name += std::to_string(bytes);
  Value view = code.global(
      name, blockOf(spirv::ArrayType::get(unitOf(bytes), count, bytes)), space);
  code.overlay(name);
  return code.element(view, {code.word(0), index});
}

// Votes take turns between two places. No thread writes to one again before
// all have read it, since that is two barriers later.
Value ShaderMemory::anySubgroup(Value vote) {
  Value place = code.apply<spirv::BitwiseXorOp>(code.read(turn), voters);
  code.write(turn, place);
  auto wordOf = [&](Value subgroup) {
    return sharedWord(code.apply<spirv::IAddOp>(
        code.apply<spirv::IAddOp>(place, subgroup), sharedBytes / 4));
  };
  Value lane = code.builtIn(spirv::BuiltIn::SubgroupLocalInvocationId);
  code.branch(code.test<spirv::IEqualOp>(lane, 0), [&] {
    storeShared(wordOf(code.builtIn(spirv::BuiltIn::SubgroupId)),
                code.resize(code.i32, vote));
  });
  barrier(spirv::Scope::Workgroup);
  Value votes = code.word(0);
  for (int64_t subgroup = 0; subgroup < voters; ++subgroup)
    votes = code.apply<spirv::BitwiseOrOp>(
        votes, loadShared(wordOf(code.word(subgroup))));
  return code.resize(code.boolean, votes);
}

Value ShaderMemory::loadShared(Value pointer) {
  return load(pointer, MemoryAccess::NonPrivatePointer, 4);
}

void ShaderMemory::storeShared(Value pointer, Value word) {
  store(pointer, word, MemoryAccess::NonPrivatePointer, 4);
}

void ShaderMemory::barrier(spirv::Scope scope) {
  using enum spirv::MemorySemantics;
  auto order = AcquireRelease | WorkgroupMemory | MakeAvailable | MakeVisible;
  auto wait = [&] {
    code.create<spirv::ControlBarrierOp>(scope, scope, order);
  };
  if (scope != spirv::Scope::Subgroup)
    return wait();
  code.branch(
      code.option("runs_in_step", abi::runsInStepConstant),
      [&] { code.create<spirv::MemoryBarrierOp>(scope, order); }, wait);
}

template <typename Access>
Scalars ShaderMemory::locate(Access op, Type type, bool isInvariant) {
  Value pointer = op.getAddr();
  int64_t bytes = bytesOf(type), step = stepOf(type, op.getAlignment());
  // Only a constant that is added last becomes part of the instruction.
  auto [base, offset] = splitAddress(code, pointer, step);
  Scalars units;
  if (spaceOf(pointer) == simt::globalSpace) {
    for (int64_t at = 0; at < bytes; at += step) {
      Value address = code.apply<spirv::IAddOp>(base, offset + at);
      units.push_back(
          isInvariant
              ? code.element(pointerTo(blockOf(unitOf(step), true), address),
                             code.word(0))
              : pointerTo(unitOf(step), address));
    }
    return units;
  }

  bool hasViews = code.machine.hasSharedViews;
  if (spaceOf(pointer) != simt::sharedSpace || step < (hasViews ? 2 : 4))
    return {};
  step = hasViews ? step : 4;
  Value first =
      code.apply<spirv::ShiftRightArithmeticOp>(base, llvm::Log2_64(step));
  for (int64_t at = 0; at < bytes; at += step)
    units.push_back(sharedUnit(
        step, code.apply<spirv::IAddOp>(first, (offset + at) / step)));
  return units;
}

/// Barriers order only shared memory.
static MemoryAccess accessOf(Value pointer) {
  return spaceOf(pointer) == simt::sharedSpace ? MemoryAccess::NonPrivatePointer
                                               : MemoryAccess::None;
}

LogicalResult ShaderMemory::translate(LLVM::LoadOp op) {
  Value pointer = op.getAddr();
  Scalars parts;
  if (variables.contains(pointer)) {
    for (int64_t at = 0; at < ShaderBuilder::countScalars(op.getType()); ++at)
      parts.push_back(code.read(onStack(pointer, code.word(at))));
  } else if (op.getOrdering() != LLVM::AtomicOrdering::not_atomic) {
    parts = {combine<AtomicLoadOp>(code.scalar(pointer),
                                   code.zero(code.scalarType(op.getType())))};
  } else {
    for (Value unit : locate(op, op.getType(), op.getInvariant()))
      parts.append(
          code.split(load(unit, accessOf(pointer), bytesOf(pointeeOf(unit)))));
  }
  if (parts.empty())
    return op.emitOpError("reads part of a word, or an unknown variable");
  code.values[op] = code.repack(code.scalarType(op.getType()), parts);
  return success();
}

LogicalResult ShaderMemory::translate(LLVM::StoreOp op) {
  Value pointer = op.getAddr();
  const Scalars &scalars = code.values.at(op.getValue());
  if (variables.contains(pointer)) {
    for (auto [at, scalar] : llvm::enumerate(scalars))
      code.write(onStack(pointer, code.word(at)), scalar);
    return success();
  }

  Scalars units = locate(op, op.getValue().getType());
  if (units.empty())
    return op.emitOpError("writes part of a word, or an unknown variable");
  Type type = pointeeOf(units[0]);
  Scalars parts = code.repack(getElementTypeOrSelf(type), scalars);
  size_t count = parts.size() / units.size();
  for (auto [at, unit] : llvm::enumerate(units))
    store(unit, code.join(ArrayRef(parts).slice(at * count, count)),
          accessOf(pointer), bytesOf(type));
  return success();
}

Value ShaderMemory::addFloat(Value address, Value value) {
  if (code.machine.hasFloatAtomics) {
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
  if (spaceOf(op.getPtr()) == simt::sharedSpace && op.getBinOp() == Kind::add) {
    code.values[op] = {code.create<spirv::AtomicIAddOp>(
        sharedWord(code.apply<spirv::ShiftRightArithmeticOp>(address, 2)),
        spirv::Scope::Workgroup, spirv::MemorySemantics::None, value)};
    return success();
  }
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
  Value all =
      code.global("pushed", blockOf(words), spirv::StorageClass::PushConstant);
  return code.read(code.element(all, {code.word(0), code.word(place)}));
}

Value ShaderMemory::parameter(uint32_t number) {
  if (number < abi::pushedParameters)
    return pushed(abi::FirstParameter + number);
  return loadGlobal(code.i64, code.apply<spirv::IAddOp>(
                                  pushed(abi::FurtherParameters),
                                  8 * (number - abi::pushedParameters)));
}
