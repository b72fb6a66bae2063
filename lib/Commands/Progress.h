// How training is going: a bar on a terminal, and plain lines elsewhere.

#ifndef PHASEC_TOOL_PROGRESS_H
#define PHASEC_TOOL_PROGRESS_H

#include "phasec/Train/Trainer.h"

namespace phasec::tool {

class Progress {
public:
  Progress();
  Progress(const Progress &) = delete;
  ~Progress() { endLine(); }

  void show(const train::Reading &reading, bool last);
  /// Ends the bar's line, if one is begun, so that a message has its own.
  void endLine();

private:
  bool terminal, hasBar = false;
  /// The reading that was shown last.
  train::Reading shown;
  /// The latest that any reading had.
  double heldOutPsnr = NAN;
};

} // namespace phasec::tool

#endif // PHASEC_TOOL_PROGRESS_H
