// What all readers and writers of model files share: the version, the checksum
// and the identity of the program.

#ifndef PHASEC_RUNTIME_MODELFILE_H
#define PHASEC_RUNTIME_MODELFILE_H

#include "phasec/Runtime/Safetensors.h"

namespace phasec::runtime {

class Instance;

/// A model file's `phasec.version`.
inline constexpr int modelVersion = 2;

/// Whether a tensor belongs to the module `training`. Its states change with
/// the compiler, so one that a file lacks, or has in another shape, is zero.
inline bool isBookkeeping(std::string_view tensor) {
  return tensor.starts_with("training.");
}

/// Whether an array has a tensor's type and shape.
template <typename Stored>
bool fits(const Stored &array, const Buffer &buffer) {
  return array.type == dataType(buffer.type) && array.shape == buffer.shape;
}

/// A file's values for a param or a state, or null if they are to be zero.
template <typename Stored>
Result<const Stored *> findSaved(const std::map<std::string, Stored> &tensors,
                                 const Buffer &buffer) {
  auto found = tensors.find(buffer.name);
  if (found != tensors.end() && fits(found->second, buffer))
    return &found->second;
  if (isBookkeeping(buffer.name))
    return nullptr;
  if (found == tensors.end())
    return error("the model lacks the tensor '", buffer.name, "'");
  return error("tensor '", buffer.name, "' is ",
               describe(found->second.type, found->second.shape),
               ", but the program declares ",
               describe(dataType(buffer.type), buffer.shape));
}

/// Refuses a newer version, and tensors that do not have their checksum. A file
/// that states neither passes.
Status checkModelFile(const SafetensorsView &file);

/// Reads a file that `checkModelFile` accepts.
Result<Safetensors> readModelFile(const std::string &path);

/// Adds the checksum, and writes atomically.
Status writeModelFile(const std::string &path, Safetensors contents);

/// The same for an instance's params and states. They go from the device to the
/// file in small pieces, so it needs no memory for a copy.
Status saveModelFile(const std::string &path, Instance &instance,
                     Metadata metadata);

/// Says what is wrong if a param is not finite, or a state is NaN.
Result<std::optional<std::string>> findDivergence(Instance &instance);

/// Puts digests in the place of source text, and leaves out its paths.
Metadata withoutSource(Metadata metadata);

/// Tells how the program in a file's metadata differs from a model's own.
/// Comments and spacing do not count, and either may be `withoutSource`.
Status checkSameProgram(const Metadata &own, const Metadata &file);

/// Whether a key describes the program, and not its training or its scene.
bool describesProgram(std::string_view key);

} // namespace phasec::runtime

#endif // PHASEC_RUNTIME_MODELFILE_H
