#include "formats/imported.hpp"

#include <array>

#include "base/pattern.hpp"

namespace tokdyno {

std::string test_name(std::int64_t prompt_tokens, std::int64_t generated_tokens, std::int64_t depth) {
  Strings parts;
  if (prompt_tokens > 0) parts.push_back(fmt::format("pp{}", prompt_tokens));
  if (generated_tokens > 0) parts.push_back(fmt::format("tg{}", generated_tokens));
  return join(parts, "+") + (depth > 0 ? fmt::format(" @ d{}", depth) : "");
}

std::string tidy_test_name(std::string_view cell) {
  const std::string start = lower(cell.substr(0, 4));
  if (!start.starts_with("pp") && !start.starts_with("tg") && start != "ctx_") return "";
  // "pp2048@d4096 (c5)" has the test "pp2048", the depth "4096" and the concurrency "(c5)". ik_llama.cpp writes
  // a depth as "tg64@pp512".
  enum Group : std::size_t { kTest = 1, kDepth, kConcurrency };
  static const Pattern name(
      R"(\A(ctx_pp|ctx_tg|(?:pp|tg) ?\d+(?: ?\+ ?tg ?\d+)?)\s*(?:@ ?(?:d|pp) ?(\d+))?\s*(\(c\d+\))?\z)");
  const auto parts = name.find(lower(cell));
  if (!parts) return "";
  std::string tidy = replace_all((*parts)[kTest], " ", "");
  if (!(*parts)[kDepth].empty()) tidy += " @ d" + (*parts)[kDepth];
  if (!(*parts)[kConcurrency].empty()) tidy += " " + (*parts)[kConcurrency];
  return tidy;
}

bool mentions_a_speed(std::string_view text) {
  constexpr std::array kUnits{"t/s", "tok/s", "tps", "tokens/s", "tokens per s", "avg_ts", "t_s_mean"};
  return std::ranges::any_of(kUnits, [&](const char* unit) { return contains(text, unit); });
}

bool is_a_speed_title(std::string_view title) {
  if (title == "t/s") return true;
  // These words make it a deviation, a difference or a ratio of speeds.
  static const Pattern no_speed(
      R"(std|\bsd\b|dev\b|err|±|diff|delta|Δ|δ|gain|speedup|%|\$|€|/ ?w\b|watt|(?:s|sec|second) (?:per|/)|https)");
  return mentions_a_speed(title) && !no_speed.find(title);
}

std::string test_in_title(std::string_view title) {
  static const Pattern test(R"(\b(?:pp|tg) ?\d+(?: ?\+ ?tg ?\d+)?(?: ?@ ?(?:d|pp) ?\d+)?)");
  const auto found = test.find(title);
  return found ? tidy_test_name(found->front()) : "";
}

Figure mean_in(const json::value& cell) { return number_at(cell, cell.is_array() ? "0" : ""); }

void keep_other_fields(const json::value& record, bool (*is_read)(std::string_view key), ImportedTest& test) {
  const json::object& fields = object_at(record, "");
  test.settings.reserve(fields.size());
  for (const auto& [key, value] : fields) {
    if (key.empty() || is_read(key) || value.is_null()) continue;
    if (value.is_primitive()) {
      test.settings[key] = value;
    } else if (const Figure mean = mean_in(value)) {
      test.settings[key] = *mean;
    }
  }
}

void set_speed(ImportedTest& test, const json::value& cell) {
  test.tok_s = mean_in(cell);
  test.tok_s_sd = cell.is_array() ? number_at(cell, "1") : std::nullopt;
  // People mark a test that did not run with a dash or a word, such as "OOM".
  const bool holds_digits = plain_text(cell).find_first_of("0123456789") != std::string::npos;
  if (!test.tok_s && holds_digits) refuse("'{}' is not a speed", excerpt(plain_text(cell)));
}

}  // namespace tokdyno
