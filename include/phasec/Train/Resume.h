// Going on with a model whose source may have changed.

#ifndef PHASEC_TRAIN_RESUME_H
#define PHASEC_TRAIN_RESUME_H

#include "phasec/Train/Model.h"

namespace phasec::train {

/// Gives a model that has tensors this program's source. It keeps its library,
/// its edition, its numerics, and the consts that the program does not replace.
void replaceProgram(Model &model, frontend::Request program);

/// The same for the model in a file. `mayDrop` accepts a file that holds no
/// source and was made with another library.
Result<Model> resumeModel(const std::string &path, frontend::Request program,
                          bool mayDrop, const Client &client);

/// What a plan would do to a model's tensors. Optimisers' states come and go
/// freely, and are not listed.
struct TensorChanges {
  /// Those that it lacks, or has in another type or shape.
  std::vector<std::string> lost;
  /// Those that need initial values.
  std::vector<std::string> added;
  bool hasNewOptimiser = false;
};

TensorChanges compareTensors(const runtime::Arrays &tensors,
                             const runtime::Plan &plan);

/// Leaves the model the tensors that the plan can use, and tells whether the
/// plan has others. It refuses to lose any unless `mayDrop`, and then leaves
/// the model as it was.
Result<bool> carryTensors(Model &model, const runtime::Plan &plan, bool mayDrop,
                          const Client &client);

} // namespace phasec::train

#endif // PHASEC_TRAIN_RESUME_H
