// Gives libFuzzer's bytes to the readers of plans, objects and model files.

#include "phasec/Runtime/File.h"
#include "phasec/Runtime/Object.h"
#include "phasec/Runtime/PlanFormat.h"
#include "phasec/Runtime/Safetensors.h"

using namespace phasec::runtime;

/// Follows the indices of a plan that a reader has accepted.
static void use(const Plan &plan) {
  for (const Program &program : plan.programs)
    signatureOf(plan, program);
  if (!deserializePlan(serialize(plan)).ok())
    std::abort();
}

/// Puts a plan and a bundle of the current version in the folder `corpus`.
// NOLINTNEXTLINE(readability-identifier-naming): the name is libFuzzer's.
extern "C" int LLVMFuzzerInitialize(int *, char ***) {
  Plan plan{{{"w", Role::Param, ElementType::F32, {2}, 8},
             {"call", Role::Derived, ElementType::I32, {3}, 12},
             {"y", Role::Result, ElementType::F32, {}, 4}},
            {{"f", {{0}, {2, Access::Write}}}},
            {{"f", {{Step::Kind::Launch, 0}}, {}, {2}, 1}},
            0,
            {{Message::Occasion::Print, "a:1:2", "", {{"x"}}}}};
  if (!writeFile("corpus/plan", serialize(plan)).ok() ||
      !writeFile("corpus/bundle", serialize(Bundle{{{"cpu", 0, 1, plan}}}))
           .ok())
    std::abort();
  return 0;
}

// NOLINTNEXTLINE(readability-identifier-naming): the name is libFuzzer's.
extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  std::string_view bytes(data, size);
  if (Result<Plan> plan = deserializePlan(bytes); plan.ok())
    use(*plan);
  if (Result<Bundle> bundle = deserializeBundle(bytes); bundle.ok())
    for (const Variant &variant : bundle->variants)
      use(variant.plan);
  if (Result<SafetensorsView> file = viewSafetensors(bytes); file.ok())
    for (const auto &[name, tensor] : file->tensors)
      Array::of(tensor.type, tensor.shape, tensor.bytes);
  return 0;
}
