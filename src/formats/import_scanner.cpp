#include <array>
#include <cctype>

#include "base/pattern.hpp"
#include "formats/csv.hpp"
#include "formats/imported.hpp"

namespace tokdyno {
namespace {

// A table is one of results if it has one of these columns.
constexpr std::array kSpeedColumns{"t/s", "t/s (total)", "avg_ts", "t_s_mean"};
// Columns whose cells are text even where they look like numbers: a commit such as 3469684 or 12e4567.
constexpr std::array<std::string_view, 5> kTextColumns{"build_commit", "model", "tensor_split", "ts", "cpu_mask"};

constexpr std::size_t kMostResults = 500'000;
constexpr std::int64_t kBytesOfAValue = 48;
constexpr std::int64_t kMostKeptBytes = 300 * kMiB;

// Removes a terminal's escape codes, such as those for colours.
std::string without_escapes(std::string_view text) {
  std::string plain;
  plain.reserve(text.size());
  for (std::size_t at = 0; at < text.size();) {
    const auto escape = std::min(text.find("\x1b[", at), text.size());
    plain += text.substr(at, escape - at);
    const auto end = text.find_first_not_of("0123456789;?", std::min(escape + 2, text.size()));
    at = end == std::string_view::npos ? text.size() : end + 1;
  }
  return plain;
}

// In JSON, an inner object can only follow a colon, a bracket or a comma. `before` must not be blank.
bool may_precede_an_object(std::string_view before) { return contains(":[,", tail_of(trim(before), 1)); }

// Returns the length of the JSON object that the text starts with, or 0 if that object does not close.
std::size_t object_length(std::string_view text) {
  constexpr int kDeepestObject = 16;
  int depth = 0;
  bool quoted = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (quoted) {
      if (c == '\n') return 0;
      if (c == '\\') ++i;
      quoted = c != '"';
      continue;
    }
    const bool begins_the_next_record = c == '{' && depth > 0 && !may_precede_an_object(text.substr(0, i));
    if (begins_the_next_record) return 0;
    quoted = c == '"';
    if (c == '{') ++depth;
    if (c == '}') --depth;
    if (depth == 0) return i + 1;
    if (depth > kDeepestObject) return 0;
  }
  return 0;
}

// Reads a text line by line, and hands each record in it to the readers.
class ResultScanner {
 public:
  explicit ResultScanner(std::string text) : text_(std::move(text)) {}

  Import result;
  std::int64_t line_number = 0;

  void scan() {
    std::size_t line_end = 0;  // kept, since one line may hold all the records
    std::string_view rest = text_;
    while (!rest.empty()) {
      const std::size_t start = text_.size() - rest.size();
      if (line_end <= start) line_end = std::min(text_.find('\n', start), text_.size());
      const std::string_view line = rest.substr(0, line_end - start);
      ++line_number;
      std::size_t used = take_json(line, rest);
      if (used == 0) {
        at_end_ = line.size() == rest.size();
        take_text_line(line);
        used = std::min(rest.size(), line.size() + 1);
      }
      rest.remove_prefix(used);
    }
    end_block();
  }

 private:
  // Gives a record to each format in turn, and returns whether one of them took it.
  bool offer(const json::value& record) {
    const bool taken = std::ranges::any_of(
        import_formats(), [&](const ImportFormat* format) { return format->read(record, result.tests); });
    if (taken) {
      // A table's row gets a copy of the header, so it can be far larger than its line.
      for (const auto& field : object_at(record, "")) kept_bytes_ += std::ssize(field.key()) + kBytesOfAValue;
    }
    if (result.tests.size() > kMostResults || kept_bytes_ > kMostKeptBytes)
      refuse("the file passes the limit of {} results, or of about 5 million values. Split it.", kMostResults);
    return taken;
  }

  // Reads a JSON object that begins on this line. Returns how many bytes of `rest` it used, which is 0 for no object.
  std::size_t take_json(std::string_view line, std::string_view rest) {
    constexpr std::size_t kOpeningBytes = 200;
    const auto start = line.find('{');
    if (start == std::string_view::npos || !trim(rest.substr(start + 1, kOpeningBytes)).starts_with('"')) return 0;
    const std::size_t length = object_length(rest.substr(start));
    const auto record = length > 0 ? parse_object(rest.substr(start, length)) : std::nullopt;
    if (!record) {
      const std::string_view opening = rest.substr(start, kOpeningBytes);
      const bool opens_like_a_result =
          contains(opening, "\"build_commit\"") || contains(opening, "\"date\"") || contains(opening, "\"version\"");
      if (opens_like_a_result) ++result.incomplete;
      return 0;
    }
    offer_nested(*record);
    line_number += std::ranges::count(rest.substr(start, length), '\n') - 1;
    return start + length;
  }

