// Tries whether a product of cooperative matrices is a `simt.mma`.
//
// Vulkan lets a lane read and write its own elements of a matrix, and does not
// say which those are. So a shader multiplies matrices that it makes as kernels
// do, and the host checks the result.

#include "Session.h"
#include "phasec/Abi/Shaders.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

namespace phasec::runtime::vulkan {
namespace {

/// A lane's part of `a * b + sums`.
struct Fragments {
  float a[8], b[4], sums[4];
  bool operator==(const Fragments &) const = default;
};

/// Each result is then multiplied by this and added to itself, which shows how
/// the device rounds.
constexpr float probeScale = -0.7f;

/// Writes SPIR-V, since the runtime has no MLIR in it.
class Assembler {
public:
  using Words = std::vector<uint32_t>;
  // clang-format off
  enum Opcode : uint16_t {
    Extension = 10, ExtInstImport = 11, ExtInst = 12,
    MemoryModel = 14, EntryPoint = 15, ExecutionMode = 16,
    Capability = 17, TypeVoid = 19, TypeInt = 21, TypeFloat = 22,
    TypeStruct = 30, TypePointer = 32, TypeFunction = 33, Constant = 43,
    Function = 54, FunctionEnd = 56, Variable = 59, Load = 61, Store = 62,
    Decorate = 71, MemberDecorate = 72, CompositeConstruct = 80,
    CompositeExtract = 81, CompositeInsert = 82, UConvert = 113, FConvert = 115,
    ConvertUToPtr = 120, IAdd = 128, IMul = 132, Label = 248, Return = 253,
    TypeMatrix = 4456, MatrixMulAdd = 4459
  };
  // clang-format on

  uint32_t newId() { return ++lastId; }
  /// To the declarations, and to the function.
  void declare(Opcode opcode, const Words &operands) {
    append(declarations, opcode, operands);
  }
  void run(Opcode opcode, const Words &operands) {
    append(body, opcode, operands);
  }

  /// These give the result's number.
  uint32_t type(Opcode opcode, Words operands = {}) {
    operands.insert(operands.begin(), newId());
    declare(opcode, operands);
    return lastId;
  }
  uint32_t constant(uint32_t type, Words value) {
    value.insert(value.begin(), {type, newId()});
    declare(Constant, value);
    return lastId;
  }
  uint32_t compute(Opcode opcode, uint32_t type, Words operands) {
    operands.insert(operands.begin(), {type, newId()});
    run(opcode, operands);
    return lastId;
  }

  static Words text(std::string_view letters) {
    Words words(letters.size() / 4 + 1);
    std::memcpy(words.data(), letters.data(), letters.size());
    return words;
  }

  std::string bytes() const {
    constexpr uint32_t magic = 0x07230203, version = 0x10600;
    Words all{magic, version, 0, lastId + 1, 0};
    for (const Words *part : {&declarations, &body})
      all.insert(all.end(), part->begin(), part->end());
    return {reinterpret_cast<const char *>(all.data()), 4 * all.size()};
  }

private:
  static void append(Words &to, Opcode opcode, const Words &operands) {
    to.push_back((operands.size() + 1) << 16 | opcode);
    to.insert(to.end(), operands.begin(), operands.end());
  }

