#include "view/cells.hpp"

namespace tokdyno {
namespace {

int decimals_for(double size) {
  constexpr int kMostDecimals = 9;
  if (size == 0 || size >= 999.95) return 0;
  if (size >= 9.995) return 1;
  if (size >= 1) return 2;
  return std::min(kMostDecimals, 2 - static_cast<int>(std::floor(std::log10(size))));
}

std::string unknown_cell() { return std::string(kUnknownCell); }

}  // namespace

std::string format_figure(const Figure& value) {
  return value ? fmt::format("{:.{}f}", *value, decimals_for(std::abs(*value))) : unknown_cell();
}

std::string format_whole(const Figure& value) { return value ? fmt::format("{:.0f}", *value) : unknown_cell(); }

std::string format_size(const Count& bytes) { return bytes ? format_bytes(*bytes) : unknown_cell(); }

std::string format_text(const MaybeText& text) { return text.value_or(unknown_cell()); }

std::string format_yes_no(const std::optional<bool>& answer) {
  if (!answer) return unknown_cell();
  return *answer ? "yes" : "no";
}

std::string format_range(const Figure& low, const Figure& high) {
  return low && high ? fmt::format("{}–{}", format_figure(low), format_figure(high)) : unknown_cell();
}

std::string format_median_and_range(const std::optional<Spread>& spread) {
  if (!spread) return unknown_cell();
  return fmt::format("{} ({})", format_figure(spread->median), format_range(spread->min, spread->max));
}

std::string format_successes(std::int64_t ok, std::int64_t requests) { return fmt::format("{}/{}", ok, requests); }

std::string format_ratio(double estimate, const Figure& low, const Figure& high) {
  if (!low || !high) return fmt::format("{:.3f}", estimate);
  return fmt::format("{:.3f} ({:.3f}–{:.3f})", estimate, *low, *high);
}

}  // namespace tokdyno
