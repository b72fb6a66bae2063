// NaN and infinity in training data.

#ifndef PHASEC_LIB_TRAIN_NONFINITE_H
#define PHASEC_LIB_TRAIN_NONFINITE_H

#include "phasec/Train/Data.h"

namespace phasec::train {

/// The error, with what the user can do. `place` is such as "in row 7".
Status refuseNonFinite(const std::string &array, double value,
                       const std::string &place, const Client &client);

/// Refuses those in the views' further arrays, or masks their pixels.
Status screenExtras(scene::Dataset &data, NonFinite choice,
                    const Client &client);

} // namespace phasec::train

#endif // PHASEC_LIB_TRAIN_NONFINITE_H
