#pragma once

#include "kinds/eval/benchmarks/benchmark.hpp"

namespace tokdyno {

// What a reply to one of the user's own tasks is graded against.
struct AnswerKey {
  std::string grader;
  std::string answer;
  char decimal_mark = '.';  // of the file that it came from
};

// The grader of a task that names none.
std::string default_grader(std::string_view answer);
// Refuses an unknown grader, and an answer that the grader could never match.
Grade grade_reply(const AnswerKey& key, std::string_view reply);

}  // namespace tokdyno
