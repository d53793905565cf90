#pragma once

#include "figures/stats.hpp"

namespace tokdyno {

// Figures as the cells of a table. Each function gives kUnknownCell for a figure that is null.

inline constexpr std::string_view kUnknownCell = "–";

// About three significant digits, and never a rounding to zero.
std::string format_figure(const Figure& value);
std::string format_whole(const Figure& value);
std::string format_size(const Count& bytes);
std::string format_text(const MaybeText& text);
std::string format_yes_no(const std::optional<bool>& answer);
// "71.2–83.1".
std::string format_range(const Figure& low, const Figure& high);
// "80.0 (71.2–83.1)".
std::string format_median_and_range(const std::optional<Spread>& spread);
// "15/16".
std::string format_successes(std::int64_t ok, std::int64_t requests);
// "1.412 (1.337–1.491)", or "1.412" where there is no interval.
std::string format_ratio(double estimate, const Figure& low, const Figure& high);

}  // namespace tokdyno
