#include "kinds/eval/grading/written_numbers.hpp"

#include <array>
#include <map>
#include <ranges>

#include "base/pattern.hpp"
#include "figures/stats.hpp"
#include "formats/csv.hpp"
#include "kinds/eval/grading/folding.hpp"

namespace tokdyno {
namespace {

// Patterns search at most this many bytes. That is more than any number has, and too few to make a pattern slow.
constexpr std::size_t kSearchedBytes = 120;

constexpr std::string_view kCurrency = R"((?:[A-Z]{0,2}\$|€|£|¥|₹|₩|₽|₺|USD|EUR|GBP|CHF))";
// Digits with any marks between their groups, and any decimals.
constexpr std::string_view kDigits = R"((?:\d{1,3}(?:[ '_]\d{3})+(?!\d)(?:[.,]\d+)?|\d+(?:[.,]\d+)*|(?<![\w.])\.\d+))";

// In `expression`, CURRENCY and DIGITS stand for the two patterns above.
Pattern number_pattern(const std::string& expression) {
  return Pattern(replace_all(replace_all(expression, "CURRENCY", kCurrency), "DIGITS", kDigits));
}

Figure value_of_digits(const std::string& text, char decimal_mark) {
  // This matches India's grouping of digits, as in "12,34,567".
  static const Pattern lakhs(R"(\A\d{1,2}(?:,\d\d)+,\d{3}(?:\.\d+)?\z)");
  if (lakhs.find(text)) return to_number(replace_all(text, ",", ""));
  return to_local_number((text.starts_with('.') ? "0" : "") + replace_all(text, "_", ""), decimal_mark);
}

Figure scaled(const Figure& value, bool negative, const std::string& exponent) {
  const Figure power = exponent.empty() ? 1 : to_number("1e" + replace_all(exponent, "+", ""));
  if (!value || !power) return std::nullopt;
  return (negative ? -*value : *value) * *power;
}

struct CellParts {
  bool negative = false;
  std::string digits;
  std::string exponent;
};

std::optional<CellParts> cell_parts(std::string_view cell) {
  // This matches a whole cell, such as "-$1,200", "$-5", "1,5E-05", "12 %" or "(300)".
  enum Group : std::uint8_t { kMinusOrBracket = 1, kMinusAfterCurrency, kNumber, kExponent, kClosingBracket };
  static const Pattern form =
      number_pattern(R"(\A(?:([-(])|\+)? ?CURRENCY? ?(-)?(DIGITS)(?:[eE]([-+]?\d{1,3}))? ?(?:%|CURRENCY)?(\))?\z)");
  if (cell.size() > kSearchedBytes) return std::nullopt;
  const auto found = form.find(trim(plain_punctuation(cell)));
  if (!found) return std::nullopt;
  const Strings& group = *found;
  // Accountants put a negative amount in brackets.
  if ((group[kMinusOrBracket] == "(") != (group[kClosingBracket] == ")")) return std::nullopt;
  const bool negative = !group[kMinusOrBracket].empty() || !group[kMinusAfterCurrency].empty();
  return CellParts{negative, group[kNumber], group[kExponent]};
}

// Turns LaTeX and superscripts into what a person would type: \frac{1}{2} into 1/2, and 10⁻³ into 10^-3.
std::string as_typed(std::string text) {
  static const std::vector<std::pair<Pattern, std::string>> rules{
      {Pattern(R"(\\(?:text(?:bf|rm)?|math(?:bf|rm)|mbox)\{([^{}]*)\})"), "$1"},
      {Pattern(R"(\{([,.])\})"), "$1"},
      {Pattern(R"(\\!|\*\*(?!-?\d)|(?<!\d)\*\*)"), ""},
      {Pattern(R"(\\[,;: ]|~)"), " "},
      {Pattern(R"(\\([$%]))"), "$1"},
      {Pattern(R"((-?)\\[dt]?frac\{(-?[\d.,]+)\}\{([\d.,]+)\})"), " $1$2/$3"},
      {Pattern(R"(\\times|\\cdot|×|·|⋅)"), "*"},
      {Pattern(R"(\^[{(]([-+]?\d+)[})]|\*\*([-+]?\d+))"), "^$1$2"},
      // The power of a unit, as in m^2, is not the number.
      {Pattern(R"((?<=[A-Za-z]{2}|[\s/\d][A-Za-z])\^-?\d(?!\d))"), ""}};
  static const Pattern raised("(?:⁻|⁰|¹|²|³|⁴|⁵|⁶|⁷|⁸|⁹)+");
  text = raised.replace(text, "^$&");
  constexpr std::array kRaised{"⁰", "¹", "²", "³", "⁴", "⁵", "⁶", "⁷", "⁸", "⁹"};
  for (const auto [digit, form] : std::views::enumerate(kRaised))
    text = replace_all(std::move(text), form, std::to_string(digit));
  text = replace_all(std::move(text), "⁻", "-");
  for (const auto& [pattern, format] : rules) text = pattern.replace(text, format);
  return text;
}

// Turns "42 apples (6 x 7)" into "42 apples".
std::string without_working(const std::string& answer) {
  static const Pattern form(R"(\A([^\w(]{0,6}\d[\d.,]*[^\d()\n]{0,20}) \([^()]*\)\.?\s*\z)");
  const auto found = answer.size() <= kSearchedBytes ? form.find(answer) : std::nullopt;
  return found ? (*found)[1] : answer;
}

// Whether the answer ends in a range, or in a choice of two values. "1/2 or 0.5" is one value.
bool offers_two_values(const std::string& answer, char decimal_mark) {
  static const Pattern range(R"(\d-\$?\d[\d.,]*\D*\z)");
  static const Pattern choice(R"((?<=\d),? or \D{0,3}\d[\d.,/]*\D*\z)");
  const std::string_view end = tail_of(answer, kSearchedBytes);
  if (range.find(end)) return true;
  const auto second = choice.find(end);
  if (!second) return false;
  const std::string_view first = end.substr(0, end.size() - second->front().size());
  return !same_number(last_number(first, decimal_mark), last_number(end, decimal_mark));
}

// The factor that a word after the last number names, as "million" does.
Figure named_factor(const std::string& answer) {
  static const Pattern word(R"((?i)\d ?(thousand|million|billion|trillion)\b\D*\z)");
  static const std::map<std::string, double> factors{
      {"thousand", 1e3}, {"million", 1e6}, {"billion", 1e9}, {"trillion", 1e12}};
  const auto found = word.find(tail_of(answer, kSearchedBytes));
  return found ? Figure(factors.at(lower((*found)[1]))) : std::nullopt;
}

}  // namespace

Figure cell_number(std::string_view cell, char decimal_mark) {
  const auto parts = cell_parts(cell);
  return parts ? scaled(value_of_digits(parts->digits, decimal_mark), parts->negative, parts->exponent) : std::nullopt;
}

char proven_decimal_mark(std::string_view cell) {
  return cell_number(cell, '.') ? decimal_mark_of(cell_parts(cell)->digits) : char{0};
}

Figure last_number(std::string_view text, char decimal_mark) {
  // The pattern matches a number at the end of a text, such as "-$5", "2e3", "2 x 10^3", "2^10" or "1/2".
  enum Group : std::uint8_t { kMinus = 1, kMinusAfterCurrency, kNumber, kExponent, kPowerOfTen, kPower, kDivisor };
  // A dash after a digit or a letter is no sign: "pages 10-12".
  static const Pattern number =
      number_pattern(R"((?<![\d.])(?<!\d,)((?<![\w)])-)?CURRENCY?((?<![\w)])-)?(DIGITS))"
                     R"((?:[eE]([-+]?\d{1,3})| ?[*x] ?10\^([-+]?\d{1,3})|\^([-+]?\d{1,3})| ?/ ?(DIGITS))?\z)");
  // What stands just before a number that is only a part of the result.
  static const Pattern inside(R"((?:\\sqrt\{?|√\(?|sqrt\(|\\[dt]?frac\{?|\}\{|\^[{(]?|/ ?)\z)");
  static const Pattern whole_part(R"(\d +\z)");
  const std::string typed = as_typed(plain_punctuation(text));
  const auto last_digit = typed.find_last_of("0123456789");
  if (last_digit == std::string::npos) return std::nullopt;
  const std::string_view near_end = tail_of(std::string_view(typed).substr(0, last_digit + 1), kSearchedBytes);
  const auto found = number.find(near_end);
  if (!found) return std::nullopt;
  const std::string_view before = near_end.substr(0, near_end.size() - found->front().size());
  const Strings& group = *found;
  const std::string& power = group[kPower];
  const std::string& divisor = group[kDivisor];
  // In "2 1/2" the fraction is not the whole.
  if (inside.find(before) || (!divisor.empty() && whole_part.find(before))) return std::nullopt;

  Figure value = value_of_digits(group[kNumber], decimal_mark);
  if (value && !power.empty()) value = std::pow(*value, to_number(replace_all(power, "+", "")).value_or(0));
  if (!divisor.empty()) value = divide(value, value_of_digits(divisor, decimal_mark));
  const bool negative = !group[kMinus].empty() || !group[kMinusAfterCurrency].empty();
  return scaled(value, negative, group[kExponent] + group[kPowerOfTen]);
}

std::vector<double> stated_numbers(std::string_view answer, char decimal_mark) {
  const std::string text = without_working(plain_punctuation(answer));
  const Figure number = last_number(text, decimal_mark);
  if (!number || offers_two_values(text, decimal_mark)) return {};
  if (const Figure factor = named_factor(text)) return {*number, *number * *factor};
  return {*number};
}

bool same_number(const Figure& a, const Figure& b) { return a && b && std::abs(*a - *b) <= 5e-16 * std::abs(*b); }

}  // namespace tokdyno
