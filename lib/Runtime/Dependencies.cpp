// Which commands must wait for which.

#include "phasec/Runtime/Dependencies.h"

namespace phasec::runtime {
namespace {

bool overlap(Region a, Region b) {
  return std::less()(a.address, b.address + b.bytes) &&
         std::less()(b.address, a.address + a.bytes);
}

bool commute(Parameter a, Parameter b) {
  return a.access == b.access &&
         (a.access == Access::Read ||
          (a.access == Access::Accumulate && a.buffer == b.buffer));
}

bool conflict(std::span<const Kernel> kernels, const Command &a,
              const Command &b) {
  auto parameter = [&](Step step, size_t index) {
    return step.kind == Step::Kind::Clear
               ? Parameter{step.index, Access::Write}
               : kernels[step.index].parameters[index];
  };
  for (size_t i = 0; i < a.regions.size(); ++i)
    for (size_t j = 0; j < b.regions.size(); ++j)
      if (overlap(a.regions[i], b.regions[j]) &&
          !commute(parameter(a.step, i), parameter(b.step, j)))
        return true;
  return false;
}

} // namespace

std::vector<std::vector<size_t>>
findDependencies(std::span<const Kernel> kernels,
                 std::span<const Command> commands) {
  std::vector<std::vector<size_t>> dependencies(commands.size());
  for (size_t later = 0; later < commands.size(); ++later) {
    // Going backwards meets each command after all that could imply it.
    std::vector<bool> implied(later);
    for (size_t earlier = later; earlier-- > 0;) {
      if (!implied[earlier]) {
        if (!conflict(kernels, commands[earlier], commands[later]))
          continue;
        dependencies[later].push_back(earlier);
      }
      for (size_t ancestor : dependencies[earlier])
        implied[ancestor] = true;
    }
  }
  return dependencies;
}

} // namespace phasec::runtime
