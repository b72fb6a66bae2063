// phasec fmt: lays source files out in the one style.

#include "Command.h"
#include "Console.h"
#include "Source.h"

#include "phasec/Frontend/Format.h"
#include "phasec/Runtime/File.h"

#include <filesystem>

namespace phasec::tool {

static Status formatFile(const std::string &path) {
  bool isPiped = path == "-";
  auto file = toResult(frontend::readSourceFile(isPiped ? "/dev/stdin" : path));
  PHASEC_TRY(file.status());
  Result<std::string> text = toResult(frontend::formatSource(*file));
  PHASEC_TRY(text.status());
  if (isPiped)
    std::cout << *text;
  return isPiped || *text == file->text ? Status()
                                        : runtime::writeFile(path, *text);
}

static std::vector<std::string> filesAt(const std::string &path) {
  if (!std::filesystem::is_directory(path))
    return {path};
  std::vector<std::string> files;
  for (const auto &entry : std::filesystem::recursive_directory_iterator(path))
    if (entry.is_regular_file() && entry.path().extension() == ".phase")
      files.push_back(entry.path());
  std::ranges::sort(files);
  return files;
}

static Outcome formatAll(const Options &options) {
  // One file's fault does not keep the others from their turn.
  std::string faults;
  for (const std::string &operand : options.operands)
    for (const std::string &path : filesAt(operand))
      if (Status status = formatFile(path); !status.ok())
        faults += status.message() + "\n";
  return faults.empty() ? Status() : Status(faults);
}

Command formatCommand() {
  return {"fmt",
          "fmt FILE|FOLDER|- ...",
          "Formats source files in place.",
          {"a source file"},
          {},
          formatAll,
          /*takesMoreOperands=*/true};
}

} // namespace phasec::tool
