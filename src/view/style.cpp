#include "view/style.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/text.hpp"
#include "os/console.hpp"

namespace tokdyno {

std::string styled(std::string_view text, Style style) {
  constexpr std::array kCodes{"1", "2", "1;32", "1;33", "1;31"};
  static const bool colour = output_has_colour();
  return colour ? fmt::format("\x1b[{}m{}\x1b[0m", kCodes[static_cast<std::size_t>(style)], text) : std::string(text);
}

std::string paragraph(std::string_view lead, std::size_t lead_width, std::string_view text) {
  const std::size_t width = std::min<std::size_t>(output_width(), 110);
  const std::string indent = "\n" + std::string(lead_width, ' ');
  std::string out(lead);
  bool first_line = true;
  for (const auto line : split(text, '\n')) {
    if (!first_line) out += indent;
    first_line = false;
    std::size_t column = lead_width;
    const std::string clean = printable(line);
    for (const auto word : words_of(clean)) {
      const auto length = static_cast<std::size_t>(count_characters(word));
      if (column > lead_width) {
        const bool line_is_full = width > 0 && column + 1 + length > width;
        out += line_is_full ? indent : " ";
        column = line_is_full ? lead_width : column + 1;
      }
      out += word;
      column += length;
    }
  }
  return out + '\n';
}

}  // namespace tokdyno
