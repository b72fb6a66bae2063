// Running and timing an instance's programs.

#include "phasec/Runtime/Instance.h"

#include "phasec/Abi/Names.h"

#include <algorithm>

namespace phasec::runtime {
namespace {

using abi::initProgram;
using abi::refreshProgram;

} // namespace

const Program *Instance::findProgram(std::string_view name) const {
  auto found = std::ranges::find(layout.programs, name, &Program::name);
  return found == layout.programs.end() ? nullptr : &*found;
}

Result<const Program *>
Instance::programWithoutItems(std::string_view name) const {
  const Program *program = findProgram(name);
  if (!program)
    return error("there is no program '", name, "'");
  if (program->call || !program->arguments.empty())
    return error("'", name, "' must be called with a number of items");
  return program;
}

std::vector<Command> Instance::bind(const Program &program,
                                    const Call *call) const {
  auto regionOf = [&](uint32_t buffer) {
    if (call)
      for (const Call::Rows &rows : call->rows)
        if (rows.index == buffer)
          return rows.memory.region();
    return regions[buffer];
  };
  std::vector<Command> commands;
  for (Step step : program.steps) {
    Command &command = commands.emplace_back(Command{step});
    if (step.kind == Step::Kind::Clear) {
      command.regions.push_back(regionOf(step.index));
      continue;
    }
    const Kernel &kernel = layout.kernels[step.index];
    command.items = kernel.maxItems.value_or(call ? call->items() : 0);
    for (Parameter parameter : kernel.parameters)
      command.regions.push_back(regionOf(parameter.buffer));
  }
  return commands;
}

Status Instance::refreshBefore(const Program &program) {
  bool due = std::exchange(stale, program.name == initProgram);
  if (!due || stale || program.name == refreshProgram ||
      !findProgram(refreshProgram))
    return {};
  return run(refreshProgram);
}

Status Instance::refresh() {
  stale = false;
  const Program *program = findProgram(refreshProgram);
  return program ? run(*program, 0, {}) : Status();
}

Status Instance::execute(const Command &command) {
  if (command.step.kind == Step::Kind::Clear)
    return owner->clear(command.regions.front());
  return code->launch(command);
}

Status Instance::run(std::string_view name) {
  Result<const Program *> found = programWithoutItems(name);
  PHASEC_TRY(found.status());
  const Program &program = **found;
  PHASEC_TRY(refreshBefore(program));
  Binding &binding = callers[&program - layout.programs.data()].plain;
  if (!binding.replays[Whole]) {
    binding.commands = bind(program, nullptr);
    PHASEC_TRY(record(program, binding));
  }
  PHASEC_TRY(forEachPart(program, program.maxItems, [&](Part part) {
    return queue(program, binding, part, /*mayReplay=*/true);
  }));
  return showMessages();
}

Status Instance::forEachChunk(const Program &program, int64_t items,
                              const std::function<Status()> &steps,
                              int64_t first) {
  assert(findProgram(program.name) == &program && "another instance's call");
  PHASEC_TRY(refreshBefore(program));
  std::byte *words = regions[*program.call].address;
  int64_t &stored = callers[&program - layout.programs.data()].stored;
  while (first < items) {
    int64_t remaining = items - first;
    // On a GPU, each store takes the host as long as a launch does.
    if (first || captured || stored != items) {
      stored = 0;
      PHASEC_TRY(owner->store(words, first));
      PHASEC_TRY(owner->store(words + sizeof(int32_t), remaining));
      stored = first ? 0 : items;
    }
    PHASEC_TRY(steps());
    if (!program.chunked)
      break;
    if (program.chunkItems) {
      first += program.chunkItems;
      continue;
    }
    int32_t done = 0;
    PHASEC_TRY(
        owner->download(&done, {words + 2 * sizeof(done), sizeof(done)}));
    if (done < 1 || done > remaining)
      return error("'", program.name, "' reports that it ran ", done,
                   " of the ", remaining, " items that remained");
    first += done;
  }
  return showMessages();
}

Status Instance::run(const Call &call) {
  std::vector<Command> commands = bind(*call.program, &call);
  return forEachChunk(*call.program, call.items(), [&]() -> Status {
    for (const Command &command : commands)
      PHASEC_TRY(execute(command));
    return {};
  });
}

std::vector<StepProfile> Instance::nameSteps(const Program &program) const {
  std::vector<StepProfile> profiles;
  for (Step step : program.steps) {
    if (step.kind == Step::Kind::Clear)
      profiles.push_back({"clear " + layout.buffers[step.index].name});
    else
      profiles.push_back(
          {layout.kernels[step.index].symbol, 0, code->usage(step.index)});
  }
  return profiles;
}

Status Instance::timeSteps(std::span<const Command> commands,
                           std::span<StepProfile> profiles) {
  for (size_t i = 0; i < commands.size(); ++i) {
    Result<double> time = owner->time([&] { return execute(commands[i]); });
    if (!time.ok())
      return error(profiles[i].name, ": ", time.message());
    profiles[i].milliseconds += *time;
  }
  return {};
}

Result<std::vector<StepProfile>> Instance::profile(std::string_view name) {
  Result<const Program *> found = programWithoutItems(name);
  PHASEC_TRY(found.status());
  const Program &program = **found;
  PHASEC_TRY(refreshBefore(program));
  std::vector<StepProfile> profiles = nameSteps(program);
  std::vector<Command> commands = bind(program, nullptr);
  PHASEC_TRY(forEachPart(program, program.maxItems, [&](Part part) {
    auto [first, count] = rangeOf(program, part);
    return timeSteps(std::span(commands).subspan(first, count),
                     std::span(profiles).subspan(first, count));
  }));
  return profiles;
}

Result<std::vector<StepProfile>> Instance::profile(const Call &call) {
  std::vector<Command> commands = bind(*call.program, &call);
  std::vector<StepProfile> profiles = nameSteps(*call.program);
  PHASEC_TRY(forEachChunk(*call.program, call.items(),
                          [&] { return timeSteps(commands, profiles); }));
  return profiles;
}

} // namespace phasec::runtime
