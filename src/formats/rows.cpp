#include "formats/rows.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "formats/csv.hpp"

namespace tokdyno {
namespace {

void use_row(const RowUser& use, const json::value& row, const std::string& source, std::int64_t number) {
  try {
    use(row);
  } catch (const BadInput& error) {
    refuse("{}:{}: {}", source, number, error.what());
  }
}

std::ptrdiff_t filled(const Strings& cells) { return std::ssize(cells) - std::ranges::count(cells, ""); }

// Whether one of the next few lines has several cells.
bool is_wide(const std::vector<std::string_view>& lines, std::size_t next) {
  for (const auto line : std::span(lines).subspan(next).first(std::min<std::size_t>(3, lines.size() - next))) {
    if (filled(csv_cells(line, delimiter_of(line)).value_or(Strings())) > 1) return true;
  }
  return false;
}

}  // namespace

void for_each_json_row(std::string_view text, const std::string& source, const RowUser& use) {
  std::int64_t number = 0;
  if (const auto whole = try_parse_json(text)) {
    // A list of messages is one row.
    const bool is_list = whole->is_array() && at(*whole, "0.role").is_null();
    if (!is_list) return use_row(use, *whole, source, 1);
    for (const json::value& row : whole->get_array()) use_row(use, row, source, ++number);
    return;
  }
  if (trim(split(trim(text), '\n').front()).size() == 1) parse_json(text, source);  // one value over many lines
  for (const auto line : split(text, '\n')) {
    ++number;
    if (!trim(line).empty()) use_row(use, parse_json(line, source, number), source, number);
  }
}

void for_each_csv_row(std::string_view text, const std::string& source, const RowUser& use) {
  const auto lines = split(text, '\n');
  Strings header;
  char delimiter = ',';
  for (std::size_t next = 0; next < lines.size();) {
    const std::size_t first = next++;
    if (trim(lines[first]).empty()) continue;
    if (header.empty()) delimiter = delimiter_of(lines[first]);
    // A later line of an open cell reads as it would after an opening quote.
    for (bool open = !csv_cells(lines[first], delimiter); open; ++next) {
      if (next == lines.size())
        refuse("{}:{}: a quote is opened and never closed. Was the file cut?", source, first + 1);
      open = !csv_cells(fmt::format("\" {}", lines[next]), delimiter);
    }
    const Strings cells = csv_cells({lines[first].begin(), lines[next - 1].end()}, delimiter).value();
    if (filled(cells) == 0) continue;
    // A title, or Excel's "sep=;", may stand above the names.
    if (header.empty() && (lines[first].starts_with("sep=") || (filled(cells) == 1 && is_wide(lines, next)))) continue;
    if (header.empty()) {
      header = cells;
      continue;
    }
    if (cells.size() != header.size())
      refuse("{}:{}: the row has {}, and the first has {}", source, first + 1, counted(std::ssize(cells), "cell"),
             header.size());
    json::object row;
    for (std::size_t i = 0; i < cells.size(); ++i) row[header[i]] = cells[i];
    use_row(use, std::move(row), source, static_cast<std::int64_t>(first + 1));
  }
}

}  // namespace tokdyno
