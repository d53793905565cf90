#include "measure/prose.hpp"

#include <random>

#include "base/text.hpp"
#include "embedded.hpp"

namespace tokdyno {

std::string prose(std::size_t bytes, std::uint64_t seed) {
  const std::string_view essay = trim(embedded::prose_txt);
  // The last full stop is left off, or an empty sentence would follow it.
  static const auto sentences = split(essay.substr(0, essay.size() - 1), '.');
  std::string text(seed == 0 ? embedded::prose_txt : "");
  std::mt19937_64 random(seed);
  for (int count = 1; text.size() <= bytes; ++count) {
    constexpr int kSentencesInAParagraph = 5;
    const std::size_t drawn = random() % sentences.size();
    text += trim(sentences[drawn]);
    text += count % kSentencesInAParagraph == 0 ? ".\n" : ". ";
  }
  text.resize(cut_at_word(text, bytes).size());
  return text;
}

std::string_view cut_at_word(std::string_view text, std::size_t bytes) {
  if (text.size() <= bytes) return text;
  const auto space = text.find_last_of(" \n", bytes);
  if (space != std::string_view::npos && bytes - space < 64) return text.substr(0, space);
  const auto continues_a_utf8_character = [](char byte) { return (byte & 0xC0) == 0x80; };
  while (bytes > 0 && continues_a_utf8_character(text[bytes])) --bytes;
  return text.substr(0, bytes);
}

}  // namespace tokdyno
