#include "kinds/eval/grading/answers.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/pattern.hpp"
#include "base/text.hpp"
#include "kinds/eval/grading/folding.hpp"

namespace tokdyno {
namespace {

// Patterns search at most this many bytes. That is more than any result has, and too few to make a pattern slow.
constexpr std::size_t kLongestResult = 2000;

// Calls `read` with what follows each "Answer:", the last first, until it gives something.
template <class Read>
auto after_last_label(std::string_view answer, Read read) -> decltype(read(answer)) {
  static const Pattern label(R"(\A[ \t*_}]*(?::|：))");
  const std::string lower_case = lower(answer);
  constexpr std::string_view kWord = "answer";
  constexpr std::size_t kLongestGapToColon = 64;
  auto found = lower_case.rfind(kWord);
  while (found != std::string::npos) {
    const std::string_view rest = answer.substr(found + kWord.size());
    if (const auto colon = label.find(rest.substr(0, kLongestGapToColon))) {
      if (auto result = read(rest.substr(colon->front().size()))) return result;
    }
    if (found == 0) break;
    found = lower_case.rfind(kWord, found - 1);
  }
  return std::nullopt;
}

// All that follows the last "Answer:", less the emphasis that belongs to the label.
std::optional<std::string_view> labelled_text(std::string_view answer) {
  // In "**Answer:** Paris" the label's emphasis ends after the colon. Display maths may open on a line of its own.
  static const Pattern opening(R"(\A(?:[*_]+(?=\s))?(?:\s|(?:\$\$|\\\[|```\w*)(?=\s))*+)");
  return after_last_label(answer, [](std::string_view rest) -> std::optional<std::string_view> {
    rest.remove_prefix(opening.find(rest.substr(0, kLongestResult))->front().size());
    return rest.empty() ? std::nullopt : std::optional(rest);
  });
}

// What is boxed, if anything is, with LaTeX's text commands taken off.
std::string unboxed(std::string_view text) {
  static const Pattern command(R"(\\(?:text(?:bf|rm|tt)?|math(?:bf|rm))\{([^{}]*)\})");
  const std::string content(trim(last_boxed(text).value_or(text)));
  return replace_all(command.replace(content, "$1"), "\\_", "_");
}

// Takes one layer off the ends: a full stop, or a pair of marks. False if there is none. Double underscores stay,
// since they are more often a part of a name, such as __init__, than emphasis.
bool unwrap(std::string_view& text) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 8> kPairs{
      {{"", "."}, {"*", "*"}, {"`", "`"}, {"\"", "\""}, {"'", "'"}, {"$", "$"}, {"\\(", "\\)"}, {"_", "_"}}};
  for (const auto& [open, close] : kPairs) {
    const bool wraps = text.size() > open.size() + close.size() && text.starts_with(open) && text.ends_with(close);
    if (!wraps || (open == "_" && text.starts_with("__"))) continue;
    text = trim(text.substr(open.size(), text.size() - open.size() - close.size()));
    return true;
  }
  return false;
}

bool is_or_wraps(std::string_view given, std::string_view wanted) {
  while (given != wanted) {
    if (!unwrap(given)) return false;
  }
  return true;
}

}  // namespace

std::optional<std::string_view> last_boxed(std::string_view answer) {
  constexpr std::string_view kBoxed = "\\boxed";
  auto command = answer.rfind(kBoxed);
  // An empty box only quotes the prompt.
  while (command != std::string_view::npos && answer.substr(command + kBoxed.size()).starts_with("{}"))
    command = answer.substr(0, command).rfind(kBoxed);
  if (command == std::string_view::npos) return std::nullopt;
  const std::string_view rest = trim(answer.substr(command + kBoxed.size(), kLongestResult));
  if (!rest.starts_with('{')) return std::nullopt;
  int depth = 0;
  for (std::size_t i = 0; i < rest.size(); ++i) {
    if (rest[i] == '{') ++depth;
    if (rest[i] == '}') --depth;
    if (depth == 0) return rest.substr(1, i - 1);
    if (rest[i] == '\\') ++i;  // An escaped brace does not count.
  }
  return std::nullopt;
}

