#include "figures/text_traits.hpp"

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>
#include <cctype>
#include <cstring>

#include "base/text.hpp"

namespace tokdyno {
namespace {

bool loops(std::string_view tail) {
  std::vector<std::uint64_t> windows;
  for (std::size_t i = 0; i + 8 <= tail.size(); ++i) std::memcpy(&windows.emplace_back(), tail.data() + i, 8);
  std::ranges::sort(windows);
  const auto distinct = std::ranges::unique(windows).begin() - windows.begin();
  return windows.size() >= 24 && distinct * 4 < std::ssize(windows);
}

// A broken kernel draws tokens from the whole vocabulary, so many scripts and broken characters turn up together.
bool is_soup(std::string_view tail) {
  const auto points = boost::locale::conv::utf_to_utf<char32_t>(tail.data(), tail.data() + tail.size());
  const auto count = [&](char32_t low, char32_t high) {
    return std::ranges::count_if(points, [&](char32_t c) { return c >= low && c <= high; });
  };
  int scripts = 0;
  for (const auto& [low, high] : {std::pair<char32_t, char32_t>{0x400, 0x4FF},
                                  {0x590, 0x5FF},
                                  {0x600, 0x6FF},
                                  {0x900, 0xDFF},
                                  {0xE00, 0xE7F},
                                  {0x3040, 0x9FFF},
                                  {0xAC00, 0xD7AF}}) {
    scripts += count(low, high) > 0 ? 1 : 0;
  }
  return scripts >= 4 || 10 * (count(0xFFFD, 0xFFFD) + count(0, 8)) > std::ssize(points);
}

}  // namespace

std::int64_t least_tokens(std::string_view text) {
  std::int64_t words = 0;
  std::int64_t bytes = 0;
  for (bool in_word = false; const char c : text) {
    const bool solid = static_cast<unsigned char>(c) > ' ';
    words += solid && !in_word ? 1 : 0;
    bytes += solid ? 1 : 0;
    in_word = solid;
  }
  return std::max(words * 9 / 10, bytes / 12);
}

std::int64_t most_tokens(std::string_view text) {
  constexpr std::int64_t kLettersInAToken = 4;
  std::int64_t tokens = 0;
  std::int64_t letters = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto is_letter = [&](std::size_t at) {
      return at < text.size() && std::isalpha(static_cast<unsigned char>(text[at])) != 0;
    };
    if (is_letter(i)) {
      tokens += letters % kLettersInAToken == 0 ? 1 : 0;
      ++letters;
    } else {
      const bool opens_a_word = text[i] == ' ' && is_letter(i + 1);
      tokens += opens_a_word ? 0 : 1;
      letters = 0;
    }
  }
  return tokens;
}

bool is_degenerate(std::string_view text) {
  const std::string_view tail = tail_of(text, 1024);
  return loops(tail) || is_soup(tail);
}

}  // namespace tokdyno
