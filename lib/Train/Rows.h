// Training on named arrays, which have a row for each item.

#ifndef PHASEC_LIB_TRAIN_ROWS_H
#define PHASEC_LIB_TRAIN_ROWS_H

#include "phasec/Train/Trainer.h"

#include <future>

namespace phasec::train {

/// An epoch is cut into equal sets of rows, one for each step. If the device
/// can hold all sets, the steps shuffle them there. Otherwise the host sends a
/// window of sets at a time, with the same rows in the same order.
class Rows {
public:
  /// Compiles the step, and gives each argument the data's array of its name.
  Status start(Session &session, Model &model, const frontend::Signature &block,
               const Data &data, const Budget &budget);
  /// Sends the window of a step of the model's life, unless it is there.
  Status refresh(runtime::Instance &instance, int64_t step);

private:
  /// An array, and the tensor `[sets, items, row...]` that it goes to.
  struct Column {
    const runtime::Array *array;
    runtime::Buffer buffer;
  };
  using Window = Result<std::vector<runtime::Array>>;

  Status chooseRows(const frontend::Signature &block, NonFinite choice,
                    const Client &client);
  Status chooseWindow(const frontend::Signature &block, const Data &data,
                      const Session &session);
  Status findColumns(const runtime::Plan &plan, const std::string &block,
                     NonFinite choice, const Client &client);
  Status sendAll(runtime::Instance &instance) const;
  Window gatherWindow(int64_t number) const;

  std::shared_ptr<const runtime::Arrays> arrays;
  std::vector<Column> columns;
  /// The rows that are trained on, shuffled once by the seed.
  std::vector<int64_t> order;
  int64_t sets = 1, items = 1;
  /// The sets that the device holds, and the number of that window.
  int64_t held = 1, sent = -1;
  /// The window after it, which is gathered while the steps run.
  std::future<Window> next;
};

} // namespace phasec::train

#endif // PHASEC_LIB_TRAIN_ROWS_H
