// The named numbers that describe a training step.

#include "phasec/Train/Metrics.h"

#include "phasec/Abi/Metrics.h"
#include "phasec/Abi/Names.h"
#include "phasec/Scene/Metrics.h"

#include <algorithm>

using namespace phasec::runtime;

namespace phasec::train {

NamedValues Metrics::columns() const {
  constexpr std::string_view taken[] = {
      "step",  "seconds", "progress",      "psnr",
      "items", "samples", "skipped_steps", "held_out_psnr"};
  NamedValues all = {
      {"loss", loss}, {"psnr", psnr}, {"held_out_psnr", heldOutPsnr}};
  for (const auto &[name, value] : own)
    all.emplace_back(std::ranges::count(taken, name) ? "metrics." + name : name,
                     value);
  return all;
}

Result<Metrics> readMetrics(Instance &instance) {
  Result<float> loss = instance.get<float>(abi::loss);
  PHASEC_TRY(loss.status());
  Result<float> squaredError = instance.get<float>(abi::smoothedError);
  PHASEC_TRY(squaredError.status());
  Metrics metrics = {*loss,
                     *squaredError > 0 ? scene::psnr(*squaredError) : NAN};
  for (const Buffer &buffer : instance.plan().buffers) {
    if (!buffer.name.starts_with(abi::metricPrefix) || !isSaved(buffer))
      continue;
    Result<float> mean = instance.get<float>(buffer.name);
    PHASEC_TRY(mean.status());
    metrics.own.emplace_back(buffer.name.substr(abi::metricPrefix.size()),
                             *mean);
  }
  return metrics;
}

} // namespace phasec::train
