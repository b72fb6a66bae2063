// From source and a schedule file to scheduled tile kernels.

#include "phasec/Pipeline/Scheduled.h"

#include "HostTraining.h"
#include "phasec/Abi/Names.h"
#include "phasec/Frontend/Lower.h"
#include "phasec/Pipeline/Passes.h"
#include "phasec/Pipeline/Precision.h"
#include "phasec/Pipeline/Ranks.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::pipeline;
using costmodel::ScheduleFile;

/// A section for another target or another entry is ignored, but the entry must
/// be one of the program's.
static llvm::Expected<ScheduleFile>
readSchedule(const frontend::Request &request) {
  const auto &[path, text] = request.schedule;
  if (path.empty())
    return ScheduleFile();
  llvm::Expected<ScheduleFile> file = ScheduleFile::parse(path, text);
  if (!file || file->advisory)
    return file;
  auto signatures = frontend::listSignatures(request.sources);
  if (!signatures)
    return signatures.takeError();
  for (const ScheduleFile::Section &section : file->sections)
    if (llvm::none_of(*signatures, [&](const frontend::Signature &signature) {
          return signature.name == section.entry &&
                 (signature.trains || !section.isStep);
        }))
      return llvm::createStringError(
          path + ":" + Twine(section.number) +
          ": error: " + request.sources.main.path + " has no " +
          (section.isStep ? "train block" : "kernel") + " named '" +
          section.entry + "'\n");
  return file;
}

llvm::Expected<Scheduled> Scheduled::create(const frontend::Request &request,
                                            const TargetInfo &machine,
                                            AfterPass afterPass) {
  llvm::Expected<ScheduleFile> file = readSchedule(request);
  if (!file)
    return file.takeError();
  std::map<std::string, bool> entries;
  for (const frontend::Entry &entry : request.entries)
    entries[entry.name] = entry.kind == frontend::Entry::Kind::Step;
  if (ranksOf(request))
    entries[abi::shardProgram] = entries[abi::finishProgram] = true;
  Scheduled scheduled{createContext(),
                      nullptr,
                      {machine, entries, *file, request.schedule.path}};
  if (llvm::Error error = frontend::lower(request, *scheduled.context)
                              .moveInto(scheduled.module))
    return error;
  fitPrecision(*scheduled.module, machine);
  if (llvm::Error error =
          addHostPrograms(*scheduled.module, request, machine.isGpu()))
    return error;
  if (llvm::Error error = shareStep(*scheduled.module, request).takeError())
    return error;

  // An illegal schedule is shown at its line, as source is.
  frontend::Sources quotable = request.sources;
  quotable.modules[""] = request.schedule;
  if (llvm::Error error = runPasses(
          *scheduled.module, quotable,
          [&](OpPassManager &passes) {
            addSchedulePasses(passes, scheduled.chooser);
          },
          afterPass))
    return error;
  if (llvm::Error error = scheduled.chooser.checkAllUsed())
    return error;
  return scheduled;
}
