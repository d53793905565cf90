#include "kinds/eval/grading/own_graders.hpp"

#include <re2/re2.h>

#include "base/pattern.hpp"
#include "kinds/eval/grading/answers.hpp"
#include "kinds/eval/grading/folding.hpp"
#include "kinds/eval/grading/written_numbers.hpp"

namespace tokdyno {
namespace {

// An answer such as "3.10" may be a version, which differs from 3.1, or a price.
bool may_be_a_version(std::string_view answer) {
  static const Pattern form(R"(\A\d+\.[1-9]0\z)");
  return form.find(answer).has_value();
}

bool ends_in_the_number(std::string_view text, const AnswerKey& key) {
  const Figure wanted = cell_number(key.answer, key.decimal_mark);
  const auto states_it = [&](char decimal_mark) {
    return std::ranges::any_of(stated_numbers(text, decimal_mark),
                               [&](double stated) { return same_number(stated, wanted); });
  };
  // A model may write "1,234" in the English way even where the file's own numbers have decimal commas.
  return states_it('.') || states_it(key.decimal_mark);
}

Grade grade_exact(const AnswerKey& key, std::string_view reply) {
  if (states(reply, key.answer)) return {true};
  const std::string stated = stated_answer(reply);
  if (!ends_in_the_number(stated, key)) return {false};
  // For the answer 19.90, "$19.90" is right in either reading.
  if (may_be_a_version(key.answer) && stated.contains(key.answer)) return {true};
  return {false, std::string(kEqualOnlyAsNumbers)};
}

Grade grade_contains(const AnswerKey& key, std::string_view reply) {
  return {folded(reply).contains(folded(key.answer))};
}

Grade grade_number(const AnswerKey& key, std::string_view reply) {
  static const Pattern too_long(R"(\d{16})");
  if (!cell_number(key.answer, key.decimal_mark)) refuse("the answer must be a number, such as 1234.5");
  if (too_long.find(split(key.answer, '.').front()))
    refuse("a number can have at most 15 digits. For a longer one, use the grader 'exact'");
  return {states(reply, key.answer) || ends_in_the_number(stated_answer(reply), key)};
}

// LaTeX less what changes only its looks: spacing, \left and \right, the d of \dfrac, the braces of {,}.
std::string bare_latex(std::string_view text) {
  static const Pattern formatting(
      R"(\s|\\[,;! ]|\\(?:left|right)\b|(?<=\\)[dt](?=frac)|\{(?=,\})|(?<=\{,)\}|\\(?=[$%]))");
  return formatting.replace(plain_punctuation(stated_answer(text)), "");
}

Grade grade_boxed(const AnswerKey& key, std::string_view reply) {
  const auto boxed = last_boxed(reply);
  if (!boxed) return {false};
  if (to_integer(key.answer) && boxed_integer(reply) == to_integer(key.answer)) return {true};
  const std::string given = bare_latex(*boxed);
  const std::string_view result = std::string_view(given).substr(given.rfind('=') + 1);
  return {given == bare_latex(key.answer) ||
          same_number(cell_number(result, '.'), cell_number(key.answer, key.decimal_mark))};
}

Grade grade_choice(const AnswerKey& key, std::string_view reply) {
  const auto letter = last_choice("Answer: " + key.answer);
  if (key.answer.size() != 1 || !letter) refuse("the answer must be one letter");
  return {stated_choice(reply) == letter};
}

// RE2 takes time in proportion to the reply, whatever the expression. It lacks look-arounds and back-references.
Grade grade_regex(const AnswerKey& key, std::string_view reply) {
  const RE2 linear("(?sm)" + key.answer, RE2::Quiet);
  if (linear.ok()) return {RE2::PartialMatch(valid_utf8(reply), linear)};
  std::optional<Pattern> backtracking;
  try {
    backtracking.emplace(key.answer);
    return {backtracking->find(reply).has_value()};
  } catch (const std::runtime_error& error) {
    if (!backtracking) refuse("the regular expression does not work: {}", excerpt(error.what()));
    return {false, std::string(kSearchGivenUp)};
  }
}

struct OwnGrader {
  const char* name;
  Grade (*grade)(const AnswerKey& key, std::string_view reply);
};

constexpr std::array kOwnGraders{OwnGrader{"exact", grade_exact},   OwnGrader{"contains", grade_contains},
                                 OwnGrader{"number", grade_number}, OwnGrader{"boxed", grade_boxed},
                                 OwnGrader{"choice", grade_choice}, OwnGrader{"regex", grade_regex}};

}  // namespace

std::string default_grader(std::string_view answer) {
  // "007" is more likely a code, and 16 digits are more than a number keeps.
  static const Pattern code(R"(\A(?:0\d+|-?\d{16,})\z)");
  const bool is_a_number = cell_number(answer, '.') && !code.find(answer) && !may_be_a_version(answer);
  return is_a_number ? "number" : "exact";
}

Grade grade_reply(const AnswerKey& key, std::string_view reply) {
  Strings names;
  for (const OwnGrader& grader : kOwnGraders) {
    if (lower(key.grader) == grader.name) return grader.grade(key, reply);
    names.emplace_back(grader.name);
  }
  refuse("unknown grader '{}'.{} There are: {}.", excerpt(key.grader), suggestion(key.grader, names),
         join(names, ", "));
}

}  // namespace tokdyno
