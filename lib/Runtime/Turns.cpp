// Taking a program's steps, and repeating some of them until all of a training
// step's items have run.

#include "phasec/Runtime/Instance.h"

namespace phasec::runtime {

Instance::Range Instance::rangeOf(const Program &program, Part part) {
  size_t steps = program.steps.size();
  if (part == Whole)
    return {0, steps};
  size_t first = program.turns->first, end = first + program.turns->count;
  if (part == Closing)
    return {end, steps - end};
  return part == Opening ? Range{0, end} : Range{first, end - first};
}

Status Instance::record(const Program &program, Binding &binding) {
  binding.replays = {};
  for (Part part : {Whole, Opening, Turn, Closing}) {
    if (part != Whole && !program.turns)
      break;
    auto [first, count] = rangeOf(program, part);
    Result<Code::Replay> recorded =
        code->record(std::span(binding.commands).subspan(first, count));
    PHASEC_TRY(recorded.status());
    binding.replays[part] = std::move(*recorded);
  }
  return {};
}

Status Instance::queue(const Program &program, const Binding &binding,
                       Part part, bool mayReplay) {
  if (mayReplay && binding.replays[part])
    return binding.replays[part]();
  auto [first, count] = rangeOf(program, part);
  for (size_t i = first; i < first + count; ++i)
    PHASEC_TRY(execute(binding.commands[i]));
  return {};
}

Status Instance::forEachPart(const Program &program, int64_t items,
                             const std::function<Status(Part)> &take) {
  if (!program.turns || items <= program.turns->leastItems)
    return take(Whole);
  const Turns &turns = *program.turns;
  // A graph cannot wait, so it gets as many turns as the items could need.
  // Those that find no items do nothing.
  bool waits = turns.progress && !owner->isCapturing();
  PHASEC_TRY(take(Opening));
  for (int64_t done = turns.leastItems; done < items;
       done += turns.leastItems) {
    if (waits) {
      int32_t ran = 0;
      PHASEC_TRY(owner->download(
          &ran, {regions[*turns.progress].address, sizeof(ran)}));
      if (ran < done || ran > items)
        return error("'", program.name, "' reports that it ran ", ran, " of ",
                     items, " items");
      if (ran == items)
        break;
      done = ran;
    }
    PHASEC_TRY(take(Turn));
  }
  return take(Closing);
}

} // namespace phasec::runtime
