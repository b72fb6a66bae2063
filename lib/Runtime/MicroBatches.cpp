// Taking a program's steps, and repeating some of them until all of a training
// step's items have run.

#include "phasec/Runtime/Instance.h"

namespace phasec::runtime {

Instance::Range Instance::rangeOf(const Program &program, Part part) {
  size_t steps = program.steps.size();
  if (part == Whole)
    return {0, steps};
  size_t first = program.microBatches->first,
         end = first + program.microBatches->count;
  if (part == Closing)
    return {end, steps - end};
  return part == Opening ? Range{0, end} : Range{first, end - first};
}

Status Instance::record(const Program &program, Binding &binding) {
  binding.replays = {};
  for (Part part : {Whole, Opening, MicroBatch, Closing}) {
    if (part != Whole && !program.microBatches)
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
  if (!program.microBatches || items <= program.microBatches->leastItems)
    return take(Whole);
  const MicroBatches &microBatches = *program.microBatches;
  // A graph cannot wait, so it gets as many micro-batches as the items could
  // need. Those that find no items do nothing.
  bool waits = microBatches.progress && !owner->isCapturing();
  PHASEC_TRY(take(Opening));
  for (int64_t done = microBatches.leastItems; done < items;
       done += microBatches.leastItems) {
    if (waits) {
      int32_t ran = 0;
      PHASEC_TRY(owner->download(
          &ran, {regions[*microBatches.progress].address, sizeof(ran)}));
      if (ran < done || ran > items)
        return error("'", program.name, "' reports that it ran ", ran, " of ",
                     items, " items");
      if (ran == items)
        break;
      done = ran;
    }
    PHASEC_TRY(take(MicroBatch));
  }
  return take(Closing);
}

} // namespace phasec::runtime
