#include "kinds/eval/grading/folding.hpp"

#include <utf8proc.h>

#include <memory>

#include "base/text.hpp"

namespace tokdyno {
namespace {

// Maps a typographic or full-width character to the ASCII one that it stands for. Any other is left as it is.
utf8proc_int32_t ascii_like(utf8proc_int32_t code, void* /*unused*/) {
  constexpr utf8proc_int32_t kFullWidthOffset = U'！' - U'!';
  const auto point = static_cast<char32_t>(code);
  if (point < 0x80) return code;
  if (point >= U'！' && point <= U'～') return code - kFullWidthOffset;
  const utf8proc_category_t category = utf8proc_category(code);
  if (category == UTF8PROC_CATEGORY_ZS) return ' ';
  if (category == UTF8PROC_CATEGORY_PD || point == U'−') return '-';
  if (std::u32string_view(U"‘’‚‛ʼ′´").contains(point)) return '\'';
  if (std::u32string_view(U"“”„‟«»″「」").contains(point)) return '"';
  if (std::u32string_view(U"。।").contains(point)) return '.';
  return point == U'、' ? ',' : code;
}

std::string mapped(std::string_view text, int more_options) {
  const std::string valid = valid_utf8(text);
  utf8proc_uint8_t* bytes = nullptr;
  const auto options =
      static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_IGNORE | more_options);
  const auto size = utf8proc_map_custom(reinterpret_cast<const utf8proc_uint8_t*>(valid.data()), std::ssize(valid),
                                        &bytes, options, ascii_like, nullptr);
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> owned(bytes, std::free);
  if (size < 0) throw std::bad_alloc();
  return replace_all({reinterpret_cast<const char*>(bytes), static_cast<std::size_t>(size)}, "…", "...");
}

}  // namespace

std::string plain_punctuation(std::string_view text) { return mapped(text, 0); }

std::string folded(std::string_view text) {
  // Turkish İ folds to an i with a second dot.
  const std::string one_case = replace_all(mapped(text, UTF8PROC_CASEFOLD), "i\u0307", "i");
  const auto words = words_of(one_case);
  return join(Strings(words.begin(), words.end()), " ");
}

}  // namespace tokdyno
