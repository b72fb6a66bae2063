// What a command may write over.

#ifndef PHASEC_TOOL_OUTPUTS_H
#define PHASEC_TOOL_OUTPUTS_H

#include "Options.h"

namespace phasec::tool {

/// What is about to be written.
enum class Product : uint8_t {
  /// It replaces nothing.
  Model,
  /// Each of these replaces only one of its own kind that phasec wrote.
  Listing,
  Object,
  Header,
  Depfile,
  Geometry,
  /// It replaces anything but a model or source.
  Other
};

/// Whether the path is a file with something in it.
bool holdsData(const std::string &path);

/// Refuses to replace one of the command's inputs; or, without `--overwrite`, a
/// file that the product may not replace.
Status checkReplaces(const Options &options, const std::string &path,
                     Product product);

/// Also checks that the file can be written, and clears what killed runs have
/// left beside it.
Status checkOutput(const Options &options, const std::string &path,
                   Product product);

/// The same for many files, whose folders it makes.
Status checkOutputs(const Options &options, std::span<const std::string> paths);

/// Without `--overwrite`, refuses to replace files where a data set keeps its
/// images or masks: that of `--data`, or one in or around the output's folder.
Status checkSparesDatasets(const Options &options,
                           std::span<const std::string> paths);

/// Says why a file is kept, and how to replace it all the same.
template <typename... Parts>
Status kept(const Parts &...reason) {
  return error(reason..., "; choose another output, or give --overwrite");
}

/// Makes the folder of an output file, and checks that the file can be written.
Status prepareOutput(const std::string &path);

} // namespace phasec::tool

#endif // PHASEC_TOOL_OUTPUTS_H
