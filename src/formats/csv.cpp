#include "formats/csv.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace tokdyno {

char delimiter_of(std::string_view line) {
  const auto cells = [&](char delimiter) { return csv_cells(line, delimiter).value_or(Strings()).size(); };
  return std::ranges::max({'\t', ';', ','}, {}, cells);
}

std::optional<Strings> csv_cells(std::string_view line, char delimiter) {
  Strings cells(1);
  bool quoted = false;
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (line[i] == '"' && quoted && line.substr(i + 1).starts_with('"')) {
      cells.back() += '"';
      ++i;  // Two quotes stand for one.
    } else if (line[i] == '"' && (quoted || trim(cells.back()).empty())) {
      quoted = !quoted;
    } else if (line[i] == delimiter && !quoted) {
      cells.emplace_back();
    } else {
      cells.back() += line[i];
    }
  }
  if (quoted) return std::nullopt;
  for (std::string& cell : cells) cell = std::string(trim(cell));
  return cells;
}

char decimal_mark_of(std::string_view text) {
  const auto last = text.find_last_of(".,");
  if (last == std::string_view::npos) return 0;
  const char other = text[last] == '.' ? ',' : '.';
  if (contains(text, {&other, 1})) return text[last];
  if (text.find(text[last]) != last) return other;  // only a group mark repeats
  const auto digits_after = std::min(text.find_first_not_of("0123456789", last + 1), text.size()) - last - 1;
  // "1,234" may be a fraction or a thousand. "1,23", "1234,567" and "0,123" can only be fractions.
  const bool may_be_a_group_mark = digits_after == 3 && last <= 3 && !text.starts_with('0');
  return may_be_a_group_mark ? char{0} : text[last];
}

std::optional<double> to_local_number(std::string_view text, char decimal_mark) {
  if (text.find_first_not_of("0123456789") == std::string_view::npos) return to_number(text);
  std::string digits(trim(text));
  for (const char* space : {"\u00A0", "\u202F", " ", "'", "’"}) {
    if (contains(digits, space)) digits = replace_all(std::move(digits), space, "");
  }
  const char proven = decimal_mark_of(digits);
  const char mark = proven != 0 ? proven : decimal_mark;
  const char group_mark = mark == '.' ? ',' : '.';
  const std::string_view whole_part = std::string_view(digits).substr(0, digits.find(mark));
  const auto groups = split(whole_part, group_mark);
  const bool by_threes =
      std::all_of(groups.begin() + 1, groups.end(), [](std::string_view group) { return group.size() == 3; });
  if (!by_threes || (groups.size() > 1 && groups.front().size() > 3)) return std::nullopt;
  std::erase(digits, group_mark);
  std::ranges::replace(digits, ',', '.');
  return to_number(digits);
}

}  // namespace tokdyno
