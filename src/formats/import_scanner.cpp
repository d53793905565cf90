#include <cctype>

#include "base/pattern.hpp"
#include "formats/import_table.hpp"
#include "formats/imported.hpp"

namespace tokdyno {
namespace {

constexpr std::size_t kLongestLine = 16384;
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

// What a file has given so far, with the texts that are saved inside it.
struct ImportFindings {
  Import result;
  std::int64_t kept_bytes = 0;
};

// Reads a text line by line, and hands each record in it to the readers.
class ResultScanner {
 public:
  // `depth` counts the JSON strings that the text is inside. Text copied from a web page has no-break spaces.
  ResultScanner(std::string_view text, ImportFindings& findings, int depth)
      : text_(replace_all(without_escapes(text), "\u00A0", " ")), findings_(findings), depth_(depth) {}

  std::int64_t line_number = 0;

  void scan() {
    // A list of lines, as a notebook saves them, is one text.
    const bool is_a_list_of_strings = trim(text_).starts_with('[') && trim(trim(text_).substr(1, 100)).starts_with('"');
    if (const auto list = is_a_list_of_strings ? try_parse_json(text_) : std::nullopt) {
      offer_nested(*list);
      return;
    }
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
        used = std::min(rest.size(), line.size() + 1);
        std::string_view following = rest.substr(used, kLongestLine);
        take_text_line(line, take_line(following));
      }
      rest.remove_prefix(used);
    }
    end_block();
  }

 private:
  // Gives a record to each format in turn, and returns whether one of them took it.
  bool offer(const json::value& record) {
    const bool taken = std::ranges::any_of(
        import_formats(), [&](const ImportFormat* format) { return format->read(record, result().tests); });
    if (taken) {
      // A table's row gets a copy of the header, so it can be far larger than its line.
      for (const auto& field : object_at(record, "")) findings_.kept_bytes += std::ssize(field.key()) + kBytesOfAValue;
    }
    if (result().tests.size() > kMostResults || findings_.kept_bytes > kMostKeptBytes)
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
      if (opens_like_a_result) ++result().incomplete;
      return 0;
    }
    offer_nested(*record);
    line_number += std::ranges::count(rest.substr(start, length), '\n') - 1;
    return start + length;
  }

  // Python writes Infinity and NaN, stderr's lines land in the middle of stdout's, and an editor leaves a last comma.
  static std::optional<json::value> parse_object(std::string_view text) {
    if (auto record = try_parse_json(text)) return record;
    // This matches a value that JSON lacks, as in `"rate": Infinity`. The group is the punctuation before it.
    static const Pattern not_a_number(R"(([:,\[]\s*)(?:-?Infinity|-?NaN|-?nan|-?inf)\b)");
    static const Pattern stray_line(R"(^[ \t]*[A-Za-z][^\n]*\n)");
    static const Pattern last_comma(R"(,(?=\s*[}\]]))");
    std::string repaired = not_a_number.replace(std::string(text), "$1null");
    repaired = stray_line.replace(repaired, "");
    repaired = last_comma.replace(repaired, "");
    return try_parse_json(repaired);
  }

  // Reads a line that is one JSON string with a whole output in it. Returns whether it is one.
  bool take_json_string(std::string_view line) {
    std::string_view text = trim(line);
    if (text.ends_with(',')) text.remove_suffix(1);
    if (!text.starts_with('"')) return false;
    const auto value = contains(text, "\\n") || contains(text, "\\\"") ? try_parse_json(text) : std::nullopt;
    if (value) offer_nested(*value);
    return value.has_value();
  }

  // People wrap results in objects of their own, and save a tool's whole output as a string or a list of lines.
  void offer_nested(const json::value& value) {
    if (at(value, "avg_ts").is_string()) {  // a CSV that was turned into JSON
      json::object record;
      for (const auto& [key, cell] : value.get_object())
        record[key] = cell.is_string() ? table_.value_of(std::string(key), plain_text(cell)) : cell;
      offer(record);
      return;
    }
    if (value.is_object() && offer(value)) return;
    if (value.is_string()) scan_saved_output(value.get_string());
    for (const auto& field : object_at(value, "")) offer_nested(field.value());
    const json::array& items = list_at(value, "");
    if (!items.empty() && std::ranges::all_of(items, &json::value::is_string)) {
      std::string lines;
      for (const json::value& item : items) lines += fmt::format("{}\n", trim(item.get_string()));
      scan_saved_output(lines);
      return;
    }
    for (const json::value& item : items) offer_nested(item);
  }

  void scan_saved_output(std::string_view output) {
    constexpr int kDeepestString = 4;
    const bool may_hold_results = contains(output, "\n") || contains(output, "{");
    if (may_hold_results && depth_ < kDeepestString) ResultScanner(output, findings_, depth_ + 1).scan();
  }

  void take_text_line(std::string_view line, std::string_view next_line) {
    if (take_json_string(line) || line.size() > kLongestLine) return;
    const TableLine read = table_.read(line, next_line, at_end_);
    if (read.kind == TableLine::cut_off) ++result().incomplete;
    if (read.kind == TableLine::row && !offer(read.record) && read.has_a_speed) ++result().unread;
    if (read.kind == TableLine::other) take_labelled(line);
  }

  // Adds a "label: value" line to the current block. A label that repeats begins the next block.
  void take_labelled(std::string_view line) {
    // This matches a line of Ollama's or vLLM's, such as "Mean TTFT (ms):  41.2". The groups are the label and the
    // value.
    static const Pattern labelled(
        R"(((?:total|load) duration|(?:prompt )?eval (?:count|duration|rate)|Successful requests|Failed requests|)"
        R"(Maximum request concurrency|Benchmark duration|Total (?:generated|input) tokens|)"
        R"((?:Peak output token|Output token|Total [Tt]oken|Request) throughput|)"
        R"((?:Mean|Median|P[\d.]+) (?:TTFT|TPOT|ITL|E2EL))(?: \([a-z/]+\))?:\s+(\d\S*(?: \S+)?))");
    const auto parts = contains(line, ":") ? labelled.find(line) : std::nullopt;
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
    if (!taken && opens_like_a_result) ++result().incomplete;
    block_.clear();
  }

  Import& result() { return findings_.result; }

  std::string text_;
  ImportFindings& findings_;
  int depth_;
  TableReader table_;
  bool at_end_ = false;
  json::object block_;
};

}  // namespace

Import read_results(std::string_view text, const std::string& source) {
  ImportFindings findings;
  ResultScanner scanner(text, findings, 0);
  try {
    scanner.scan();
  } catch (const BadInput& error) {
    refuse("{}:{}: {}", source, scanner.line_number, error.what());
  }
  if (findings.result.tests.empty()) {
    refuse(
        "{} holds no results{}. tokdyno reads the output of llama-bench, llama-batched-bench, llama-sweep-bench, "
        "llama-benchy, `ollama run --verbose` and `vllm bench serve`, and tables that name their tests as llama-bench "
        "does.",
        source, findings.result.incomplete > 0 ? " but one that is cut off" : "");
  }
  return std::move(findings.result);
}

}  // namespace tokdyno
