#pragma once

#include "base/values.hpp"

namespace tokdyno {

// Reading the result out of a model's final answer. Thinking must already be apart from it.

// What the last \boxed holds, with its braces matched.
std::optional<std::string_view> last_boxed(std::string_view answer);
// The last boxed text, as an integer. It may have leading zeros, be set in bold, or end an equation.
Count boxed_integer(std::string_view answer);
// The letter of the last "Answer: X", in upper case. By default X itself is none, since it quotes the prompt.
std::optional<char> last_choice(std::string_view answer, char last_letter = 'W');
// As last_choice, else a letter that is boxed, follows "the answer is", or is all of the reply.
std::optional<char> stated_choice(std::string_view answer);
// The line after the last "Answer:", else what is boxed, else all of it.
std::string stated_answer(std::string_view answer);
// Whether the stated answer is `wanted`, but for case, spacing, typography, emphasis, quotes and a full stop.
bool states(std::string_view answer, std::string_view wanted);

}  // namespace tokdyno
