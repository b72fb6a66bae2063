// What a command is. To add one, define it in a file of its own, declare it
// here, and list it in Main.cpp.

#ifndef PHASEC_TOOL_COMMAND_H
#define PHASEC_TOOL_COMMAND_H

#include "Options.h"

namespace phasec::tool {

/// How a command ended. A plain failure is a fault in the input.
struct Outcome {
  Outcome(Status status = {}) : status(std::move(status)) {}

  Status status;
  bool wrongUsage = false;
};

template <typename... Parts>
Outcome misuse(const Parts &...parts) {
  Outcome outcome = error(parts...);
  outcome.wrongUsage = true;
  return outcome;
}

struct Command {
  /// Empty for the one that needs no name.
  std::string_view name;
  std::string_view synopsis, summary;
  /// What each required operand is, as messages call it.
  std::vector<std::string_view> operands;
  /// The options that it takes, by their long names.
  std::vector<std::string_view> options;
  Outcome (*run)(const Options &) = nullptr;
  bool takesMoreOperands = false;
  /// Whether it decides for itself what `-o` may replace.
  bool checksOutput = false;
};

Command compileCommand();
Command checkCommand();
Command trainCommand();
Command evalCommand();
Command renderCommand();
Command viewCommand();
Command camerasCommand();
Command meshCommand();
Command exportCommand();
Command runCommand();
Command verifyCommand();
Command benchCommand();
Command explainCommand();
Command tuneCommand();
Command formatCommand();
Command lspCommand();

} // namespace phasec::tool

#endif // PHASEC_TOOL_COMMAND_H
