// Choosing and loading the code of an object that suits a device.

#include "phasec/Runtime/Object.h"

#include "phasec/Runtime/Array.h"
#include "phasec/Runtime/CudaDevice.h"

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
  return static_cast<CpuDevice &>(device).load(
      variant.plan, {functions, functions + variant.plan.kernels.size()});
}

} // namespace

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
    functions += variant.sm ? 0 : variant.plan.kernels.size();
  if (functions != object.functionCount)
    return damaged("its functions are not those of its plans");
  return bundle;
}

Status checkSuits(const Variant &variant, const Device &device) {
  const Device::Info &info = device.info();
  if (info.kind != (variant.sm ? Device::Kind::Cuda : Device::Kind::Cpu))
    return error("it is for a ", variant.sm ? "GPU" : "CPU");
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
    functions += variant.sm ? 0 : variant.plan.kernels.size();
  }
  std::ranges::sort(candidates, std::greater(), [](const auto &candidate) {
    return std::pair(candidate.first->sm, candidate.first->level);
  });

  // A driver that is too old for one variant's PTX may take another's.
  std::string reasons;
  for (auto [variant, first] : candidates) {
    Result<std::unique_ptr<Code>> code = load(*variant, first, device);
    if (code.ok())
      return LoadedVariant{variant->target, std::move(variant->plan),
                           std::move(*code)};
    if (isOutOfMemory(code.status()))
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
