// The history of a training run, as a table and a plot.

#include "phasec/Train/Journal.h"

#include "phasec/Train/Client.h"
#include "phasec/Train/Drawing.h"

#include <algorithm>
#include <cmath>
#include <fstream>

using namespace phasec::runtime;

namespace phasec::train {

Journal Journal::recall(const std::string &folder, int64_t lastStep) {
  Journal journal;
  std::ifstream log(folder + "/log.csv");
  for (std::string line; std::getline(log, line);) {
    std::ranges::replace(line, ',', ' ');
    std::istringstream cells(line);
    Row row;
    if (!(cells >> row.step >> row.seconds >> row.loss) || row.step > lastStep)
      continue;
    if (!(cells >> row.psnr))
      row.psnr = NAN;
    journal.rows.push_back(row);
  }
  return journal;
}

/// One quantity over the steps, in the panel that starts at `top`.
static void plot(Drawing &drawing, double top,
                 std::span<const Journal::Row> rows,
                 double Journal::Row::*quantity, const char *title,
                 bool logarithmic) {
  constexpr double left = 80, width = 680, height = 200;
  constexpr size_t mostPoints = 2000, ticks = 4;
  std::vector<Drawing::Spot> curve;
  for (size_t i = 0; i < rows.size(); i += 1 + rows.size() / mostPoints) {
    double value =
        logarithmic ? std::log10(rows[i].*quantity) : rows[i].*quantity;
    if (std::isfinite(value))
      curve.push_back({double(rows[i].step), value});
  }
  if (curve.empty())
    return;
  auto [lowest, highest] = std::ranges::minmax(
      curve, {}, [](Drawing::Spot spot) { return spot[1]; });
  double low = lowest[1], range = std::max(highest[1] - low, 1e-3);
  double steps = std::max<int64_t>(rows.back().step, 1);

  drawing.label({left, top - 10}, title, "start");
  for (size_t tick = 0; tick <= ticks; ++tick) {
    double part = double(tick) / ticks, y = top + height * (1 - part);
    double value = low + part * range;
    std::ostringstream text;
    text.precision(3);
    text << (logarithmic ? std::pow(10, value) : value);
    drawing.line({left, y}, {left + width, y}, Drawing::grey);
    drawing.label({left - 6, y + 4}, text.str(), "end");
    drawing.label({left + part * width, top + height + 18},
                  fixed(part * steps, 0));
  }
  for (auto &[x, y] : curve) {
    x = left + width * x / steps;
    y = top + height * (1 - (y - low) / range);
  }
  drawing.line(curve, Drawing::blue);
}

Status Journal::write(const std::string &folder) const {
  std::ostringstream table;
  table << "step,seconds,loss,psnr\n";
  for (const Row &row : rows)
    table << row.step << "," << fixed(row.seconds, 3) << "," << row.loss << ","
          << (std::isfinite(row.psnr) ? fixed(row.psnr, 3) : "") << "\n";
  PHASEC_TRY(writeFile(folder + "/log.csv", table.str()));

  Drawing drawing(800, 540);
  bool positive =
      std::ranges::all_of(rows, [](const Row &row) { return row.loss > 0; });
  plot(drawing, 30, rows, &Row::loss, "Loss by step", positive);
  plot(drawing, 300, rows, &Row::psnr, "Training PSNR by step, in dB", false);
  return drawing.write(folder + "/plot.svg");
}

} // namespace phasec::train
