// A program's launches, each with its time and its work against the device's
// limits.

#include "LaunchTable.h"

#include "llvm/Support/FormatVariadic.h"

#include <algorithm>
#include <cmath>

using phasec::runtime::Device;
using phasec::train::fixed;

namespace phasec::tool {
namespace {

struct Card {
  std::string_view name;
  /// The most that it was measured to do in a second.
  pipeline::Cost rates;
};

/// Bytes are those of a large copy, and flops those of a large cuBLAS product.
/// Requests go to a table of 24 MiB, with pairs of lanes on adjacent elements.
constexpr Card cards[] = {
    {"NVIDIA H100 80GB HBM3",
     {.bytes = 3.0e12, .reads = 269e9, .writes = 132e9, .flops = 798e12}}};

/// The least microseconds that the work could take; NaN on an unknown device.
double floorOf(const pipeline::Cost &cost, const Device::Info &device) {
  for (const auto &[name, rates] : cards)
    if (device.description.starts_with(name))
      return 1e6 *
             std::max({cost.bytes / rates.bytes, cost.flops / rates.flops,
                       cost.reads / rates.reads + cost.writes / rates.writes});
  return NAN;
}

} // namespace

void sayLaunches(std::span<const Launch> launches, const Device::Info &device) {
  auto row = [](const auto &...cells) {
    say(llvm::formatv("{0,10} {1,7} {2,4} {3,6} {4,7} {5,7} {6,7}  {7}",
                      cells...)
            .str());
  };
  auto cell = [](double value, int decimals) {
    return value > 0 ? fixed(value, decimals) : "-";
  };
  row("us", "floor", "regs", "local", "GB/s", "Greq/s", "TFLOP/s", "launch");
  for (const auto &[profile, cost] : launches) {
    double nanoseconds = 1e6 * profile.milliseconds;
    row(fixed(nanoseconds / 1e3, 1), cell(floorOf(cost, device), 1),
        cell(profile.usage.registers, 0), profile.usage.localBytes,
        cell(cost.bytes / nanoseconds, 1),
        cell((cost.reads + cost.writes) / nanoseconds, 2),
        cell(cost.flops / nanoseconds / 1e3, 3), profile.name);
  }
}

std::vector<Report> reportLaunches(std::span<const Launch> launches,
                                   const Device::Info &device) {
  std::vector<Report> reports;
  for (const auto &[profile, cost] : launches)
    reports.push_back(Report()
                          .text("name", profile.name)
                          .number("us", 1e3 * profile.milliseconds)
                          .number("floor_us", floorOf(cost, device))
                          .number("registers", profile.usage.registers)
                          .number("local_bytes", profile.usage.localBytes)
                          .number("streamed_bytes", cost.bytes)
                          .number("table_reads", cost.reads)
                          .number("table_writes", cost.writes)
                          .number("flops", cost.flops));
  return reports;
}

} // namespace phasec::tool
