// The history of a training run, as a table and a plot.

#ifndef PHASEC_TRAIN_JOURNAL_H
#define PHASEC_TRAIN_JOURNAL_H

#include "phasec/Runtime/Status.h"

#include <cstdint>
#include <vector>

namespace phasec::train {

struct Journal {
  /// Steps and seconds are of the model's life. The PSNR may be NaN.
  struct Row {
    int64_t step = 0;
    double seconds = 0, loss = 0, psnr = 0;
  };

  /// The rows of the folder's log up to a step, if it has a log.
  static Journal recall(const std::string &folder, int64_t lastStep);
  /// Writes `log.csv` and `plot.svg`.
  runtime::Status write(const std::string &folder) const;

  std::vector<Row> rows;
};

} // namespace phasec::train

#endif // PHASEC_TRAIN_JOURNAL_H
