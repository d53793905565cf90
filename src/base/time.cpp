#include "base/time.hpp"

#include "base/text.hpp"

#include <fmt/chrono.h>

#include "base/error.hpp"

namespace tokdyno {

std::string format_utc(Nanos wall, const char* format) {
  const std::tm parts = fmt::gmtime(static_cast<std::time_t>(wall / kSecond));
  return fmt::format(fmt::runtime(fmt::format("{{:{}}}", format)), parts);
}

std::optional<double> seconds_in(std::string_view text) {
  for (const auto& [unit, seconds] : {std::pair{"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}, {"", 1}}) {
    if (!text.ends_with(unit)) continue;
    const Figure amount = to_number(text.substr(0, text.size() - std::string_view(unit).size()));
    if (amount > 0) return *amount * seconds;
  }
  return std::nullopt;
}

}  // namespace tokdyno
