// Finds the schedules that `phasec tune` keeps in the cache.

#include "phasec/Pipeline/Tuned.h"

#include "phasec/CostModel/ScheduleFile.h"
#include "phasec/Runtime/File.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/xxhash.h"

using namespace phasec;

std::string pipeline::tunedPath(const frontend::Request &request,
                                const std::string &cacheDirectory) {
  std::string identity = request.gpuDefaults ? "gpu" : "cpu";
  identity += std::to_string(static_cast<int>(request.numerics.precision));
  identity += request.numerics.deterministic ? "deterministic" : "";
  identity += '\0' + request.sources.main.text;
  for (const auto &[name, file] : request.sources.modules)
    identity += '\0' + name + '\0' + file.text;
  // The library's consts are the sizes of a data set.
  for (const auto &[name, value] : request.constants) {
    auto [module, member] = llvm::StringRef(name).split('.');
    if (member.empty() || request.sources.modules.contains(module.str()))
      identity += '\0' + name + '=' + value;
  }
  return cacheDirectory + "/" +
         llvm::utohexstr(llvm::xxh3_64bits(identity), /*LowerCase=*/true, 16) +
         ".schedule";
}

frontend::Request pipeline::withTuning(frontend::Request request,
                                       const std::string &cacheDirectory) {
  if (cacheDirectory.empty() || !request.schedule.path.empty())
    return request;
  std::string path = tunedPath(request, cacheDirectory);
  runtime::Result<std::string> text = runtime::readFile(path);
  if (!text.ok())
    return request;
  auto file =
      llvm::expectedToOptional(costmodel::ScheduleFile::parse(path, *text));
  if (file && file->advisory)
    request.schedule = {path, *text};
  return request;
}
