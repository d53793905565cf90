#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tokdyno {

// A value that is not known is null. It is never zero, and never a guess.
using Count = std::optional<std::int64_t>;
using Figure = std::optional<double>;
using MaybeText = std::optional<std::string>;

using Strings = std::vector<std::string>;

inline constexpr std::int64_t kMiB = std::int64_t{1} << 20;
inline constexpr std::int64_t kGiB = 1024 * kMiB;

// Returns the text, or null if it is empty.
inline MaybeText if_any(std::string_view text) { return text.empty() ? std::nullopt : MaybeText(text); }

// The total stays null until some value is known.
inline void add_to(Count& total, const Count& value) {
  if (value) total = total.value_or(0) + *value;
}

}  // namespace tokdyno