Count boxed_integer(std::string_view answer) {
  // This matches LaTeX that changes only a number's looks, such as \textbf, \, and ^\circ.
  static const Pattern formatting(
      R"(\\(?:text(?:bf|rm)?|math(?:bf|rm)|boldsymbol|displaystyle)\b|\\[,;! ]|\^\{?\\circ\}?|[\s$*~])");
  // This matches an integer with any brackets around it, such as "{042}" or "(-7).".
  static const Pattern integer(R"(\A[{(]*(-?\d{1,15})[})]*\.?\}*\z)");
  const auto boxed = last_boxed(answer);
  if (!boxed) return std::nullopt;
  const std::string bare = formatting.replace(std::string(*boxed), "");
  const auto digits = integer.find(std::string_view(bare).substr(bare.rfind('=') + 1));
  return digits ? to_integer((*digits)[1]) : std::nullopt;
}

std::optional<char> last_choice(std::string_view answer, char last_letter) {
  // The pattern's first line skips any markup, such as "**(" or "\boxed{". Its second takes a capital letter (group 1),
  // or a small one that ends the line (group 2). It skips the words "A", "a" and "I", and hedges such as "B or C".
  static const Pattern letter(
      R"(\A(?:[\s*_$(\[{<`]|\\(?:boxed|text(?:bf)?|math(?:bf|rm)|[(\[]))*+)"
      R"((?![AI] (?!(?:is|because|since)\b)[a-z])(?:([A-Z])(?![\w']|\)?(?: or | and |/|, )\(?[A-Z]\b)|([a-z])[ *_$)\]}.]*$))");
  return after_last_label(answer, [&](std::string_view rest) -> std::optional<char> {
    const auto found = letter.find(rest.substr(0, kLongestResult));
    if (!found) return std::nullopt;
    const std::string& capital = (*found)[1];
    const std::string& small_letter = (*found)[2];
    const char choice = capital.empty() ? static_cast<char>(small_letter[0] - 'a' + 'A') : capital[0];
    return choice <= last_letter ? std::optional(choice) : std::nullopt;
  });
}

std::optional<char> stated_choice(std::string_view answer) {
  static const Pattern in_words(R"((?is)\A.*\b(?:answer|option|choice) is:?(.*))");
  static const Pattern alone(R"(\A[\s*_$(\[]*[A-Za-z][\s*_$)\].]*\z)");
  const auto letter_in = [](std::string_view text) { return last_choice(fmt::format("Answer: {}", text)); };
  if (const auto labelled = last_choice(answer)) return labelled;
  if (const auto boxed = last_boxed(answer)) return letter_in(*boxed);
  if (const auto said = in_words.find(tail_of(answer, kLongestResult))) return letter_in((*said)[1]);
  return answer.size() < kLongestResult && alone.find(answer) ? letter_in(answer) : std::nullopt;
}

std::string stated_answer(std::string_view answer) {
  auto labelled = labelled_text(answer);
  if (!labelled) return unboxed(answer);
  const std::string_view before = answer.substr(0, static_cast<std::size_t>(labelled->data() - answer.data()));
  std::string line(trim(take_line(*labelled)));
  // In "**Answer: Paris**" the label's emphasis ends after the answer. In "**Answer:**Paris" it ends before it.
  const bool bold_is_open = std::ranges::count(before.substr(before.rfind('\n') + 1), '*') % 4 >= 2;
  const auto closing = line.rfind("**");
  if (bold_is_open && closing != std::string::npos) line.erase(closing, 2);
  return unboxed(line);
}

bool states(std::string_view answer, std::string_view wanted) {
  std::string key = folded(unboxed(labelled_text(wanted).value_or(wanted)));
  if (key.size() > 1 && key.ends_with('.')) key.pop_back();
  // An answer of several lines is all that follows the label.
  return is_or_wraps(folded(stated_answer(answer)), key) ||
         is_or_wraps(folded(labelled_text(answer).value_or(answer)), key);
}

}  // namespace tokdyno
