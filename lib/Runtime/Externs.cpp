// Finds the externs that a program reads.

#include "phasec/Runtime/Externs.h"

#include "phasec/Abi/Names.h"

#include <algorithm>
#include <set>

namespace phasec::runtime {

std::vector<const Buffer *> externsReadBy(const Plan &plan,
                                          const Program &program) {
  std::set<uint32_t> used;
  auto addLaunches = [&](const Program &launcher, auto matters) {
    for (Step step : launcher.steps)
      if (step.kind == Step::Kind::Launch &&
          std::ranges::any_of(plan.kernels[step.index].parameters, matters))
        for (Parameter parameter : plan.kernels[step.index].parameters)
          if (parameter.access == Access::Read)
            used.insert(parameter.buffer);
  };
  addLaunches(program, [](Parameter) { return true; });
  auto refresh =
      std::ranges::find(plan.programs, abi::refreshProgram, &Program::name);
  if (refresh != plan.programs.end())
    addLaunches(*refresh, [&](Parameter parameter) {
      return parameter.access != Access::Read &&
             used.contains(parameter.buffer);
    });

  std::vector<const Buffer *> externs;
  for (uint32_t index : used)
    if (const Buffer &buffer = plan.buffers[index];
        buffer.role == Role::Extern && !abi::isBookkeeping(buffer.name))
      externs.push_back(&buffer);
  return externs;
}

} // namespace phasec::runtime
