// What a command may write over.

#ifndef PHASEC_TOOL_OUTPUTS_H
#define PHASEC_TOOL_OUTPUTS_H

#include "Options.h"

#include "phasec/Train/Outputs.h"

namespace phasec::tool {

/// Refuses to replace one of the command's inputs; or, without `--overwrite`, a
/// file that the product may not replace.
Status checkReplaces(const Options &options, const std::string &path,
                     Product product);

/// Also checks that the file can be written, and clears what killed runs have
/// left beside it.
Status checkOutput(const Options &options, const std::string &path,
                   Product product);

/// The same for many files, whose folders it makes.
Status checkOutputs(const Options &options, std::span<const std::string> paths,
                    Product product);

/// Without `--overwrite`, refuses to replace files where a data set keeps its
/// images or masks: that of `--data`, or one in or around the output's folder.
Status checkSparesDatasets(const Options &options,
                           std::span<const std::string> paths);

/// Says why a file is kept, and how to replace it all the same.
template <typename... Parts>
Status kept(const Parts &...reason) {
  return keptFrom({}, reason...);
}

} // namespace phasec::tool

#endif // PHASEC_TOOL_OUTPUTS_H
