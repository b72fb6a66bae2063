// The history of a training run, as a table and a plot.

#ifndef PHASEC_TRAIN_JOURNAL_H
#define PHASEC_TRAIN_JOURNAL_H

#include "phasec/Train/Metrics.h"

namespace phasec::train {

struct Journal {
  /// Steps and seconds are of the model's life. A value may be NaN.
  struct Row {
    int64_t step = 0;
    double seconds = 0;
    NamedValues values;
  };

  /// The rows of the folder's log up to a step, if it has a log.
  static Journal recall(const std::string &folder, int64_t lastStep);
  /// Writes `log.csv` and `plot.svg`.
  runtime::Status write(const std::string &folder) const;

  std::vector<Row> rows;
};

} // namespace phasec::train

#endif // PHASEC_TRAIN_JOURNAL_H
