#include "analysis/answers.hpp"

#include "base/pattern.hpp"
#include "base/text.hpp"

namespace tokdyno {
namespace {

// Longer than any result, and so short that no pattern is slow on it.
constexpr std::size_t kLongestResult = 2000;

// Calls `read` with what follows each "Answer:", the last first, until it gives something.
template <class Read>
auto after_last_label(std::string_view answer, Read read) -> decltype(read(answer)) {
  static const Pattern label(R"(\A[ \t*_}]*(?::|：)(?s)(.*))");
  const std::string folded = lower(answer);
  for (auto found = folded.rfind("answer"); found != std::string::npos;
       found = found > 0 ? folded.rfind("answer", found - 1) : std::string::npos) {
    const auto rest = label.find(answer.substr(found + 6, kLongestResult));
    if (auto result = rest ? read((*rest)[1]) : std::nullopt) return result;
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string_view> last_boxed(std::string_view answer) {
  auto command = answer.rfind("\\boxed");
  // An empty box quotes the prompt.
  while (command != std::string_view::npos && answer.substr(command + 6).starts_with("{}"))
    command = answer.substr(0, command).rfind("\\boxed");
  if (command == std::string_view::npos) return std::nullopt;
  const std::string_view rest = trim(answer.substr(command + 6, kLongestResult));
  int depth = 0;
  for (std::size_t i = 0; i < rest.size() && rest[0] == '{'; ++i) {
    depth += rest[i] == '{' ? 1 : rest[i] == '}' ? -1 : 0;
    if (depth == 0) return rest.substr(1, i - 1);
    if (rest[i] == '\\') ++i;
  }
  return std::nullopt;
}

Count boxed_integer(std::string_view answer) {
  static const Pattern dressing(
      R"(\\(?:text(?:bf|rm)?|math(?:bf|rm)|boldsymbol|displaystyle)\b|\\[,;! ]|\^\{?\\circ\}?|[\s$*~])");
  static const Pattern integer(R"(\A[{(]*(-?\d{1,15})[})]*\.?\}*\z)");
  const auto boxed = last_boxed(answer);
  if (!boxed) return std::nullopt;
  const std::string bare = dressing.replace(std::string(*boxed), "");
  const auto digits = integer.find(std::string_view(bare).substr(bare.rfind('=') + 1));
  return digits ? to_integer((*digits)[1]) : std::nullopt;
}

std::optional<char> last_choice(std::string_view answer, char last_letter) {
  // "A", "a" and "I" are words too, and "B or C" is no choice.
  static const Pattern letter(
      R"(\A(?:[\s*_$(\[{<`]|\\(?:boxed|text(?:bf)?|math(?:bf|rm)|[(\[]))*+)"
      R"((?![AI] (?!(?:is|because|since)\b)[a-z])(?:([A-Z])(?![\w']|\)?(?: or | and |/|, )\(?[A-Z]\b)|([a-z])[ *_$)\]}.]*$))");
  return after_last_label(answer, [&](std::string_view rest) -> std::optional<char> {
    const auto found = letter.find(rest);
    if (!found) return std::nullopt;
    const char choice = (*found)[1].empty() ? static_cast<char>((*found)[2][0] - 'a' + 'A') : (*found)[1][0];
    return choice <= last_letter ? std::optional(choice) : std::nullopt;
  });
}

std::string stated_answer(std::string_view answer) {
  static const Pattern opening(R"(\A(?:[\s*_`]|\$\$|\\\[)++([^\n]+))");
  static const Pattern text(R"(\\(?:text(?:bf|rm)?|math(?:bf|rm))\{([^{}]*)\})");
  const MaybeText line = after_last_label(answer, [](std::string_view rest) {
    const auto found = opening.find(" " + std::string(rest));
    return found ? MaybeText((*found)[1]) : std::nullopt;
  });
  const std::string_view stated = line ? *line : trim(answer);
  const std::string_view result = last_boxed(stated).value_or(stated);
  std::string plain = text.replace(std::string(tail_of(result, kLongestResult)), "$1");
  constexpr std::string_view kEmphasis = " \t\r\n\v\f*_`";
  plain.erase(plain.find_last_not_of(kEmphasis) + 1);
  if (plain.ends_with('.')) plain.pop_back();
  plain.erase(plain.find_last_not_of(kEmphasis) + 1);
  return plain.erase(0, plain.find_first_not_of(kEmphasis));
}

Figure stated_number(std::string_view answer) {
  static const Pattern number(
      R"((?<![\d.])(?:(?<!\w)-)?(?:(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|(?<!\w)\.\d+)(?:[eE][-+]?\d+)?(?=\D*\z))");
  // There, the last digits are a part of something else: a fraction, a power, a root or a decimal comma.
  static const Pattern part(R"((?:\}\{|\d\s*/\s*|\^\{?-?|\\sqrt\{?|\\frac|\d,(?!\d{3}(?!\d)))\d[\d.]*\D*\z)");
  const std::string stated = replace_all(replace_all(stated_answer(answer), "−", "-"), "{,}", ",");
  const auto found = part.find(stated) ? std::nullopt : number.find(stated);
  return found ? to_number(replace_all(found->front(), ",", "")) : std::nullopt;
}

}  // namespace tokdyno
