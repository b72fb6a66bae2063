// Takes each of a program's launches through one stage, on all cores.

#include "phasec/Target/Parallel.h"

#include "Backend.h"
#include "phasec/Target/Progress.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/Support/Threading.h"
#include "llvm/Support/thread.h"

#include <atomic>

using namespace llvm;

namespace phasec::target {

Expected<std::vector<runtime::Binary>>
convertInParallel(ArrayRef<runtime::Binary> inputs, const char *stage,
                  Progress *progress, ConvertImage convert) {
  StringMap<size_t> firsts;
  std::vector<size_t> queue;
  for (auto [index, input] : enumerate(inputs))
    if (firsts.try_emplace(input.entry, index).second)
      queue.push_back(index);
  // The largest start first, so that the threads end together.
  sort(queue, [&](size_t a, size_t b) {
    return inputs[a].image.size() > inputs[b].image.size();
  });
  if (progress)
    progress->begin(stage, queue.size());

  std::vector<runtime::Binary> outputs(inputs.size());
  std::vector<std::string> errors(inputs.size());
  std::atomic<size_t> next = 0;
  auto work = [&](size_t worker) {
    for (size_t place = next++; place < queue.size(); place = next++) {
      size_t index = queue[place];
      outputs[index].entry = inputs[index].entry;
      if (Error error =
              convert(inputs[index], worker).moveInto(outputs[index].image))
        errors[index] = toString(std::move(error));
      if (progress)
        progress->finishLaunch();
    }
  };
  std::vector<llvm::thread> threads;
  size_t cores = hardware_concurrency().compute_thread_count();
  for (size_t worker = 0; worker < std::min(cores, queue.size()); ++worker)
    threads.emplace_back(std::optional(compilerStackBytes),
                         [&, worker] { work(worker); });
  for (llvm::thread &thread : threads)
    thread.join();

  for (auto [index, input] : enumerate(inputs)) {
    if (!errors[index].empty())
      return createStringError(Twine(errors[index]));
    if (size_t first = firsts.at(input.entry); first != index)
      outputs[index] = outputs[first];
  }
  return outputs;
}

} // namespace phasec::target