  Words declarations, body;
  uint32_t lastId = 0;
};

} // namespace

Binary writeMatrixProbe() {
  using enum Assembler::Opcode;
  constexpr uint32_t input = 1, pushConstant = 9, physical = 5349, aligned = 2,
                     addressing = 5348, vulkanModel = 3, compute = 5,
                     localSize = 17, block = 2, builtIn = 11, offset = 35,
                     laneNumber = 41, subgroup = 3, fma = 50;
  Assembler code;
  // Shader, Float16, Int64, GroupNonUniform, VulkanMemoryModel,
  // PhysicalStorageBufferAddresses and CooperativeMatrixKHR.
  for (uint32_t capability : {1, 9, 11, 61, 5345, 5347, 6022})
    code.declare(Capability, {capability});
  code.declare(Extension, Assembler::text("SPV_KHR_cooperative_matrix"));
  Assembler::Words library = Assembler::text("GLSL.std.450");
  library.insert(library.begin(), code.newId());
  code.declare(ExtInstImport, library);
  code.declare(MemoryModel, {addressing, vulkanModel});
  uint32_t entry = code.newId(), lane = code.newId(), pushed = code.newId(),
           parameters = code.newId();
  code.declare(EntryPoint,
               {compute, entry, Assembler::text("mma")[0], lane, pushed});
  code.declare(ExecutionMode, {entry, localSize, 32, 1, 1});
  code.declare(Decorate, {lane, builtIn, laneNumber});
  code.declare(Decorate, {parameters, block});
  code.declare(MemberDecorate,
               {parameters, 0, offset, 8 * abi::FirstParameter});

  uint32_t nothing = code.type(TypeVoid), i32 = code.type(TypeInt, {32, 0}),
           i64 = code.type(TypeInt, {64, 0}), f16 = code.type(TypeFloat, {16}),
           f32 = code.type(TypeFloat, {32});
  uint32_t pointer = code.type(TypePointer, {physical, f32});
  code.declare(TypeStruct, {parameters, i64});
  code.declare(Variable, {code.type(TypePointer, {input, i32}), lane, input});
  code.declare(Variable, {code.type(TypePointer, {pushConstant, parameters}),
                          pushed, pushConstant});
  code.run(Function, {nothing, entry, 0, code.type(TypeFunction, {nothing})});
  code.run(Label, {code.newId()});

  uint32_t own = code.compute(UConvert, i64, {code.compute(Load, i32, {lane})});
  own = code.compute(IMul, i64,
                     {own, code.constant(i64, {sizeof(Fragments), 0})});
  uint32_t all = code.compute(CompositeExtract, i64,
                              {code.compute(Load, parameters, {pushed}), 0});
  own = code.compute(IAdd, i64, {all, own});
  auto floatAt = [&](uint32_t bytes) {
    return code.compute(
        ConvertUToPtr, pointer,
        {code.compute(IAdd, i64, {own, code.constant(i64, {bytes, 0})})});
  };

  Assembler::Words operands;
  uint32_t type = 0, bytes = 0;
  for (uint32_t use : {0, 1, 2}) {
    uint32_t element = use == 2 ? f32 : f16, columns = use == 0 ? 16 : 8;
    type = code.type(TypeMatrix,
                     {element, code.constant(i32, {subgroup}),
                      code.constant(i32, {16}), code.constant(i32, {columns}),
                      code.constant(i32, {use})});
    uint32_t matrix =
        code.compute(CompositeConstruct, type, {code.constant(element, {0})});
    for (uint32_t at = 0; at < columns / 2; ++at, bytes += sizeof(float)) {
      uint32_t value = code.compute(Load, f32, {floatAt(bytes), aligned, 4});
      if (element == f16)
        value = code.compute(FConvert, f16, {value});
      matrix = code.compute(CompositeInsert, type, {value, matrix, at});
    }
    operands.push_back(matrix);
  }
  uint32_t sums = code.compute(MatrixMulAdd, type, operands);
  uint32_t scale = code.constant(f32, {std::bit_cast<uint32_t>(probeScale)});
  for (uint32_t at = 0; at < 4; ++at) {
    uint32_t sum = code.compute(CompositeExtract, f32, {sums, at});
    code.run(Store,
             {floatAt(offsetof(Fragments, sums) + at * sizeof(float)),
              code.compute(ExtInst, f32, {library[0], fma, sum, scale, sum}),
              aligned, 4});
  }
  code.run(Return, {});
  code.run(FunctionEnd, {});
  return {"mma", code.bytes()};
}

Result<bool> probeMatrices(Session &session) {
  // Distinct whole numbers, whose products add up exactly.
  auto a = [](int row, int k) { return float((16 * row + k) * 73 % 257); };
  auto b = [](int k, int column) { return float((8 * k + column) * 29 % 131); };
  Fragments lanes[32], wanted[32];
  for (int lane = 0; lane < 32; ++lane) {
    int down = lane / 4, across = 2 * (lane % 4);
    Fragments &own = lanes[lane];
    for (int at = 0; at < 8; ++at)
      own.a[at] = a(down + at / 4 * 8, across + at % 2 + at / 2 % 2 * 8);
    for (int at = 0; at < 4; ++at) {
      own.b[at] = b(across + at % 2 + at / 2 * 8, down);
      own.sums[at] = static_cast<float>(4 * lane + at);
    }
    wanted[lane] = own;
    for (int at = 0; at < 4; ++at)
      for (int k = 0; k < 16; ++k)
        wanted[lane].sums[at] +=
            a(down + at / 2 * 8, k) * b(k, across + at % 2);
    for (float &sum : wanted[lane].sums)
      sum = std::fma(sum, probeScale, sum);
  }

  std::memcpy(session.staging.mapped, lanes, sizeof(lanes));
  PHASEC_TRY(runSubgroup(session, writeMatrixProbe(), std::size(lanes),
                         {session.staging.address, sizeof(lanes)}));
  std::memcpy(lanes, session.staging.mapped, sizeof(lanes));
  return std::ranges::equal(lanes, wanted);
}

} // namespace phasec::runtime::vulkan
