#include "base/time.hpp"

#include <fmt/chrono.h>

#include "base/error.hpp"

namespace tokdyno {

std::string format_utc(Nanos wall, const char* format) {
  const std::tm parts = fmt::gmtime(static_cast<std::time_t>(wall / kSecond));
  return fmt::format(fmt::runtime(fmt::format("{{:{}}}", format)), parts);
}

}  // namespace tokdyno
