#include "view/table.hpp"

#include <fmt/format.h>

#include <cctype>

#include "view/cells.hpp"
#include "view/style.hpp"

namespace tokdyno {
namespace {

constexpr std::string_view kGap = "   ";

// Returns the HTML entity that stands for a character, or an empty text if the character needs none.
std::string_view html_entity_for(char c) {
  if (c == '<') return "&lt;";
  if (c == '>') return "&gt;";
  return c == '&' ? "&amp;" : "";
}

std::vector<std::size_t> widths_of(const std::vector<Strings>& lines) {
  std::vector<std::size_t> widths(lines.front().size());
  for (const Strings& line : lines) {
    for (std::size_t i = 0; i < line.size(); ++i)
      widths[i] = std::max(widths[i], static_cast<std::size_t>(count_characters(line[i])));
  }
  return widths;
}

// Returns the end of the columns from `first` on that fit in `width` beside column 0. At least one is taken, if any is
// left.
std::size_t end_of_fitting_columns(const std::vector<std::size_t>& widths, std::size_t first, std::size_t width) {
  std::size_t used = widths[0];
  std::size_t end = first;
  while (end < widths.size()) {
    used += kGap.size() + widths[end];
    if (width > 0 && used > width && end > first) break;
    ++end;
  }
  return end;
}

// The header and rows, escaped and padded.
std::vector<Strings> aligned(const Table& table, std::string (*escape)(std::string_view), std::size_t least_width) {
  std::vector<Strings> lines{table.header};
  lines.insert(lines.end(), table.rows.begin(), table.rows.end());
  for (Strings& line : lines) std::ranges::for_each(line, [&](std::string& cell) { cell = escape(cell); });
  const auto widths = widths_of(lines);
  for (Strings& line : lines) {
    for (std::size_t i = 0; i < line.size(); ++i) {
      const std::size_t padding =
          std::max(widths[i], least_width) - static_cast<std::size_t>(count_characters(line[i]));
      const bool aligns_left = i < table.text_columns;
      line[i].insert(aligns_left ? line[i].size() : 0, padding, ' ');
    }
  }
  return lines;
}

}  // namespace

void Table::add_row(std::vector<TitledCell> cells) {
  const bool is_first = rows.empty();
  Strings& row = rows.emplace_back();
  for (TitledCell& cell : cells) {
    if (is_first) header.emplace_back(cell.title);
    row.push_back(std::move(cell.text));
  }
}

Table Table::transposed() const {
  Table turned{.header = {""}};
  for (const Strings& row : rows) turned.header.push_back(row.front());
  for (std::size_t column = 1; column < header.size(); ++column) {
    Strings& line = turned.rows.emplace_back(Strings{header[column]});
    for (const Strings& row : rows) line.push_back(row[column]);
  }
  return turned;
}

void Table::drop_empty_columns() {
  for (std::size_t end = header.size(); end > text_columns; --end) {
    const std::size_t column = end - 1;
    if (!std::ranges::all_of(rows, [&](const Strings& row) { return row[column] == kUnknownCell; })) continue;
    header.erase(header.begin() + static_cast<std::ptrdiff_t>(column));
    for (Strings& row : rows) row.erase(row.begin() + static_cast<std::ptrdiff_t>(column));
  }
}

std::string Table::plain(std::size_t width) const {
  const auto lines = aligned(*this, printable, 0);
  const auto widths = widths_of(lines);
  // Columns that do not fit go in a further block, which repeats the first column.
  Strings blocks;
  std::size_t first = 1;
  while (blocks.empty() || first < widths.size()) {
    const std::size_t end = end_of_fitting_columns(widths, first, width);
    std::string& block = blocks.emplace_back();
    for (const Strings& cells : lines) {
      std::string line = cells[0] + std::string(kGap) + join(std::span(cells).subspan(first, end - first), kGap);
      line.erase(line.find_last_not_of(' ') + 1);
      if (line.empty()) continue;
      const bool is_header = &cells == &lines.front();
      block += is_header ? styled(line, Style::bold) : line;
      block += '\n';
    }
    first = end;
  }
  return join(blocks, "\n");
}

std::string Table::markdown() const {
  auto lines = aligned(*this, markdown_text, 3);
  Strings rule;
  for (const std::string& cell : lines.front()) {
    rule.emplace_back(static_cast<std::size_t>(count_characters(cell)), '-');
    if (rule.size() > text_columns) rule.back().back() = ':';
  }
  lines.insert(lines.begin() + 1, rule);
  std::string out;
  for (const Strings& cells : lines) out += fmt::format("| {} |\n", join(cells, " | "));
  return out;
}

std::string markdown_text(std::string_view text) {
  const std::string clean = printable(trim(text));
  const auto is_letter = [&](std::size_t at) {
    return at < clean.size() && std::isalnum(static_cast<unsigned char>(clean[at])) != 0;
  };
  std::string out;
  for (std::size_t i = 0; i < clean.size(); ++i) {
    const char c = clean[i];
    const bool emphasis = c == '_' && !(is_letter(i - 1) && is_letter(i + 1));  // Q4_K_M is safe as it is
    if (const std::string_view entity = html_entity_for(c); !entity.empty()) {
      out += entity;
      continue;
    }
    if (emphasis || contains("\\`*[]|#~", {&c, 1})) out += '\\';
    out += c;
  }
  return out;
}

std::string csv_text(std::string_view text) {
  std::string cell = printable(text);
  if (!trim(cell).empty() && contains("=+-@", trim(cell).substr(0, 1))) cell.insert(0, "'");
  return cell.find_first_of(",;\"") == std::string::npos ? cell : "\"" + replace_all(cell, "\"", "\"\"") + "\"";
}

}  // namespace tokdyno