  // Python writes Infinity and NaN, stderr's lines land in the middle of stdout's, and an editor leaves a last comma.
  std::optional<json::value> parse_object(std::string_view text) const {
    if (auto record = try_parse_json(text)) return record;
    std::string repaired = not_a_number_.replace(std::string(text), "$1null");
    repaired = stray_line_.replace(repaired, "");
    repaired = last_comma_.replace(repaired, "");
    return try_parse_json(repaired);
  }

  // People wrap results in objects of their own.
  void offer_nested(const json::value& value) {
    if (at(value, "avg_ts").is_string()) {  // a CSV that was turned into JSON
      json::object record;
      for (const auto& [key, cell] : value.get_object())
        record[key] = cell.is_string() ? value_of(std::string(key), plain_text(cell)) : cell;
      offer(record);
      return;
    }
    if (value.is_object() && offer(value)) return;
    for (const auto& field : object_at(value, "")) offer_nested(field.value());
    for (const auto& item : list_at(value, "")) offer_nested(item);
  }

  void take_text_line(std::string_view line) {
    constexpr std::size_t kLongestLine = 16384;
    if (line.size() > kLongestLine) return;
    if (std::ranges::count(line, '|') >= 2 && take_markdown_row(line)) return;
    const std::string folded = lower(line);
    if (std::ranges::any_of(kSpeedColumns, [&](const char* name) { return contains(folded, name); })) {
      const char delimiter = delimiter_of(line);
      if (take_header(csv_cells(line, delimiter).value_or(Strings()), delimiter)) return;
    }
    if (delimiter_ != '|' && !columns_.empty()) {
      const auto cells = csv_cells(line, delimiter_);
      if (take_row(cells.value_or(Strings(columns_.size() - 1)), delimiter_, cells.has_value())) return;
    }
    take_labelled(line);
  }

  bool take_markdown_row(std::string_view line) {
    const bool ends_with_a_bar = trim(line).ends_with('|');
    const bool framed = ends_with_a_bar || trim(line).starts_with('|');
    const std::string_view row = framed ? trim(line.substr(line.find('|') + 1)) : line;
    Strings cells;
    for (const auto cell : split(row, '|')) {
      const std::string without_bold = replace_all(std::string(cell), "**", "");
      cells.emplace_back(trim(replace_all(without_bold, "`", "")));
    }
    return take_row(std::move(cells), '|', !framed || ends_with_a_bar);
  }

  // Starts a new table if the cells are the header of one, and returns whether they are.
  bool take_header(Strings cells, char delimiter) {
    for (std::string& cell : cells) cell = lower(cell);
    if (std::ranges::find_first_of(cells, kSpeedColumns) == cells.end() || cells.size() < 2) return false;
    while (cells.back().empty()) cells.pop_back();
    columns_ = std::move(cells);
    delimiter_ = delimiter;
    decimal_mark_ = 0;
    return true;
  }

  // Tells a row of the current table that holds a result from a rule, a title or a line of other text.
  [[nodiscard]] bool is_a_result_row(const Strings& cells, bool closed) const {
    const auto names_a_test = [](const std::string& cell) { return !tidy_test_name(cell).empty(); };
    if (delimiter_ == '|') return std::ranges::any_of(cells, names_a_test);
    const bool has_most_columns = 2 * cells.size() > columns_.size();
    const auto is_a_number = [](const std::string& cell) { return to_number(cell).has_value(); };
    return has_most_columns && (!closed || std::ranges::any_of(cells, is_a_number));
  }

  // Returns whether the cells belong to a table. A row is not `closed` if its last quote or bar is missing.
  bool take_row(Strings cells, char delimiter, bool closed) {
    if (delimiter == '|' && take_header(cells, delimiter)) return true;
    if (delimiter != delimiter_ || cells.size() < 2) return false;
    while (cells.size() > columns_.size() && cells.back().empty()) cells.pop_back();
    if (!is_a_result_row(cells, closed)) return false;
    if (cells.size() > columns_.size())
      refuse("the row has {} cells, and its header {}. Was it saved with decimal commas?", cells.size(),
             columns_.size());
    if (cells.size() < columns_.size() || !closed) {
      ++result.incomplete;
      return true;
    }
    for (const std::string& cell : cells) {
      if (decimal_mark_ == 0 && decimal_mark_of(cell) != 0 && to_local_number(cell, '.'))
        decimal_mark_ = decimal_mark_of(cell);
    }
    json::object record(cells.size());
    for (std::size_t i = 0; i < cells.size(); ++i) record[columns_[i]] = value_of(columns_[i], cells[i]);
    offer(std::move(record));
    return true;
  }

