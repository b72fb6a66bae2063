// What commands print.

#ifndef PHASEC_TOOL_CONSOLE_H
#define PHASEC_TOOL_CONSOLE_H

#include "phasec/Runtime/Instance.h"
#include "phasec/Train/Client.h"
#include "phasec/Train/Clocks.h"

#include <iostream>

namespace phasec::tool {

/// A line on standard error, where all but results go.
template <typename... Parts>
void say(const Parts &...parts) {
  std::cerr << runtime::error(parts..., '\n').message();
}

/// Says what the library has to say.
train::Client consoleClient();

/// The object that `--json` prints on standard output.
class Report {
public:
  /// Null unless it is finite.
  Report &number(std::string_view key, double value);
  Report &numbers(std::string_view key, std::span<const double> values);
  Report &text(std::string_view key, std::string_view value);
  Report &flag(std::string_view key, bool value);
  Report &object(std::string_view key, const Report &object);
  Report &list(std::string_view key, std::span<const Report> objects);
  void print() const { std::cout << "{" << members << "}\n"; }

private:
  Report &add(std::string_view key, std::string_view json);

  std::string members;
};

void sayProfile(std::span<const runtime::StepProfile> steps);

} // namespace phasec::tool

#endif // PHASEC_TOOL_CONSOLE_H
