// Training on named arrays, which have a row for each item.

#ifndef PHASEC_LIB_TRAIN_ROWS_H
#define PHASEC_LIB_TRAIN_ROWS_H

#include "phasec/Train/Trainer.h"

namespace phasec::train {

/// Compiles the step, and gives each argument the data's array of its name.
Status startOnRows(Session &session, Model &model,
                   const frontend::Signature &block, const Data &data,
                   const Budget &budget);

} // namespace phasec::train

#endif // PHASEC_LIB_TRAIN_ROWS_H
