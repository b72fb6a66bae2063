// Between splat files and models of the library's field `Splats`.

#ifndef PHASEC_TRAIN_SPLATS_H
#define PHASEC_TRAIN_SPLATS_H

#include "phasec/Scene/Splats.h"
#include "phasec/Train/Model.h"

namespace phasec::train {

/// Those of a .ply, .splat or .spz file, with a guess if it states no up.
Result<scene::Splats> loadSplats(const std::string &path, const Client &client);

/// A model that draws such a file.
Result<Model> readSplatModel(const std::string &path, const Client &client);

/// Of a model that has its tensors, in the data's own coordinates.
Result<scene::Splats> splatsOf(Model model);

/// Whether `exportSplats` knows the path's extension.
bool namesSplats(const std::string &path);

/// Writes those within the box, and gives their number. `upright` centres them,
/// and turns their up to that of other programs.
Result<size_t> exportSplats(const std::string &path, scene::Splats splats,
                            const std::optional<scene::Box> &crop, bool upright,
                            const Client &client);

} // namespace phasec::train

#endif // PHASEC_TRAIN_SPLATS_H
