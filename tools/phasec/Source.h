// Reading a program, and finding its entry points and the data that they want.

#ifndef PHASEC_TOOL_SOURCE_H
#define PHASEC_TOOL_SOURCE_H

#include "Options.h"

#include "phasec/CostModel/ScheduleFile.h"
#include "phasec/Scene/Dataset.h"

namespace phasec::tool {

/// LLVM's errors as the runtime's.
inline Status toStatus(llvm::Error problem) {
  return problem ? Status(llvm::toString(std::move(problem))) : Status();
}

template <typename T>
Result<T> toResult(llvm::Expected<T> expected) {
  if (!expected)
    return toStatus(expected.takeError());
  return std::move(*expected);
}

/// The first operand's source with `-D`'s consts, and no entries yet.
Result<frontend::Request> readProgram(const Options &options);

/// Gives a request the schedule that `--schedule` names, if it names one.
Status readSchedule(const Options &options, frontend::Request &request);

/// Keeps the precision unless the options give one.
void applyNumerics(const Options &options, frontend::Numerics &numerics);

enum class Wanted : uint8_t { Kernel, TrainBlock, Either };

/// The empty name finds the only one.
Result<frontend::Signature> findEntry(const frontend::Sources &sources,
                                      Wanted wanted, const std::string &name);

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

/// Empty if there is no such file.
Result<std::string> readIfPresent(const std::string &path);

/// A file that is about to get more sections, and keeps those that it has.
Result<costmodel::ScheduleFile> readScheduleIfPresent(const std::string &path);

} // namespace phasec::tool

#endif // PHASEC_TOOL_SOURCE_H
