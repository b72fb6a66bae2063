// Arrays by name, from the files that NumPy and PyTorch users have.

#ifndef PHASEC_SCENE_NAMEDARRAYS_H
#define PHASEC_SCENE_NAMEDARRAYS_H

#include "phasec/Runtime/Array.h"

namespace phasec::scene {

/// Whether the path is an .npy, .npz or .safetensors file, or a folder that has
/// .npy files and no poses.
bool holdsNamedArrays(const std::string &path);

/// An .npy file's array has the file's name, without the extension.
runtime::Result<runtime::Arrays> readNamedArrays(const std::string &path);

} // namespace phasec::scene

#endif // PHASEC_SCENE_NAMEDARRAYS_H
