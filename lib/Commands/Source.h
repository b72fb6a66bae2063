// What the options name: a program or a model, its data and its device.

#ifndef PHASEC_TOOL_SOURCE_H
#define PHASEC_TOOL_SOURCE_H

#include "Options.h"

#include "phasec/CostModel/ScheduleFile.h"
#include "phasec/Train/Data.h"
#include "phasec/Train/Entries.h"
#include "phasec/Train/Session.h"

namespace phasec::tool {

/// The first operand's source with `-D`'s consts, and no entries yet.
Result<frontend::Request> readProgram(const Options &options);

/// Gives a request the schedule that `--schedule` names, if it names one.
Status readSchedule(const Options &options, frontend::Request &request);

/// Keeps the precision unless the options give one.
void applyNumerics(const Options &options, frontend::Numerics &numerics);

/// The first operand as `openModel` takes it, with the options' consts,
/// numerics and schedule.
Result<Model> readModelOrSource(const Options &options);

/// Says so if it is source that is meant to be trained first.
void noteUntrained(const Model &model);

/// Opens the device, and prints its name.
Result<Context> openContext(const Options &options);

/// Externs from .npy files, by name.
std::map<std::string, Externs::Given>
externFiles(const std::map<std::string, std::string> &paths);

Data dataOf(const Options &options);

/// Empty if there is no such file.
Result<std::string> readIfPresent(const std::string &path);

/// A file that is about to get more sections, and keeps those that it has.
Result<costmodel::ScheduleFile> readScheduleIfPresent(const std::string &path);

} // namespace phasec::tool

#endif // PHASEC_TOOL_SOURCE_H
