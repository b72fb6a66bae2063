// Reading and writing model files: their version, their checksum, their tensors
// and the identity of their program. The C runtime holds this part.

#ifndef PHASEC_MODEL_FILE_H
#define PHASEC_MODEL_FILE_H

#include "phasec/Runtime/Safetensors.h"

namespace phasec::runtime {
class Instance;
} // namespace phasec::runtime

namespace phasec::model {

using runtime::Metadata;
using runtime::Result;
using runtime::Status;

/// A model file's `phasec.version`.
inline constexpr int modelVersion = 2;

/// Whether an array has a tensor's type and shape.
template <typename Stored>
bool fits(const Stored &array, const runtime::Buffer &buffer) {
  return array.type == runtime::dataType(buffer.type) &&
         array.shape == buffer.shape;
}

/// Refuses a newer version, and tensors that do not have their checksum. A file
/// that states neither passes.
Status checkModelFile(const runtime::SafetensorsView &file);

/// Reads a file that `checkModelFile` accepts.
Result<runtime::Safetensors> readModelFile(const std::string &path);

using StoredTensors = std::map<std::string, runtime::SafetensorsView::Tensor>;

StoredTensors viewOf(const runtime::Arrays &arrays);

/// Which of a program's params and states may be absent from a file.
enum class MayLack : uint8_t { Nothing, States, Anything };

/// Pairs each of the plan's params and states with the values that a file has
/// for it. It refuses another type or shape, and a param that is not finite.
Result<
    std::vector<std::pair<const runtime::Buffer *, std::span<const std::byte>>>>
matchTensors(const runtime::Plan &plan, const StoredTensors &tensors,
             MayLack mayLack);

/// Writes those values, once all have been checked. Others keep theirs.
Status restore(runtime::Instance &instance, const StoredTensors &tensors,
               MayLack mayLack);

/// Adds the checksum, and writes atomically.
Status writeModelFile(const std::string &path, runtime::Safetensors contents);

/// The same for an instance's params and states. They go from the device to the
/// file in small pieces, so it needs no memory for a copy.
Status saveModelFile(const std::string &path, runtime::Instance &instance,
                     Metadata metadata);

/// Says what is wrong if a param is not finite, or a state is NaN.
Result<std::optional<std::string>> findDivergence(runtime::Instance &instance);

/// Puts digests in the place of source text, and leaves out its paths.
Metadata withoutSource(Metadata metadata);

/// Tells how the program in a file's metadata differs from a model's own.
/// Comments and spacing do not count, and either may be `withoutSource`.
Status checkSameProgram(const Metadata &own, const Metadata &file);

/// Whether a key describes the program, and not its training or its scene.
bool describesProgram(std::string_view key);

} // namespace phasec::model

#endif // PHASEC_MODEL_FILE_H
