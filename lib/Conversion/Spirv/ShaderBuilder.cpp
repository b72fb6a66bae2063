// Appends SPIR-V ops to one compute shader.

#include "ShaderBuilder.h"

#include "phasec/Dialect/Simt/Ops.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;

ShaderBuilder::ShaderBuilder(spirv::FuncOp function, const TargetInfo &machine,
                             Capabilities &capabilities)
    : machine(machine),
      builder(OpBuilder::atBlockEnd(function.addEntryBlock())),
      loc(function.getLoc()), boolean(builder.getI1Type()),
      i32(builder.getI32Type()), i64(builder.getI64Type()),
      f32(builder.getF32Type()), function(function),
      capabilities(capabilities) {}

static bool staysInPairs(Type source) {
  auto vector = dyn_cast<VectorType>(source);
  return vector && vector.getElementTypeBitWidth() == 16 &&
         vector.getNumElements() % 2 == 0;
}

Type ShaderBuilder::scalarType(Type source) {
  return staysInPairs(source) ? i32 : elementType(source);
}

Scalars ShaderBuilder::elementsOf(Value source) {
  const Scalars &scalars = values.at(source);
  return staysInPairs(source.getType())
             ? repack(elementType(source.getType()), scalars)
             : scalars;
}

Type ShaderBuilder::elementType(Type source) {
  Type type = getElementTypeOrSelf(source);
  if (auto pointer = dyn_cast<LLVM::LLVMPointerType>(type))
    return pointer.getAddressSpace() == simt::globalSpace ? i64 : i32;
  if (type.isIndex())
    return i32;
  if (type.isF16() && !machine.hasHalves)
    type = builder.getI16Type();
  if (type.isF16())
    require(spirv::Capability::Float16);
  if (type.isInteger(8))
    require(spirv::Capability::Int8);
  if (type.isInteger(16))
    require(spirv::Capability::Int16);
  if (type.isF64())
    require(spirv::Capability::Float64);
  return type;
}

int64_t ShaderBuilder::countScalars(Type source) {
  auto vector = dyn_cast<VectorType>(source);
  return vector ? vector.getNumElements() >> staysInPairs(source) : 1;
}

Value ShaderBuilder::constant(TypedAttr value, Type type) {
  Value &known = constants[value];
  if (!known) {
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToStart(&function.front());
    known = create<spirv::ConstantOp>(type ? type : value.getType(), value);
  }
  return known;
}

Value ShaderBuilder::number(Type type, int64_t value) {
  return constant(builder.getIntegerAttr(
      type, APInt(64, value).trunc(type.getIntOrFloatBitWidth())));
}

Value ShaderBuilder::number(Type type, double value) {
  return constant(builder.getFloatAttr(type, value));
}

Value ShaderBuilder::select(Value condition, Value a, Value b) {
  return compute<spirv::SelectOp>(a.getType(), {condition, a, b});
}

Value ShaderBuilder::bitcast(Type type, Value value) {
  if (auto earlier = value.getDefiningOp<spirv::BitcastOp>())
    value = earlier.getOperand();
  return value.getType() == type ? value
                                 : compute<spirv::BitcastOp>(type, value);
}

Value ShaderBuilder::resize(Type type, Value value) {
  if (value.getType() == type)
    return value;
  if (value.getType() == boolean)
    return select(value, number(type, int64_t(1)), zero(type));
  if (type == boolean)
    return test<spirv::INotEqualOp>(apply<spirv::BitwiseAndOp>(value, 1), 0);
  return compute<spirv::UConvertOp>(type, value);
}

Scalars ShaderBuilder::split(Value vector) {
  auto type = dyn_cast<VectorType>(vector.getType());
  if (!type)
    return {vector};
  if (auto joined = vector.getDefiningOp<spirv::CompositeConstructOp>())
    return joined.getOperands();
  Scalars scalars;
  for (int32_t at = 0; at < type.getNumElements(); ++at)
    scalars.push_back(create<spirv::CompositeExtractOp>(vector, ArrayRef(at)));
  return scalars;
}

Value ShaderBuilder::join(ArrayRef<Value> scalars) {
  if (scalars.size() == 1)
    return scalars[0];
  return compute<spirv::CompositeConstructOp>(
      VectorType::get(std::ssize(scalars), scalars[0].getType()), scalars);
}

Scalars ShaderBuilder::repack(Type type, ArrayRef<Value> scalars) {
  if (scalars[0].getType() == type)
    return Scalars(scalars);
  unsigned from = scalars[0].getType().getIntOrFloatBitWidth(),
           to = type.getIntOrFloatBitWidth();
  // A vector has at most four elements.
  if (from > 4 * to || to > 4 * from)
    return repack(type, repack(i32, scalars));
  Scalars packed;
  if (from > to)
    for (Value each : scalars)
      packed.append(split(bitcast(VectorType::get(from / to, type), each)));
  else
    for (; !scalars.empty(); scalars = scalars.drop_front(to / from))
      packed.push_back(bitcast(type, join(scalars.take_front(to / from))));
  return packed;
}

