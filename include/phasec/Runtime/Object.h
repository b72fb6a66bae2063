// A program that was compiled ahead of time, as its object file holds it.

#ifndef PHASEC_RUNTIME_OBJECT_H
#define PHASEC_RUNTIME_OBJECT_H

#include "phasec/Runtime/CpuDevice.h"

/// An object's one exported symbol. Every version begins with the first three
/// members, so that any runtime can say what it refuses.
struct phasec_object { // NOLINT(readability-identifier-naming): a C name
  uint64_t version;
  const char *name;
  /// The version of the phasec that wrote it.
  const char *compiler;
  /// A serialised `Bundle`.
  const char *bundle;
  uint64_t bundleBytes;
  /// A safetensors file, with the model's metadata and perhaps its tensors.
  const char *weights;
  uint64_t weightBytes;
  /// The kernels of each CPU variant in turn.
  const phasec::runtime::CpuFunction *functions;
  uint64_t functionCount;
};

namespace phasec::runtime {

/// Covers `phasec_object`, `Bundle`, `Plan` and how kernels are called.
inline constexpr uint32_t objectVersion = 3;

/// The program as it is compiled for one target.
struct Variant {
  /// As `--target` spells it.
  std::string target;
  /// The compute capability of an NVIDIA GPU, and else zero.
  uint32_t sm = 0;
  /// What a CPU must have: 2 to 4 for x86-64-v2 to v4, and 1 for no extensions.
  uint32_t level = 0;
  Plan plan;
  /// For a GPU, each kernel's PTX or SPIR-V.
  std::vector<Binary> binaries;

  /// The kind of device that it is for.
  Device::Kind kind() const;
  bool isGpu() const { return kind() != Device::Kind::Cpu; }
};

struct Bundle {
  std::vector<Variant> variants;
};

std::string serialize(const Bundle &bundle);

/// The result is valid, whatever the bytes are.
Result<Bundle> deserializeBundle(std::string_view bytes);

/// Refuses an object of another version.
Result<Bundle> readBundle(const phasec_object &object);

/// Tells why the device cannot run the variant, without loading it.
Status checkSuits(const Variant &variant, const Device &device);

struct LoadedVariant {
  std::string target;
  Plan plan;
  std::unique_ptr<Code> code;
};

/// Loads the newest of the object's variants that the device can run.
Result<LoadedVariant> loadBest(const phasec_object &object, Device &device);

/// Such as "(uv: f32[2]) -> (color: f32[3])".
std::string signatureOf(const Plan &plan, const Program &program);

} // namespace phasec::runtime

#endif // PHASEC_RUNTIME_OBJECT_H
