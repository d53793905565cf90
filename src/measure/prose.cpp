#include "measure/prose.hpp"

#include <random>

#include "base/text.hpp"
#include "embedded.hpp"

namespace tokdyno {

std::string prose(std::size_t bytes, std::uint64_t seed) {
  static const auto sentences = split(trim(embedded::prose_txt).substr(0, trim(embedded::prose_txt).size() - 1), '.');
  std::string text(seed == 0 ? embedded::prose_txt : "");
  std::mt19937_64 random(seed);
  for (int count = 1; text.size() <= bytes; ++count) {
    (text += trim(sentences[random() % sentences.size()])) += count % 5 == 0 ? ".\n" : ". ";
  }
  text.resize(cut_at_word(text, bytes).size());
  return text;
}

std::string_view cut_at_word(std::string_view text, std::size_t bytes) {
  if (text.size() <= bytes) return text;
  const auto space = text.find_last_of(" \n", bytes);
  if (space != std::string_view::npos && bytes - space < 64) return text.substr(0, space);
  while (bytes > 0 && (text[bytes] & 0xC0) == 0x80) --bytes;
  return text.substr(0, bytes);
}

}  // namespace tokdyno
