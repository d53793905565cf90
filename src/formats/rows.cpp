#include "formats/rows.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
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

std::ptrdiff_t count_filled(const Strings& cells) { return std::ssize(cells) - std::ranges::count(cells, ""); }

// Whether one of the next few lines has several cells.
bool is_wide(std::string_view rest) {
  for (int count = 0; count < 3; ++count) {
    const std::string_view line = take_line(rest);
    if (count_filled(csv_cells(line, delimiter_of(line)).value_or(Strings())) > 1) return true;
  }
  return false;
}

}  // namespace

void for_each_json_row(std::string_view text, const std::string& source, const RowUser& use) {
  std::int64_t number = 0;
  if (const auto whole = try_parse_json(text)) {
    // A list of messages is one row.
    const bool is_list = whole->is_array() && at(*whole, "0.role").is_null();
    if (!is_list) {
      use_row(use, *whole, source, 1);
      return;
    }
    for (const json::value& row : whole->get_array()) {
      ++number;
      use_row(use, row, source, number);
    }
    return;
  }
  // A lone bracket on the first line begins one value over many lines. Parsing it whole reports the line of its fault.
  const std::string_view first_line = trim(text).substr(0, trim(text).find('\n'));
  if (trim(first_line).size() == 1) parse_json(text, source);
  while (!text.empty()) {
    ++number;
    if (const auto line = take_line(text); !trim(line).empty())
      use_row(use, parse_json(line, source, number), source, number);
  }
}

void for_each_csv_row(std::string_view text, const std::string& source, const RowUser& use) {
  Strings header;
  char delimiter = ',';
  std::int64_t lines_read = 0;
  while (!text.empty()) {
    ++lines_read;
    const std::int64_t number = lines_read;
    std::string_view record = take_line(text);
    if (trim(record).empty()) continue;
    if (header.empty()) delimiter = delimiter_of(record);
    bool quote_is_open = !csv_cells(record, delimiter);
    while (quote_is_open) {
      if (text.empty()) refuse("{}:{}: a quote is opened and never closed. Was the file cut?", source, number);
      const std::string_view line = take_line(text);
      ++lines_read;
      // A later line of an open cell reads as it would after an opening quote.
      quote_is_open = !csv_cells(fmt::format("\" {}", line), delimiter);
      record = {record.begin(), line.end()};
    }
    const Strings cells = csv_cells(record, delimiter).value();
    // A title, or Excel's "sep=;", may stand above the names.
    if (count_filled(cells) == 0 || (header.empty() && count_filled(cells) == 1 && is_wide(text))) continue;
    if (header.empty()) {
      header = cells;
      continue;
    }
    if (cells.size() != header.size())
      refuse("{}:{}: the row has {}, and the first has {}", source, number, counted(std::ssize(cells), "cell"),
             header.size());
    json::object row;
    for (std::size_t i = 0; i < cells.size(); ++i) row[header[i]] = cells[i];
    use_row(use, std::move(row), source, number);
  }
}

}  // namespace tokdyno
