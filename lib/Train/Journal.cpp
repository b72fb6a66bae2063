// The history of a training run, as a table and a plot.

#include "phasec/Train/Journal.h"

#include "phasec/Scene/Dataset.h"
#include "phasec/Train/Client.h"
#include "phasec/Train/Drawing.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"

#include <algorithm>
#include <cmath>
#include <fstream>

using namespace phasec::runtime;

namespace phasec::train {

/// Only a metric's name is kept as a heading, since it goes into the plot.
static bool isHeading(llvm::StringRef text) {
  return !text.empty() && llvm::all_of(text, [](char c) {
    return llvm::isAlnum(c) || c == '_' || c == '.' || !llvm::isASCII(c);
  });
}

Journal Journal::recall(const std::string &folder, int64_t lastStep) {
  Journal journal;
  std::ifstream log(folder + "/log.csv");
  std::string first;
  std::getline(log, first);
  llvm::SmallVector<llvm::StringRef> headings;
  llvm::StringRef(first).rtrim().split(headings, ',');
  for (std::string line; std::getline(log, line);) {
    llvm::SmallVector<llvm::StringRef> cells;
    llvm::StringRef(line).rtrim().split(cells, ',');
    Row row;
    if (cells.size() < 3 || cells[0].getAsInteger(10, row.step) ||
        cells[1].getAsDouble(row.seconds) || row.step > lastStep)
      continue;
    for (size_t i = 2; i < std::min(headings.size(), cells.size()); ++i)
      if (double value; isHeading(headings[i]) && !cells[i].getAsDouble(value))
        row.values.emplace_back(headings[i], value);
    journal.rows.push_back(std::move(row));
  }
  return journal;
}

static double valueIn(const Journal::Row &row, llvm::StringRef name) {
  auto found =
      std::ranges::find(row.values, name, &NamedValues::value_type::first);
  return found == row.values.end() ? NAN : found->second;
}

namespace {

struct Curve {
  /// Each is a step and a finite value.
  std::vector<Drawing::Spot> spots;
  std::string title;
  const char *color = Drawing::blue;
};

} // namespace

static Curve curveOf(std::span<const Journal::Row> rows, llvm::StringRef name,
                     std::string title, const char *color = Drawing::blue) {
  constexpr size_t mostPoints = 2000;
  std::vector<Drawing::Spot> spots;
  for (const Journal::Row &row : rows)
    if (double value = valueIn(row, name); std::isfinite(value))
      spots.push_back({double(row.step), value});
  return {scene::spreadOver(spots, mostPoints), std::move(title), color};
}

/// Curves over the steps, in the panel that starts at `top`.
static void plot(Drawing &drawing, double top, double steps,
                 std::span<const Curve> curves) {
  constexpr double left = 80, width = 680, height = 200;
  constexpr size_t ticks = 4;
  double low = INFINITY, high = -INFINITY;
  for (const Curve &curve : curves)
    for (auto [step, value] : curve.spots) {
      low = std::min(low, value);
      high = std::max(high, value);
    }
  bool isLogarithmic = low > 0 && high > 5 * low;
  auto scaled = [&](double value) {
    return isLogarithmic ? std::log10(value) : value;
  };
  low = scaled(low);
  double range = scaled(high) > low ? scaled(high) - low : 1;

  for (size_t tick = 0; tick <= ticks; ++tick) {
    double part = double(tick) / ticks, y = top + height * (1 - part);
    double value = low + part * range;
    std::ostringstream text;
    text.precision(3);
    text << (isLogarithmic ? std::pow(10, value) : value);
    drawing.line({left, y}, {left + width, y}, Drawing::grey);
    drawing.label({left - 6, y + 4}, text.str(), "end");
    drawing.label({left + part * width, top + height + 18},
                  fixed(part * steps, 0));
  }
  for (auto [number, curve] : llvm::enumerate(curves)) {
    std::vector<Drawing::Spot> spots;
    for (auto [step, value] : curve.spots)
      spots.push_back({left + width * step / steps,
                       top + height * (1 - (scaled(value) - low) / range)});
    // A lone value is a dash.
    if (spots.size() == 1)
      spots.push_back({spots[0][0] - 8, spots[0][1]});
    drawing.label({left + number * width / 3, top - 10}, curve.title, "start",
                  curve.color);
    drawing.line(spots, curve.color);
  }
}

static Status writePlot(const std::string &path,
                        std::span<const Journal::Row> rows,
                        llvm::ArrayRef<llvm::StringRef> names) {
  constexpr int panelHeight = 270;
  std::vector<std::vector<Curve>> panels = {
      {curveOf(rows, "loss", "Loss by step")},
      {curveOf(rows, "psnr", "Training PSNR, in dB"),
       curveOf(rows, "held_out_psnr", "Held-out PSNR, in dB", Drawing::red)}};
  for (llvm::StringRef name : names)
    if (name != "loss" && name != "psnr" && name != "held_out_psnr")
      panels.push_back({curveOf(rows, name, name.str())});
  for (std::vector<Curve> &curves : panels)
    std::erase_if(curves,
                  [](const Curve &curve) { return curve.spots.empty(); });
  std::erase_if(panels, [](const auto &curves) { return curves.empty(); });

  Drawing drawing(800, panelHeight * std::max<int>(panels.size(), 1));
  for (auto [number, curves] : llvm::enumerate(panels))
    plot(drawing, 30 + panelHeight * number,
         std::max<int64_t>(rows.back().step, 1), curves);
  return drawing.write(path);
}

Status Journal::write(const std::string &folder) const {
  // Any further column is left out while it has no number.
  llvm::SetVector<llvm::StringRef> names;
  names.insert("loss");
  names.insert("psnr");
  for (const Row &row : rows)
    for (const auto &[name, value] : row.values)
      if (std::isfinite(value))
        names.insert(name);

  std::ostringstream table;
  table << "step,seconds," << llvm::join(names, ",") << "\n";
  for (const Row &row : rows) {
    table << row.step << "," << fixed(row.seconds, 3);
    for (llvm::StringRef name : names) {
      table << ",";
      if (double value = valueIn(row, name); std::isfinite(value))
        table << value;
    }
    table << "\n";
  }
  PHASEC_TRY(writeFile(folder + "/log.csv", table.str()));
  return writePlot(folder + "/plot.svg", rows, names.getArrayRef());
}

} // namespace phasec::train
