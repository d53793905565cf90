#include "formats/import_table.hpp"

#include <array>
#include <cctype>

#include "base/pattern.hpp"
#include "formats/csv.hpp"
#include "formats/imported.hpp"

namespace tokdyno {
namespace {

// Columns whose cells are text even where they look like numbers: a commit such as 3469684 or 12e4567.
constexpr std::array<std::string_view, 5> kTextColumns{"build_commit", "model", "tensor_split", "ts", "cpu_mask"};

bool starts_with_a_digit(std::string_view cell) {
  return !cell.empty() && std::isdigit(static_cast<unsigned char>(cell[0])) != 0;
}

// Matches "12.5 ± 0.3", whatever an encoding has made of the ±. The groups are the mean and the deviation.
std::optional<Strings> mean_and_deviation(const std::string& cell) {
  static const Pattern pair(R"(\A([\d.,]+) *(?:\+/?-|[^\x20-\x7E]+|\?+) *([\d.,]+)\z)");
  return pair.find(cell);
}

bool names_a_test(const std::string& cell) { return !tidy_test_name(cell).empty(); }

// Whether the line is like "| --- | ---: |", which follows a Markdown header.
bool is_a_rule(std::string_view line) {
  return line.find_first_not_of("|-: >\t") == std::string_view::npos && contains(line, "-") && contains(line, "|");
}

// Returns what a reader sees of a Markdown cell: no emphasis, links, HTML or escapes.
std::string visible_text(std::string_view cell) {
  std::string text(trim(cell));
  if (text.find_first_of("*`~[<&\\%") == std::string::npos && !text.starts_with('_')) return text;
  static const Pattern link(R"(\[([^\]]*)\]\([^)]*\))");
  static const Pattern plus_minus(R"(&(?:plusmn|pm|#177|#x[bB]1);)");
  static const Pattern space(R"(<br\s*/?>|&nbsp;)");
  // These are a footnote's mark, a figure that is struck out, and a change such as "(+5%)".
  static const Pattern aside(R"(<sup>.*?</sup>|\[\^\w+\]|~~.*?~~|(?<=\d) *\([-+]?[\d.,]+ ?%\))");
  // Underscores are emphasis only at the edge of a word, which keeps Q4_K_M whole.
  static const Pattern markup(
      R"(</?(?:b|i|em|strong|code|sub|sup|span|u)\b[^>]*>|(?<!\\)(?:[*`]|~~)|(?<!\S)_+|(?<!\\)_+(?!\S))");
  static const Pattern escape(R"(\\([[:punct:]]))");
  text = aside.replace(text, "");
  text = link.replace(text, "$1");
  text = plus_minus.replace(text, "±");
  text = space.replace(text, " ");
  text = markup.replace(text, "");
  return std::string(trim(escape.replace(text, "$1")));
}

// Splits a row at each bar that has no backslash before it.
Strings markdown_cells(std::string_view row) {
  Strings cells;
  std::size_t start = 0;
  for (std::size_t bar = row.find('|'); bar != std::string_view::npos; bar = row.find('|', bar + 1)) {
    if (bar > 0 && row[bar - 1] == '\\') continue;
    cells.push_back(visible_text(row.substr(start, bar - start)));
    start = bar + 1;
  }
  cells.push_back(visible_text(row.substr(start)));
  return cells;
}

// Drops what stands before a row's first cell: the marks of a quotation, a bar, or a log's prefix and a bar.
std::string_view from_first_cell(std::string_view line, std::size_t columns) {
  const std::string_view row = line.substr(std::min(line.find_first_not_of("> \t"), line.size()));
  if (row.starts_with('|')) return row.substr(1);
  if (!row.ends_with('|')) return row;
  // Either a log's prefix or the first cell comes before the first bar.
  const std::size_t bars = markdown_cells(row).size() - 1;
  const std::string before = lower(trim(row.substr(0, row.find('|'))));
  const bool is_a_title = before == "model" || before == "test" || before == "pp";
  return bars == columns || is_a_title ? row : row.substr(row.find('|') + 1);
}

}  // namespace

TableLine TableReader::read(std::string_view line, std::string_view next_line, bool is_last) {
  if (is_a_rule(next_line) && contains(line, "|") && !is_a_rule(line) && read_foreign_header(trim(line)))
    return {TableLine::header};
  if (foreign_table_ && contains(line, "|") && !mentions_a_speed(lower(line))) return read_foreign_row(trim(line));
  foreign_table_.reset();
  if (contains(line, "|")) {
    if (TableLine found = read_markdown(trim(line), is_last); found.kind != TableLine::other) return found;
  }
  if (contains(line, "n_kv_max = ")) read_conditions(line);
  if (mentions_a_speed(lower(line))) {
    const char delimiter = delimiter_of(line);
    if (read_header(csv_cells(line, delimiter).value_or(Strings()), delimiter)) return {TableLine::header};
  }
  if (delimiter_ == '|' || columns_.empty()) return {};
  const auto cells = csv_cells(line, delimiter_);
  return read_row(cells.value_or(Strings(columns_.size() - 1)), cells.has_value());
}

// Ends the current table at a Markdown header that has no speed column, and returns whether the line is one.
bool TableReader::read_foreign_header(std::string_view line) {
  const Strings cells = markdown_cells(line);
  const auto titles_a_speed = [](const std::string& cell) { return is_a_speed_title(lower(cell)); };
  // A rule may also part the rows of one table.
  const auto is_a_figure = [](const std::string& cell) {
    return mean_and_deviation(cell) || (starts_with_a_digit(cell) && to_number(cell));
  };
  if (std::ranges::any_of(cells, titles_a_speed) || std::ranges::any_of(cells, is_a_figure)) return false;
  columns_.clear();
  delimiter_ = 0;
  foreign_table_ = {.names_tests = std::ranges::any_of(cells, names_a_test)};
  return true;
}

// A table with no speed column cannot be read. Its rows are still counted, where they seem to be results.
TableLine TableReader::read_foreign_row(std::string_view line) const {
  const Strings cells = markdown_cells(line);
  const bool is_of_a_test = foreign_table_->names_tests || std::ranges::any_of(cells, names_a_test);
  return {.kind = TableLine::row, .has_a_speed = is_of_a_test && std::ranges::any_of(cells, starts_with_a_digit)};
}

TableLine TableReader::read_markdown(std::string_view line, bool is_last) {
  const bool ends_with_a_bar = line.ends_with('|');
  Strings cells = markdown_cells(from_first_cell(line, columns_.size()));
  if (read_header(cells, '|')) {
    header_ends_with_a_bar_ = ends_with_a_bar;
    return {TableLine::header};
  }
  if (delimiter_ != '|') return {};
  // Markdown lets a row leave out its last bar. But where the header has one, the row may have lost its last digits.
  const bool last_cell_is_whole = !is_last && (!starts_with_a_digit(cells.back()) || mean_and_deviation(cells.back()));
  const bool is_whole = ends_with_a_bar || !header_ends_with_a_bar_ || last_cell_is_whole;
  if (ends_with_a_bar) cells.pop_back();
  // It also lets a row leave out empty cells at its end.
  if (is_whole && !is_last && cells.size() > speed_columns_.front() && cells.size() < columns_.size())
    cells.resize(columns_.size());
  return read_row(std::move(cells), is_whole);
}

// The line reads like "main: n_kv_max = 8192, n_batch = 2048, flash_attn = 1".
void TableReader::read_conditions(std::string_view line) {
  conditions_.clear();
  for (const auto item : split(line.substr(line.find("n_kv_max")), ',')) {
    const auto words = words_of(item);
    if (words.size() == 3 && to_integer(words[2])) conditions_[words[0]] = *to_integer(words[2]);
  }
}

// Starts a new table if the cells are the header of one, and returns whether they are.
bool TableReader::read_header(Strings cells, char delimiter) {
  for (std::string& cell : cells) cell = lower(cell);
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  const auto titles_a_speed = [](const std::string& cell) {
    constexpr std::size_t kLongestTitle = 80;
    return cell.size() <= kLongestTitle && !starts_with_a_digit(cell) && is_a_speed_title(cell);
  };
  const auto is_a_number = [](const std::string& cell) { return starts_with_a_digit(cell) && to_number(cell); };
  if (cells.size() < 2 || std::ranges::none_of(cells, titles_a_speed) || std::ranges::any_of(cells, is_a_number))
    return false;
  // Prose can hold a comma and a unit. So a header that is not Markdown must also name a test or a tool's own column.
  const auto is_known = [](const std::string& cell) {
    return cell == "t/s" || cell.starts_with("test") || cell == "avg_ts" || cell == "tg" ||
           !test_in_title(cell).empty();
  };
  if (delimiter != '|' && std::ranges::none_of(cells, is_known)) return false;

  columns_.clear();
  speed_columns_.clear();
  std::map<std::string, int> times_seen;
  for (const std::string& cell : cells) {
    if (titles_a_speed(cell)) speed_columns_.push_back(columns_.size());
    const int copy = ++times_seen[cell];
    columns_.push_back(copy == 1 ? cell : fmt::format("{} ({})", cell, copy));
  }
  delimiter_ = delimiter;
  decimal_mark_ = 0;
  if (!times_seen.contains("n_kv")) conditions_.clear();
  return true;
}

// Tells a row of the current table that holds a result from a rule, a title or a line of other text.
bool TableReader::is_a_result_row(const Strings& cells, bool is_whole) const {
  if (delimiter_ == '|') {
    const auto holds_a_speed = [&](std::size_t i) { return i < cells.size() && starts_with_a_digit(cells[i]); };
    const bool is_cut_among_numbers = !is_whole && starts_with_a_digit(cells.front());
    // Another table may follow with no header that we know, and then it has other columns.
    const bool fits_the_header = cells.size() <= columns_.size();
    return (fits_the_header && std::ranges::any_of(speed_columns_, holds_a_speed)) || is_cut_among_numbers ||
           std::ranges::any_of(cells, names_a_test);
  }
  const bool has_most_columns = 2 * cells.size() > columns_.size();
  const auto is_a_number = [](const std::string& cell) { return starts_with_a_digit(cell) && to_number(cell); };
  const auto is_a_pair = [](const std::string& cell) { return mean_and_deviation(cell).has_value(); };
  return has_most_columns &&
         (!is_whole || std::ranges::any_of(cells, is_a_number) || std::ranges::any_of(cells, is_a_pair));
}

TableLine TableReader::read_row(Strings cells, bool is_whole) {
  while (cells.size() > columns_.size() && cells.back().empty()) cells.pop_back();
  if (cells.size() < 2 || !is_a_result_row(cells, is_whole)) return {};
  if (cells.size() > columns_.size()) {
    refuse("the row has {} cells, and its header {}. {}", cells.size(), columns_.size(),
           delimiter_ == '|' ? "Write a bar inside a cell as \\|." : "Was it saved with decimal commas?");
  }
  if (cells.size() < columns_.size() || !is_whole) return {TableLine::cut_off};
  for (const std::string& cell : cells) {
    if (decimal_mark_ == 0 && decimal_mark_of(cell) != 0 && to_local_number(cell, '.'))
      decimal_mark_ = decimal_mark_of(cell);
  }
  json::object record = conditions_;
  record.reserve(record.size() + cells.size());
  for (std::size_t i = 0; i < cells.size(); ++i) record[columns_[i]] = value_of(columns_[i], cells[i]);
  // A spreadsheet's own row of totals is no result.
  const bool is_a_total = lower(cells.front()).starts_with("total");
  const auto holds_a_speed = [&](std::size_t i) { return starts_with_a_digit(cells[i]); };
  return {TableLine::row, std::move(record), !is_a_total && std::ranges::any_of(speed_columns_, holds_a_speed)};
}

// A table whose numbers have not proved their decimal mark has commas if semicolons separate its cells.
char TableReader::likely_decimal_mark() const {
  if (decimal_mark_ != 0) return decimal_mark_;
  return delimiter_ == ';' ? ',' : '.';
}

json::value TableReader::value_of(const std::string& column, const std::string& cell) const {
  if (cell.empty()) return nullptr;
  if (std::ranges::contains(kTextColumns, column) || !starts_with_a_digit(cell)) return json::string(cell);
  const char mark = likely_decimal_mark();
  if (const auto number = to_local_number(cell, mark)) return *number;
  const auto pair = mean_and_deviation(cell);
  if (!pair) return json::string(cell);
  return json::array{encode(to_local_number((*pair)[1], mark)), encode(to_local_number((*pair)[2], mark))};
}

}  // namespace tokdyno
