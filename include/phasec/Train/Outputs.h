// What may be written over.

#ifndef PHASEC_TRAIN_OUTPUTS_H
#define PHASEC_TRAIN_OUTPUTS_H

#include "phasec/Train/Client.h"

#include <vector>

namespace phasec::train {

/// What is about to be written.
enum class Product : uint8_t {
  /// It replaces nothing.
  Model,
  /// Each of these replaces only one of its own kind that phasec wrote.
  Listing,
  Object,
  Header,
  Depfile,
  Mesh,
  Splats,
  Frame,
  /// A shader, its weights or their layout, or a web page.
  Export,
  /// It replaces anything but a model or source.
  Other
};

/// Whether the path is a file with something in it.
bool holdsData(const std::string &path);

/// Says why a file is kept, and how to replace it all the same.
template <typename... Parts>
Status keptFrom(const Client &client, const Parts &...reason) {
  return error(reason..., "; choose another output, or give ",
               client.spell("overwrite"));
}

/// Refuses to replace one of the inputs; or, unless it `overwrites`, a file
/// that the product may not replace.
Status checkReplaces(const std::string &path, Product product,
                     std::span<const std::string> inputs, bool overwrites,
                     const Client &client);

/// Makes the folder of an output file, and checks that the file can be written.
Status prepareOutput(const std::string &path);

} // namespace phasec::train

#endif // PHASEC_TRAIN_OUTPUTS_H
