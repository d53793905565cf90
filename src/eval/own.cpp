#include <algorithm>
#include <cmath>

#include "analysis/answers.hpp"
#include "base/pattern.hpp"
#include "eval/data_set.hpp"
#include "measure/prompts.hpp"

namespace tokdyno {
namespace {

std::string folded(std::string_view text) {
  const auto words = words_of(text);
  return lower(join(Strings(words.begin(), words.end()), " "));
}

// Not so "3.10" or "007", which are more likely a version and a code.
bool is_plain_number(std::string_view text) {
  static const Pattern plain(R"(\A-?(0|[1-9]\d{0,14})(\.\d*[1-9])?\z)");
  return plain.find(text).has_value();
}

struct OwnGrader {
  const char* name;
  // Whether the reply gives the wanted answer. Refuses a wanted answer that it could never match.
  bool (*passes)(const std::string& wanted, std::string_view reply);
};

constexpr std::array kOwnGraders{
    OwnGrader{"exact",
              [](const std::string& wanted, std::string_view reply) {
                return folded(stated_answer(reply)) == folded(stated_answer(wanted));
              }},
    OwnGrader{"contains", [](const std::string& wanted,
                             std::string_view reply) { return contains(folded(reply), folded(wanted)); }},
    OwnGrader{"number",
              [](const std::string& wanted, std::string_view reply) {
                const Figure number = to_number(wanted);
                if (!number || std::abs(*number) > 9e15)
                  refuse("the answer must be a plain number of at most 15 digits, such as 1234.5");
                return stated_number(reply) == number;
              }},
    OwnGrader{"boxed",
              [](const std::string& wanted, std::string_view reply) {
                const auto boxed = last_boxed(reply);
                return to_integer(wanted)
                           ? boxed_integer(reply) == to_integer(wanted)
                           : boxed && replace_all(std::string(*boxed), " ", "") == replace_all(wanted, " ", "");
              }},
    OwnGrader{"choice",
              [](const std::string& wanted, std::string_view reply) {
                const auto letter = last_choice("Answer: " + wanted);
                if (wanted.size() != 1 || !letter) refuse("the answer must be one letter");
                return last_choice(reply) == letter;
              }},
    OwnGrader{"regex",
              [](const std::string& wanted, std::string_view reply) {
                try {
                  return Pattern(wanted).find(reply).has_value();
                } catch (const std::runtime_error& error) {
                  refuse("the regular expression does not work: {}", excerpt(error.what()));
                }
              }},
};

const OwnGrader& own_grader(std::string_view name) {
  Strings names;
  for (const OwnGrader& grader : kOwnGraders) {
    if (lower(name) == names.emplace_back(grader.name)) return grader;
  }
  refuse("unknown grader '{}'.{} There are: {}.", excerpt(name), suggestion(name, names), join(names, ", "));
}

class OwnBenchmark final : public Benchmark {
 public:
  explicit OwnBenchmark(const Path& file) {
    plan = {.grader = "tokdyno: as each task says", .departures = {"own benchmark"}};
    read_rows(file, [&](const json::value& row) {
      const std::string wanted = field_of(row, {"answer"});
      const std::string grader = optional_field(row, {"grader"}).value_or(is_plain_number(wanted) ? "number" : "exact");
      own_grader(grader).passes(wanted, "");
      const MaybeText prompt = optional_field(row, {"prompt", "question", "problem"});
      EvalTask task{.key = json::object{{"grader", grader}, {"answer", wanted}}};
      task.id = excerpt(optional_field(row, {"id"}).value_or(std::to_string(tasks.size() + 1)));
      task.group = excerpt(optional_field(row, {"group"}).value_or(""), 40);
      task.messages = prompt_from(prompt ? encode(*prompt) : row).messages;
      tasks.push_back(std::move(task));
    });
  }

  Grade grade(const EvalTask& task, const json::value& answer) override {
    try {
      return {own_grader(text_at(task.key, "grader"))
                  .passes(std::string(text_at(task.key, "answer")), text_at(answer, ""))};
    } catch (const BadInput& error) {
      throw TaskFault(Ending::harness_fault, error.what());
    }
  }
};

}  // namespace

std::unique_ptr<Benchmark> make_own_benchmark(const Path& file) { return std::make_unique<OwnBenchmark>(file); }

}  // namespace tokdyno
