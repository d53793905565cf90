#include "kinds/eval/grading/answers.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/pattern.hpp"
#include "base/text.hpp"
#include "kinds/eval/grading/folding.hpp"

namespace tokdyno {
namespace {

// Longer than any result, and so short that no pattern is slow on it.
constexpr std::size_t kLongestResult = 2000;

// Calls `read` with what follows each "Answer:", the last first, until it gives something.
template <class Read>
auto after_last_label(std::string_view answer, Read read) -> decltype(read(answer)) {
  static const Pattern label(R"(\A[ \t*_}]*(?::|：))");
  const std::string small = lower(answer);
  for (auto found = small.rfind("answer"); found != std::string::npos;
       found = found > 0 ? small.rfind("answer", found - 1) : std::string::npos) {
    const auto colon = label.find(answer.substr(found + 6, 64));
    if (auto result = colon ? read(answer.substr(found + 6 + colon->front().size())) : std::nullopt) return result;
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
    const auto found = letter.find(rest.substr(0, kLongestResult));
    if (!found) return std::nullopt;
    const char choice = (*found)[1].empty() ? static_cast<char>((*found)[2][0] - 'a' + 'A') : (*found)[1][0];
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
