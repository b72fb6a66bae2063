// Choosing and loading the code of an object that suits a device.

#include "phasec/Runtime/Object.h"

#include "phasec/Runtime/Array.h"
#include "phasec/Runtime/CudaDevice.h"
#include "phasec/Runtime/VulkanDevice.h"

#include <algorithm>

namespace phasec::runtime {
namespace {

/// These count an extension only if the system saves its registers.
uint32_t hostLevel() {
#if defined(__x86_64__)
  __builtin_cpu_init();
  if (__builtin_cpu_supports("x86-64-v4"))
    return 4;
  if (__builtin_cpu_supports("x86-64-v3"))
    return 3;
  if (__builtin_cpu_supports("x86-64-v2"))
    return 2;
#endif
  return 1;
}

Result<std::unique_ptr<Code>>
load(const Variant &variant, const CpuFunction *functions, Device &device) {
  PHASEC_TRY(checkSuits(variant, device));
  if (variant.sm)
    return static_cast<CudaDevice &>(device).load(variant.plan,
                                                  variant.binaries);
  if (variant.isGpu())
    return static_cast<VulkanDevice &>(device).load(
        variant.plan, variant.binaries, *TargetInfo::find(variant.target));
  return static_cast<CpuDevice &>(device).load(
      variant.plan, {functions, functions + variant.plan.kernels.size()});
}

} // namespace

Device::Kind Variant::kind() const {
  if (sm)
    return Device::Kind::Cuda;
  return TargetInfo::find(target).value_or(TargetInfo()).isVulkan()
             ? Device::Kind::Vulkan
             : Device::Kind::Cpu;
}

Result<Bundle> readBundle(const phasec_object &object) {
  if (object.version != objectVersion)
    return error("the object '", object.name, "' was written by phasec ",
                 object.compiler, " in format ", object.version,
                 ", but this runtime, " PHASEC_VERSION ", reads format ",
                 objectVersion, "; compile it again");
  auto damaged = [&](const std::string &reason) {
    return error("the object '", object.name, "' is damaged: ", reason);
  };
  Result<Bundle> bundle =
      deserializeBundle({object.bundle, object.bundleBytes});
  if (!bundle.ok())
    return damaged(bundle.message());
  uint64_t functions = 0;
  for (const Variant &variant : bundle->variants)
    functions += variant.isGpu() ? 0 : variant.plan.kernels.size();
  if (functions != object.functionCount)
    return damaged("its functions are not those of its plans");
  return bundle;
}

Status checkSuits(const Variant &variant, const Device &device) {
  const Device::Info &info = device.info();
  if (info.kind != variant.kind() && info.target.isGpu() && variant.isGpu())
    return error("it is for ", variant.sm ? "CUDA" : "Vulkan");
  if (info.kind != variant.kind())
    return error("it is for a ", variant.isGpu() ? "GPU" : "CPU");
  if (info.kind == Device::Kind::Vulkan) {
    TargetInfo machine = *TargetInfo::find(variant.target);
    for (size_t i = 0; i < variant.binaries.size(); ++i)
      PHASEC_TRY(static_cast<const VulkanDevice &>(device).checkSuits(
          variant.plan.kernels[i], variant.binaries[i], machine));
    return {};
  }
  if (!variant.sm)
    return variant.level <= hostLevel()
               ? Status()
               : error("this CPU lacks some of its instructions");

  TargetInfo wanted = TargetInfo::nvidia(static_cast<int>(variant.sm));
  if (wanted.computeCapability > info.target.computeCapability)
    return error("it is for a newer GPU");
  if (!wanted.runsOn(info.target))
    return error("it has instructions that only ", wanted.name(), " has");
  for (const Kernel &kernel : variant.plan.kernels)
    PHASEC_TRY(static_cast<const CudaDevice &>(device).checkShared(kernel));
  return {};
}

Result<LoadedVariant> loadBest(const phasec_object &object, Device &device) {
  Result<Bundle> bundle = readBundle(object);
  PHASEC_TRY(bundle.status());
  std::vector<std::pair<Variant *, const CpuFunction *>> candidates;
  const CpuFunction *functions = object.functions;
  for (Variant &variant : bundle->variants) {
    candidates.emplace_back(&variant, functions);
    functions += variant.isGpu() ? 0 : variant.plan.kernels.size();
  }
  std::ranges::sort(candidates, std::greater(), [&](const auto &candidate) {
    const Variant &variant = *candidate.first;
    return std::tuple(variant.sm, variant.level,
                      variant.target == device.info().target.name());
  });

  // A driver that is too old for one variant's PTX may take another's.
  std::string reasons;
  for (auto [variant, first] : candidates) {
    Result<std::unique_ptr<Code>> code = load(*variant, first, device);
    if (code.ok())
      return LoadedVariant{variant->target, std::move(variant->plan),
                           std::move(*code)};
    if (code.status().isOutOfMemory())
      return code.status();
    reasons += "\n  " + variant->target + ": " + code.message();
  }
  const Device::Info &info = device.info();
  std::string target = info.target.name();
#if defined(__x86_64__)
  if (!info.target.isGpu() && hostLevel() < 3)
    target = hostLevel() == 2 ? "x86-64-v2" : "x86-64";
#endif
  return error("the object '", object.name, "' has no code that runs on ",
               info.description, ", whose --target is ", target, reasons);
}

std::string signatureOf(const Plan &plan, const Program &program) {
  auto list = [&](const std::vector<uint32_t> &indices) {
    std::string text;
    for (uint32_t index : indices) {
      const Buffer &buffer = plan.buffers[index];
      text += (text.empty() ? "" : ", ") + buffer.name + ": " +
              describe(dataType(buffer.type), buffer.shape);
    }
    return "(" + text + ")";
  };
  return list(program.arguments) +
         (program.call ? " -> " + list(program.results) : "");
}

} // namespace phasec::runtime
