// What commands print.

#include "Console.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

#include <cmath>
#include <iomanip>

using llvm::formatv;
using phasec::train::fixed;

namespace phasec::tool {

train::Client consoleClient() {
  return {[](const std::string &line) { say(line); },
          [](const std::string &line) { say("phasec: warning: ", line); }};
}

Report &Report::add(std::string_view key, std::string_view json) {
  members += formatv("{0}\"{1}\": {2}", members.empty() ? "" : ", ", key, json);
  return *this;
}

Report &Report::number(std::string_view key, double value) {
  std::ostringstream text;
  text << std::setprecision(value == std::floor(value) ? 17 : 7) << value;
  return add(key, std::isfinite(value) ? text.str() : "null");
}

Report &Report::numbers(std::string_view key, std::span<const double> values) {
  return add(
      key, formatv("{0}", llvm::json::Value(llvm::json::Array(values))).str());
}

Report &Report::text(std::string_view key, std::string_view value) {
  llvm::StringRef bytes = value;
  llvm::json::Value json =
      llvm::json::isUTF8(bytes) ? bytes.str() : llvm::json::fixUTF8(bytes);
  return add(key, formatv("{0}", json).str());
}

Report &Report::flag(std::string_view key, bool value) {
  return add(key, value ? "true" : "false");
}

Report &Report::object(std::string_view key, const Report &object) {
  return add(key, "{" + object.members + "}");
}

Report &Report::list(std::string_view key, std::span<const Report> objects) {
  std::string json;
  for (const Report &object : objects)
    json += (json.empty() ? "{" : ", {") + object.members + "}";
  return add(key, "[" + json + "]");
}

void sayProfile(std::span<const runtime::StepProfile> steps) {
  auto row = [](const auto &...cells) {
    say(formatv("{0,9} {1,6} {2,9} {3,6} {4,6}  {5}", cells...).str());
  };
  double total = 0;
  for (const runtime::StepProfile &step : steps)
    total += step.milliseconds;
  row("ms", "%", "registers", "local", "blocks", "launch");
  for (const auto &[name, milliseconds, usage] : steps) {
    auto known = [&](int value) {
      return usage.registers ? std::to_string(value) : "-";
    };
    row(fixed(milliseconds, 3), fixed(100 * milliseconds / total, 1),
        known(usage.registers), known(usage.localBytes),
        known(usage.residentBlocks), name);
  }
  row(fixed(total, 3), "", "", "", "", "in all");
}

} // namespace phasec::tool
