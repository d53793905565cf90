#include "formats/imported.hpp"
#include "base/pattern.hpp"

namespace tokdyno {

std::string test_name(std::int64_t prompt_tokens, std::int64_t generated_tokens, std::int64_t depth) {
  Strings parts;
  if (prompt_tokens > 0) parts.push_back(fmt::format("pp{}", prompt_tokens));
  if (generated_tokens > 0) parts.push_back(fmt::format("tg{}", generated_tokens));
  return join(parts, "+") + (depth > 0 ? fmt::format(" @ d{}", depth) : "");
}

std::string tidy_test_name(std::string_view cell) {
  if (!cell.starts_with("pp") && !cell.starts_with("tg") && !cell.starts_with("ctx_")) return "";
  // "pp2048@d4096 (c5)" has the test "pp2048", the depth "4096" and the concurrency "(c5)".
  enum Group : std::size_t { kTest = 1, kDepth, kConcurrency };
  static const Pattern name(R"(\A(ctx_pp|ctx_tg|(?:pp|tg) ?\d+(?: ?\+ ?tg ?\d+)?)\s*(?:@ ?d ?(\d+))?\s*(\(c\d+\))?\z)");
  const auto parts = name.find(cell);
  if (!parts) return "";
  std::string tidy = replace_all((*parts)[kTest], " ", "");
  if (!(*parts)[kDepth].empty()) tidy += " @ d" + (*parts)[kDepth];
  if (!(*parts)[kConcurrency].empty()) tidy += " " + (*parts)[kConcurrency];
  return tidy;
}

void set_speed(ImportedTest& test, const json::value& cell) {
  test.tok_s = number_at(cell, cell.is_array() ? "0" : "");
  test.tok_s_sd = cell.is_array() ? number_at(cell, "1") : std::nullopt;
  if (!test.tok_s && !cell.is_null()) refuse("'{}' is not a speed", excerpt(plain_text(cell)));
}

}  // namespace tokdyno
