#include "figures/text_traits.hpp"

#include <algorithm>
#include <array>
#include <boost/locale/encoding_utf.hpp>
#include <cctype>
#include <cstring>

#include "base/text.hpp"

namespace tokdyno {
namespace {

// A text loops if fewer than a quarter of its runs of eight bytes are distinct.
bool loops(std::string_view tail) {
  constexpr std::size_t kRunBytes = sizeof(std::uint64_t);
  constexpr std::size_t kFewestRunsToJudge = 24;
  std::vector<std::uint64_t> runs;
  for (std::size_t i = 0; i + kRunBytes <= tail.size(); ++i) {
    std::uint64_t run = 0;
    std::memcpy(&run, tail.data() + i, kRunBytes);
    runs.push_back(run);
  }
  std::ranges::sort(runs);
  const auto duplicates = std::ranges::unique(runs);
  const auto distinct = duplicates.begin() - runs.begin();
  return runs.size() >= kFewestRunsToJudge && distinct * 4 < std::ssize(runs);
}

// A broken kernel draws tokens from the whole vocabulary, so many scripts and broken characters turn up together.
bool is_gibberish(std::string_view tail) {
  struct CodePoints {
    char32_t first;
    char32_t last;
  };
  constexpr std::array kScripts{
      CodePoints{0x400, 0x4FF},    // Cyrillic
      CodePoints{0x590, 0x5FF},    // Hebrew
      CodePoints{0x600, 0x6FF},    // Arabic
      CodePoints{0x900, 0xDFF},    // Indic
      CodePoints{0xE00, 0xE7F},    // Thai
      CodePoints{0x3040, 0x9FFF},  // Japanese and Chinese
      CodePoints{0xAC00, 0xD7AF},  // Korean
  };
  constexpr CodePoints kReplacementCharacter{0xFFFD, 0xFFFD};
  constexpr CodePoints kControlCharacters{0, 8};

  const auto points = boost::locale::conv::utf_to_utf<char32_t>(tail.data(), tail.data() + tail.size());
  const auto count = [&](CodePoints range) {
    return std::ranges::count_if(points, [&](char32_t point) { return point >= range.first && point <= range.last; });
  };
  const auto scripts = std::ranges::count_if(kScripts, [&](CodePoints script) { return count(script) > 0; });
  const auto broken = count(kReplacementCharacter) + count(kControlCharacters);
  return scripts >= 4 || 10 * broken > std::ssize(points);
}

}  // namespace

std::int64_t least_tokens(std::string_view text) {
  std::int64_t words = 0;
  std::int64_t bytes = 0;
  bool in_word = false;
  for (const char c : text) {
    const bool is_visible = static_cast<unsigned char>(c) > ' ';
    if (is_visible && !in_word) ++words;
    if (is_visible) ++bytes;
    in_word = is_visible;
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
  return loops(tail) || is_gibberish(tail);
}

}  // namespace tokdyno
