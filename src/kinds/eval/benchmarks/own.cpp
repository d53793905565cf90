#include "kinds/eval/benchmarks/data_set.hpp"
#include "kinds/eval/grading/own_graders.hpp"
#include "kinds/eval/grading/written_numbers.hpp"
#include "measure/prompts.hpp"

namespace tokdyno {
namespace {

// The fields of a task that this file reads. The fields of the prompt are read by prompt_from().
constexpr std::array kTaskFields{"id", "group", "answer", "grader"};

// A JSON number is as it is meant, so only a text can be ambiguous, or prove anything of the others.
MaybeText answer_written_as_text(const json::value& row) {
  return at(row, "answer").is_number() ? std::nullopt : optional_field(row, {"answer"});
}

// The decimal mark that the file's answers prove: '.', ',', or 0 for neither or both.
char decimal_mark_in(const Path& file) {
  std::set<char> proven;
  read_rows(file, [&](const json::value& row) {
    const std::string grader = lower(optional_field(row, {"grader"}).value_or("number"));
    if (grader == "number") proven.insert(proven_decimal_mark(answer_written_as_text(row).value_or("")));
  });
  proven.erase(0);
  return proven.size() == 1 ? *proven.begin() : char{0};
}

class OwnBenchmark final : public Benchmark {
 public:
  explicit OwnBenchmark(const Path& file) : decimal_mark_(decimal_mark_in(file)), semicolons_(has_semicolons(file)) {
    plan = {.grader = "tokdyno: as each task says", .departures = {"own benchmark"}};
    std::set<std::string> unused;
    read_rows(file, [&](const json::value& row) {
      const AnswerKey key = key_of(row);
      grade_reply(key, "");
      EvalTask task{.key = json::object{{"grader", key.grader}, {"answer", key.answer}}};
      if (key.decimal_mark == ',') task.key.get_object()["decimal_mark"] = ",";
      task.id = excerpt(optional_field(row, {"id"}).value_or(std::to_string(tasks.size() + 1)));
      task.group = excerpt(optional_field(row, {"group"}).value_or(""), 40);
      task.messages = prompt_from(row, unused).messages;
      // A cell's text counts without the space around it.
      if (const MaybeText prompt = optional_field(row, {"prompt", "question", "problem"}))
        task.messages.back().content = *prompt;
      tasks.push_back(std::move(task));
    });
    std::erase_if(unused, [](const std::string& name) { return std::ranges::contains(kTaskFields, lower(name)); });
    warn_of_unused_fields(file, unused);
  }

  Grade grade(const EvalTask& task, const json::value& answer) override {
    const AnswerKey key{std::string(text_at(task.key, "grader")), std::string(text_at(task.key, "answer")),
                        text_at(task.key, "decimal_mark") == "," ? ',' : '.'};
    return grade_reply(key, text_at(answer, ""));
  }

 private:
  [[nodiscard]] AnswerKey key_of(const json::value& row) const {
    AnswerKey key{.answer = field_of(row, {"answer"})};
    const bool is_text = answer_written_as_text(row).has_value();
    const bool is_fraction = at(row, "answer").is_double();
    key.grader = optional_field(row, {"grader"}).value_or(is_fraction ? "number" : default_grader(key.answer));
    if (!is_text || (lower(key.grader) != "number" && lower(key.grader) != "boxed")) return key;

    const Figure with_point = cell_number(key.answer, '.');
    const Figure with_comma = cell_number(key.answer, ',');
    if (decimal_mark_ == ',') key.decimal_mark = ',';
    // Dollars and pounds are written in the English way, and so is a point in a file without semicolons.
    const bool is_english =
        key.answer.contains('$') || key.answer.contains("£") || (!semicolons_ && !key.answer.contains(','));
    if (with_point != with_comma && decimal_mark_ == 0 && !is_english) {
      refuse(
          "the answer {} may mean {} or {}, and no other answer shows which. Write it without a mark between "
          "thousands, or with more decimals, or give the task the grader 'exact'.",
          key.answer, with_point.value_or(0), with_comma.value_or(0));
    }
    return key;
  }

  char decimal_mark_;
  bool semicolons_;
};

}  // namespace

std::unique_ptr<Benchmark> make_own_benchmark(const Path& file) { return std::make_unique<OwnBenchmark>(file); }

}  // namespace tokdyno
