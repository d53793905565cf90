#include "base/text.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>
#include <cctype>
#include <charconv>
#include <cmath>
#include <numeric>

#include "base/error.hpp"
#include "base/keys.hpp"

namespace tokdyno {
namespace {

constexpr std::string_view kSpace = " \t\r\n\v\f";

template <class Number>
std::optional<Number> parse_whole(std::string_view text) {
  text = trim(text);
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

// Returns the Levenshtein distance. `row` holds one row of the usual table at a time.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0];
    ++row[0];
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (letter == b[i - 1] ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string_view trim(std::string_view text) {
  const auto first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::string_view tail_of(std::string_view text, std::size_t bytes) {
  return text.substr(text.size() - std::min(text.size(), bytes));
}

void append(Strings& words, const Strings& more) { words.insert(words.end(), more.begin(), more.end()); }

std::string lower(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return result;
}

std::string upper(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  return result;
}

bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  if (from.empty()) return text;
  auto found = text.find(from);
  if (found == std::string::npos) return text;
  std::string result;
  std::size_t done = 0;
  while (found != std::string::npos) {
    result.append(text, done, found - done);
    result += to;
    done = found + from.size();
    found = text.find(from, done);
  }
  result.append(text, done);
  return result;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  parts.reserve(static_cast<std::size_t>(std::ranges::count(text, separator)) + 1);
  for (auto end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

std::string_view take_line(std::string_view& rest) {
  const std::string_view line = rest.substr(0, rest.find('\n'));
  rest.remove_prefix(std::min(rest.size(), line.size() + 1));
  return line;
}

std::vector<std::string_view> words_of(std::string_view text) {
  std::vector<std::string_view> words;
  auto start = text.find_first_not_of(kSpace);
  while (start != std::string_view::npos) {
    const auto end = text.find_first_of(kSpace, start);
    words.push_back(text.substr(start, end - start));
    start = text.find_first_not_of(kSpace, end);
  }
  return words;
}

std::string join(std::span<const std::string> parts, std::string_view separator) {
  return fmt::format("{}", fmt::join(parts, separator));
}

std::optional<std::int64_t> to_integer(std::string_view text) { return parse_whole<std::int64_t>(text); }

std::optional<double> to_number(std::string_view text) {
  const auto number = parse_whole<double>(text);
  return number && std::isfinite(*number) ? number : std::nullopt;
}

std::int64_t count_characters(std::string_view utf8) {
  const auto begins_a_character = [](char byte) { return (byte & 0xC0) != 0x80; };
  return std::ranges::count_if(utf8, begins_a_character);
}

std::string valid_utf8(std::string_view text) {
  if (std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; })) return std::string(text);
  return boost::locale::conv::utf_to_utf<char>(text.data(), text.data() + text.size());
}

std::string printable(std::string_view text) {
  if (std::ranges::all_of(text, [](char c) { return c >= ' ' && c < 0x7F; })) return std::string(text);
  auto points = boost::locale::conv::utf_to_utf<char32_t>(text.data(), text.data() + text.size());
  const auto is_a_control_character = [](char32_t c) { return c < 0x20 || (c >= 0x7F && c < 0xA0); };
  std::ranges::replace_if(points, is_a_control_character, U' ');
  return boost::locale::conv::utf_to_utf<char>(points);
}

std::string excerpt(std::string_view text, std::size_t limit) {
  // Keys are hidden before the text is cut, since a part of a key could no longer be recognised.
  constexpr std::size_t kLongestKey = 8192;
  const std::string shown = without_keys(std::string(trim(text).substr(0, limit + kLongestKey)));
  return printable(std::string_view(shown).substr(0, limit)) + (shown.size() > limit ? "…" : "");
}

std::string last_lines(std::string_view text, std::size_t count) {
  auto lines = split(text, '\n');
  std::erase_if(lines, [](std::string_view line) { return trim(line).empty(); });
  Strings kept;
  for (const auto line : std::span(lines).last(std::min(count, lines.size()))) kept.push_back(excerpt(line, 300));
  return join(kept, "\n");
}

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string format_duration(double seconds) {
  if (seconds < 9.95) return fmt::format("{:.2g} s", seconds);
  if (seconds < 100) return fmt::format("{:.0f} s", seconds);
  const auto minutes = std::lround(seconds / 60);
  return minutes < 120 ? fmt::format("{} min", minutes) : fmt::format("{} h {} min", minutes / 60, minutes % 60);
}

std::string format_bytes(std::int64_t bytes) {
  const double mib = static_cast<double>(bytes) / kMiB;
  if (bytes != 0 && mib < 1) return fmt::format("{:.0f} KiB", std::ceil(mib * 1024));
  return mib < 1024 ? fmt::format("{:.0f} MiB", mib) : fmt::format("{:.1f} GiB", mib / 1024);
}

std::string suggestion(std::string_view word, std::span<const std::string> choices) {
  const std::string typed = lower(word.substr(0, 200));
  const std::string* best = nullptr;
  // A close choice is at most two edits away, or a third of a long word.
  std::size_t least = std::max<std::size_t>(2, typed.size() / 3) + 1;
  for (const std::string& choice : choices) {
    const std::string known = lower(choice);
    const bool overlaps = typed.size() >= 3 && known.size() >= 3 && (contains(known, typed) || contains(typed, known));
    std::size_t distance = edit_distance(typed, known);
    if (overlaps) distance = std::min<std::size_t>(distance, 2);
    if (distance < least) {
      least = distance;
      best = &choice;
    }
  }
  return best != nullptr ? fmt::format(" Did you mean '{}'?", printable(*best)) : "";
}

std::string shell_quote(std::string_view word) {
  const bool plain = !word.empty() && std::ranges::all_of(word, [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("_-./:=,+@%").find(static_cast<char>(c)) != std::string_view::npos;
  });
  return plain ? std::string(word) : "'" + replace_all(std::string(word), "'", "'\\''") + "'";
}

std::string shell_line(std::span<const std::string> words) {
  Strings quoted;
  for (const std::string& word : words) quoted.push_back(shell_quote(word));
  return join(quoted, " ");
}

}  // namespace tokdyno
