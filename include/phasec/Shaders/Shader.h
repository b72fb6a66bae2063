// An inference kernel as a function of a shading language, and its weights.

#ifndef PHASEC_SHADERS_SHADER_H
#define PHASEC_SHADERS_SHADER_H

#include "phasec/Frontend/Request.h"
#include "phasec/Runtime/Instance.h"

namespace phasec::shaders {

enum class Language : uint8_t { Glsl, Hlsl, Wgsl };

struct Settings {
  Language language = Language::Wgsl;
  /// What every global name begins with. It may be any text.
  std::string name;
  /// Where the buffer of weights is bound.
  uint32_t group = 0, binding = 0;
  /// The labels of the results to keep; empty for all.
  std::vector<std::string> results;
};

/// Where the weights file has a tensor. A tensor that is read in several forms
/// has a placement for each.
struct Placement {
  std::string tensor, role;
  /// F32, I32, U32, or F16, whose unit is the f32 just before it.
  runtime::DataType type = runtime::DataType::F32;
  std::vector<int64_t> shape;
  /// In bytes. `rowBytes` is zero but for a product's matrix, whose rows are
  /// padded.
  int64_t offset = 0, rowBytes = 0;
  /// Whether that matrix is the tensor's transpose.
  bool isTransposed = false;
};

/// Nothing in it depends on the values of tensors.
struct Shader {
  std::string code;
  /// JSON that describes the function and the weights file.
  std::string description;
  std::vector<Placement> placements;
  /// The weights file's size, and a hash of its placements.
  int64_t bytes = 0;
  uint32_t layout = 0;
};

/// Prints the request's one entry, which is a kernel. An error's message is the
/// text of the diagnostics.
llvm::Expected<Shader> print(const frontend::Request &request,
                             const Settings &settings);

/// The weights file, with the values that an instance of the same request has.
runtime::Result<std::string> packWeights(const Shader &shader,
                                         runtime::Instance &instance);

} // namespace phasec::shaders

#endif // PHASEC_SHADERS_SHADER_H