Value ShaderBuilder::variable(Type type, Value initial) {
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(&function.front());
  if (initial)
    builder.setInsertionPointAfterValue(initial);
  constexpr auto space = spirv::StorageClass::Function;
  return create<spirv::VariableOp>(spirv::PointerType::get(type, space), space,
                                   initial);
}

Value ShaderBuilder::global(StringRef name, Type type,
                            spirv::StorageClass space,
                            std::optional<spirv::BuiltIn> meaning) {
  auto module = function->getParentOfType<spirv::ModuleOp>();
  auto declared = module.lookupSymbol<spirv::GlobalVariableOp>(name);
  if (!declared) {
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToStart(module.getBody());
    Type pointer = spirv::PointerType::get(type, space);
    declared = meaning
                   ? create<spirv::GlobalVariableOp>(pointer, name, *meaning)
                   : create<spirv::GlobalVariableOp>(pointer, name);
  }
  globals.insert(FlatSymbolRefAttr::get(declared));
  return create<spirv::AddressOfOp>(declared);
}

void ShaderBuilder::overlay(StringRef name) {
  function->getParentOfType<spirv::ModuleOp>().lookupSymbol(name)->setAttr(
      "aliased", builder.getUnitAttr());
}

Value ShaderBuilder::option(StringRef name, uint32_t number) {
  auto module = function->getParentOfType<spirv::ModuleOp>();
  if (!module.lookupSymbol(name)) {
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToStart(module.getBody());
    create<spirv::SpecConstantOp>(name, builder.getBoolAttr(false))
        ->setAttr("spec_id", builder.getI32IntegerAttr(number));
  }
  return create<spirv::ReferenceOfOp>(boolean, name);
}

Value ShaderBuilder::element(Value pointer, ArrayRef<Value> indices) {
  return create<spirv::AccessChainOp>(pointer, ValueRange(indices));
}

Value ShaderBuilder::read(Value pointer) {
  return create<spirv::LoadOp>(pointer);
}

void ShaderBuilder::write(Value pointer, Value value) {
  create<spirv::StoreOp>(pointer, value);
}

Value ShaderBuilder::builtIn(spirv::BuiltIn which) {
  return read(
      global(stringifyBuiltIn(which), i32, spirv::StorageClass::Input, which));
}

Value ShaderBuilder::builtIn(spirv::BuiltIn which, int axis) {
  return read(element(global(stringifyBuiltIn(which), VectorType::get(3, i32),
                             spirv::StorageClass::Input, which),
                      word(axis)));
}

void ShaderBuilder::branch(Value condition, Body then, Body otherwise) {
  auto selection = create<spirv::SelectionOp>(spirv::SelectionControl::None);
  Block *header = builder.createBlock(&selection.getBody());
  selection.addMergeBlock(builder);
  Block *merge = selection.getMergeBlock();
  auto fill = [&](Body body) {
    if (!body)
      return merge;
    Block *block = builder.createBlock(merge);
    body();
    create<spirv::BranchOp>(merge);
    return block;
  };
  Block *taken = fill(then), *other = fill(otherwise);
  builder.setInsertionPointToEnd(header);
  create<spirv::BranchConditionalOp>(condition, taken, ValueRange(), other,
                                     ValueRange());
  builder.setInsertionPointAfter(selection);
}

void ShaderBuilder::doWhile(function_ref<Value()> body, Body between) {
  // The emitter has unrolled what is worth it.
  auto loop = create<spirv::LoopOp>(spirv::LoopControl::DontUnroll);
  loop.addEntryAndMergeBlock(builder);
  Block *merge = loop.getMergeBlock(), *header = builder.createBlock(merge);
  Block *work = builder.createBlock(merge), *latch = builder.createBlock(merge);
  builder.setInsertionPointToEnd(loop.getEntryBlock());
  create<spirv::BranchOp>(header);
  builder.setInsertionPointToEnd(header);
  create<spirv::BranchOp>(work);

  builder.setInsertionPointToEnd(work);
  Value goesOn = body();
  create<spirv::BranchConditionalOp>(goesOn, latch, ValueRange(), merge,
                                     ValueRange());
  builder.setInsertionPointToEnd(latch);
  if (between)
    between();
  create<spirv::BranchOp>(header);
  builder.setInsertionPointAfter(loop);
}

void ShaderBuilder::repeat(Value trips, function_ref<void(Value)> body) {
  Value counter = variable(i32);
  write(counter, word(0));
  doWhile([&] {
    Value trip = read(counter);
    body(trip);
    Value next = apply<spirv::IAddOp>(trip, 1);
    write(counter, next);
    return test<spirv::ULessThanOp>(next, trips);
  });
}
