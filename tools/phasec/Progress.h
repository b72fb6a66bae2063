// How training is going: a bar on a terminal, and plain lines elsewhere.

#ifndef PHASEC_TOOL_PROGRESS_H
#define PHASEC_TOOL_PROGRESS_H

#include <cstdint>
#include <string>

namespace phasec::tool {

struct Reading {
  /// Steps and seconds of this run, and the part of its budget that they are.
  int64_t steps = 0;
  double seconds = 0, spent = 0;
  double loss = 0;
  /// A smoothed squared error, or zero if the train block gives none.
  double error = 0;
  /// Of the last step.
  int items = 0, samples = 0;
  /// This run's steps whose gradients were not finite.
  int64_t skipped = 0;
  /// Of the model's life: see `TrainingFacts`.
  double totalSeconds = 0, progress = 0;

  bool skipsMost() const { return 2 * skipped > steps; }
};

class Progress {
public:
  Progress();
  Progress(const Progress &) = delete;
  /// Ends the bar's line.
  ~Progress();

  void show(const Reading &reading, bool last);

private:
  bool terminal;
  /// The reading that was shown last.
  Reading shown;
};

} // namespace phasec::tool

#endif // PHASEC_TOOL_PROGRESS_H
