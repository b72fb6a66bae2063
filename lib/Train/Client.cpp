// The wording that messages share.

#include "phasec/Train/Client.h"

#include <iomanip>

namespace phasec::train {

std::string fixed(double value, int decimals) {
  std::ostringstream text;
  text << std::fixed << std::setprecision(decimals) << value;
  return text.str();
}

std::string counted(int64_t count, std::string_view noun) {
  return error(count, " ", noun, count == 1 ? "" : "s").message();
}

std::string listed(std::span<const std::string> names) {
  std::string list;
  for (const std::string &name : names)
    list += (list.empty() ? "'" : ", '") + name + "'";
  return list.empty() ? "none" : list;
}

} // namespace phasec::train