  // A table whose numbers have not proved their decimal mark has commas if semicolons separate its cells.
  [[nodiscard]] char likely_decimal_mark() const {
    if (decimal_mark_ != 0) return decimal_mark_;
    return delimiter_ == ';' ? ',' : '.';
  }

  // Turns a cell into a number, or into [mean, deviation], or else into text.
  [[nodiscard]] json::value value_of(const std::string& column, const std::string& cell) const {
    if (cell.empty()) return nullptr;
    if (std::ranges::count(kTextColumns, column) > 0 || std::isdigit(static_cast<unsigned char>(cell[0])) == 0)
      return json::string(cell);
    const char mark = likely_decimal_mark();
    if (const auto number = to_local_number(cell, mark)) return *number;
    const auto pair = mean_and_deviation_.find(cell);
    if (!pair) return json::string(cell);
    return json::array{encode(to_local_number((*pair)[1], mark)), encode(to_local_number((*pair)[2], mark))};
  }

  // Adds a "label: value" line to the current block. A label that repeats begins the next block.
  void take_labelled(std::string_view line) {
    const auto parts = contains(line, ":") ? labelled_.find(line) : std::nullopt;
    if (!parts) return;
    const std::string label = lower((*parts)[1]);
    const std::string& value = (*parts)[2];
    if (block_.contains(label) || label == "total duration") end_block();
    // A last line with no end may have lost its last digits.
    const bool may_be_cut = at_end_ && std::isdigit(static_cast<unsigned char>(value.back())) != 0;
    if (!may_be_cut) block_[label] = value;
  }

  void end_block() {
    if (block_.empty()) return;
    const bool taken = offer(block_);
    const bool opens_like_a_result = block_.contains("total duration") || block_.contains("successful requests");
    if (!taken && opens_like_a_result) ++result.incomplete;
    block_.clear();
  }

  std::string text_;
  Strings columns_;
  char delimiter_ = 0;
  char decimal_mark_ = 0;
  bool at_end_ = false;
  std::int64_t kept_bytes_ = 0;
  json::object block_;
  // Matches "12.5 ± 0.3", whatever an encoding has made of the ±.
  Pattern mean_and_deviation_{R"(\A([\d.,]+)[^\dA-Za-z.,]+(?:plusmn;\s*)?([\d.,]+)\z)"};
  // Matches a value that JSON lacks, as in `"rate": Infinity`. The group is the punctuation before it.
  Pattern not_a_number_{R"(([:,\[]\s*)(?:-?Infinity|-?NaN|-?nan|-?inf)\b)"};
  Pattern last_comma_{R"(,(?=\s*[}\]]))"};
  Pattern stray_line_{R"(^[ \t]*[A-Za-z][^\n]*\n)"};
  // Matches a line of Ollama's or vLLM's, such as "Mean TTFT (ms):  41.2". The groups are the label and the value.
  Pattern labelled_{
      R"(((?:total|load) duration|(?:prompt )?eval (?:count|duration|rate)|Successful requests|Failed requests|)"
      R"(Maximum request concurrency|Benchmark duration|Total generated tokens|Output token throughput|)"
      R"((?:Mean|Median) (?:TTFT|TPOT))(?: \([a-z/]+\))?:\s+(\d\S*(?: \S+)?))"};
};

}  // namespace

Import read_results(std::string_view text, const std::string& source) {
  // Text copied from a web page has no-break spaces.
  ResultScanner scanner(replace_all(without_escapes(text), "\u00A0", " "));
  try {
    scanner.scan();
  } catch (const BadInput& error) {
    refuse("{}:{}: {}", source, scanner.line_number, error.what());
  }
  if (scanner.result.tests.empty()) {
    refuse(
        "{} holds no results{}. tokdyno reads the output of llama-bench, llama-benchy, `ollama run --verbose` and "
        "`vllm bench serve`.",
        source, scanner.result.incomplete > 0 ? " but one that is cut off" : "");
  }
  return std::move(scanner.result);
}

}  // namespace tokdyno
