// What commands print, and the clock that they time it by.

#ifndef PHASEC_TOOL_CONSOLE_H
#define PHASEC_TOOL_CONSOLE_H

#include "phasec/Runtime/Instance.h"

#include <chrono>
#include <iostream>

namespace phasec::tool {

/// A line on standard error, where all but results go.
template <typename... Parts>
void say(const Parts &...parts) {
  std::cerr << runtime::error(parts..., '\n').message();
}

std::string fixed(double value, int decimals);
/// Such as "1 view" and "2 views".
std::string counted(int64_t count, std::string_view noun);
/// Such as "'a', 'b'", or "none".
std::string listed(std::span<const std::string> names);

/// The object that `--json` prints on standard output.
class Report {
public:
  /// Null unless it is finite.
  Report &number(std::string_view key, double value);
  Report &numbers(std::string_view key, std::span<const double> values);
  Report &text(std::string_view key, std::string_view value);
  Report &flag(std::string_view key, bool value);
  Report &list(std::string_view key, std::span<const Report> objects);
  void print() const { std::cout << "{" << members << "}\n"; }

private:
  Report &add(std::string_view key, std::string_view json);

  std::string members;
};

void sayProfile(std::span<const runtime::StepProfile> steps);

class Stopwatch {
public:
  double seconds() const {
    return std::chrono::duration<double>(Clock::now() - start).count();
  }

private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start = Clock::now();
};

} // namespace phasec::tool

#endif // PHASEC_TOOL_CONSOLE_H
