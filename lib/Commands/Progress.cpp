// How training is going: a bar on a terminal, and plain lines elsewhere.

#include "Progress.h"

#include "Console.h"

#include <algorithm>
#include <cmath>
#include <iomanip>

#include <sys/ioctl.h>
#include <unistd.h>

using namespace phasec::train;

namespace phasec::tool {

Progress::Progress() : terminal(isatty(STDERR_FILENO)) {}

void Progress::endLine() {
  if (std::exchange(hasBar, false))
    std::cerr << "\n";
}

static std::string describe(const Reading &now, const Reading &before,
                            double heldOutPsnr) {
  double stepSeconds = (now.seconds - before.seconds) /
                       std::max<int64_t>(now.steps - before.steps, 1);
  int64_t left = std::lround(now.seconds * (1 - now.spent) / now.spent);
  std::ostringstream line;
  line << std::setw(3) << int(100 * now.spent) << "%  step " << now.steps
       << "  loss " << std::scientific << std::setprecision(2)
       << now.metrics.loss << std::defaultfloat << std::setprecision(3);
  if (std::isfinite(now.metrics.psnr))
    line << "  " << fixed(now.metrics.psnr, 2) << " dB";
  if (std::isfinite(heldOutPsnr))
    line << "  held out " << fixed(heldOutPsnr, 2) << " dB";
  for (const auto &[name, value] : now.metrics.own)
    line << "  " << name << " " << value;
  line << "  " << fixed(1000 * stepSeconds, stepSeconds < 0.01 ? 2 : 1)
       << " ms/step  " << left / 60 << ":" << std::setfill('0') << std::setw(2)
       << left % 60 << " left";
  return line.str();
}

/// Fits one row, since a carriage return cannot undo a wrap.
static std::string withBar(const std::string &line, double spent) {
  winsize window = {};
  ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
  int columns = (window.ws_col ? window.ws_col : 80) - 1;
  // The bar keeps its width while the line's changes by a few characters.
  int width =
      std::min(columns - std::max<int>((line.size() + 12) / 10 * 10, 70), 40);
  if (width < 5)
    return line.substr(0, columns);
  int filled = width * spent;
  return ("[" + std::string(filled, '#') + std::string(width - filled, '.') +
          "] " + line)
      .substr(0, columns);
}

void Progress::show(const Reading &reading, bool last) {
  // A log gets about twenty lines, and at least one a minute.
  double waited = reading.seconds - shown.seconds;
  bool due =
      waited >= 60 || (waited >= 1 && reading.spent >= shown.spent + 0.05);
  bool isScored = std::isfinite(reading.metrics.heldOutPsnr);
  if (isScored)
    heldOutPsnr = reading.metrics.heldOutPsnr;
  if (!terminal && !due && !last && !isScored)
    return;
  std::string line = describe(reading, last ? Reading() : shown, heldOutPsnr);
  if (terminal)
    std::cerr << "\r" + withBar(line, reading.spent) + "\033[K";
  else
    say(line);
  shown = reading;
  hasBar = terminal;
}

} // namespace phasec::tool
