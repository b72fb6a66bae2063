// Runs a call together with a review of its f16 copies.

#include "Reviewer.h"

#include "phasec/Abi/Review.h"

#include <algorithm>

using namespace phasec;
using namespace phasec::python;
using namespace phasec::runtime;

bool Reviewer::suits(const Instance &instance, const Program &program) {
  const Plan &plan = instance.plan();
  // A trial must show no message about wrong copies, and a watchdog's pace must
  // not be set by runs without items.
  if (!instance.findProgram(abi::compareProgram) || !plan.messages.empty() ||
      instance.device().info().target.hasWatchdog || !program.call ||
      program.chunked || program.steps.size() != 1 ||
      program.steps[0].kind != Step::Kind::Launch)
    return false;
  return std::ranges::all_of(
      plan.kernels[program.steps[0].index].parameters, [&](Parameter each) {
        return each.access == Access::Read ||
               (each.access == Access::Write &&
                std::ranges::count(program.results, each.buffer));
      });
}

Status Reviewer::run(const Program &program, int64_t items,
                     std::span<const void *const> arrays) {

  const Plan &plan = instance.plan();
  Command launch = instance.bind(program, nullptr)[0];
  launch.items = items;
  auto replace = [&](uint32_t buffer, Region region) {
    const auto &parameters = plan.kernels[launch.step.index].parameters;
    for (size_t i = 0; i < parameters.size(); ++i)
      if (parameters[i].buffer == buffer)
        launch.regions[i] = region;
  };
  const auto *array = arrays.data();
  for (const auto *list : {&program.arguments, &program.results})
    for (uint32_t buffer : *list)
      replace(buffer, {static_cast<std::byte *>(const_cast<void *>(*array++)),
                       plan.buffers[buffer].bytes * items});
  auto runOn = [&](const char *call) {
    replace(*program.call, instance.regionOf(*instance.findTensor(call)));
    return instance.execute(launch);
  };
  auto queue = [&](const char *name) {
    return instance.run(*instance.findProgram(name), 0, {});
  };

  if (items != stored) {
    PHASEC_TRY(instance.set(abi::reviewedItems, static_cast<int32_t>(items)));
    PHASEC_TRY(queue(abi::admitProgram));
    stored = items;
  }
  // The comparison takes the places of the trial's blocks as those end. If it
  // began first, the trial would wait for it: a busy multiprocessor cannot turn
  // its cache into shared memory.
  auto trial = [&] { return runOn(abi::trialCall); };
  auto compare = [&] { return queue(abi::compareProgram); };
  if (cuda) {
    PHASEC_TRY(cuda->overlap(trial, compare));
  } else {
    PHASEC_TRY(trial());
    PHASEC_TRY(compare());
  }
  PHASEC_TRY(queue(abi::judgeProgram));
  return runOn(abi::retrialCall);
}
