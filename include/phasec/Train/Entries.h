// Finding a program's entry points, and the data that they want.

#ifndef PHASEC_TRAIN_ENTRIES_H
#define PHASEC_TRAIN_ENTRIES_H

#include "phasec/Frontend/Request.h"
#include "phasec/Scene/Dataset.h"
#include "phasec/Train/Client.h"

namespace phasec::train {

enum class Wanted : uint8_t { Kernel, TrainBlock, Either };

/// The empty name finds the only one.
Result<frontend::Signature> findEntry(const frontend::Sources &sources,
                                      Wanted wanted, const std::string &name,
                                      const Client &client = {});

/// Refuses data if the entry wants the other kind. An argument that neither has
/// is left to the compiler, which knows its line and its default.
Status checkData(const frontend::Signature &signature, scene::DataKind kind,
                 const std::string &path);

/// The arguments of a train block that posed images have only if the user adds
/// them.
std::vector<std::string> extraArguments(const frontend::Signature &block);

/// The kind of data whose feed has all of the arguments, if there are any.
std::optional<scene::DataKind> dataFor(const frontend::Signature &signature);

/// The library module whose `draw` gives training items of this kind.
std::string feedModule(scene::DataKind kind);

/// Whether a step's items are all the pixels of one view.
bool takesWholeViews(const frontend::Signature &block);

/// A whole step of the train block, on data of this kind or on none.
frontend::Entry stepEntry(const frontend::Signature &block,
                          std::optional<scene::DataKind> kind);

/// Asks for every kernel and train block, or for the one with this name.
Status addEntries(frontend::Request &request, const std::string &only = "");

} // namespace phasec::train

#endif // PHASEC_TRAIN_ENTRIES_H
