#include "base/hash.hpp"
#include "kinds/eval/benchmarks/data_set.hpp"
#include "kinds/eval/grading/answers.hpp"

namespace tokdyno {
namespace {

constexpr DataSet kGpqa{"gpqa",
                        "Idavidrein/gpqa",
                        "83022cefff930aea54f654c0b282e74b9eeda5c6",
                        "gpqa_diamond.csv",
                        1'373'492,
                        "41d1213cd7a4998605a26c2798500652572007161b3a92817ba46b35befcd305"};

EvalTask gpqa_task(const json::value& row) {
  const std::string id = field_of(row, {"Record ID"});
  // The right choice is followed by its place, since two choices can have the same text.
  std::array columns{"Correct Answer", "Incorrect Answer 1", "Incorrect Answer 2", "Incorrect Answer 3"};
  const char* right = columns.front();
  std::ranges::sort(columns, {}, [&](const char* column) { return sha256(id + "/" + column); });

  EvalTask task{.id = id, .group = excerpt(optional_field(row, {"High-level domain"}).value_or(""), 40)};
  std::string text = field_of(row, {"Question"}) + "\n\n";
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const std::string letter(1, static_cast<char>('A' + i));
    text += fmt::format("{}) {}\n", letter, field_of(row, {columns[i]}));
    if (columns[i] == right) task.key = json::string(letter);
  }
  task.messages = {{"user", text + "\nOne choice is right. Work it out, then end your reply with a line of the form "
                                   "\"Answer: X\", where X is its letter."}};
  return task;
}

class Gpqa final : public Benchmark {
 public:
  explicit Gpqa(const EvalOptions& options) {
    plan.grader = "tokdyno: the last \"Answer: X\"";
    read_data_set(kGpqa, options, plan, [&](const json::value& row) { tasks.push_back(gpqa_task(row)); });
    order_by_hash(tasks);
  }

  Grade grade(const EvalTask& task, const json::value& answer) override {
    const std::optional<char> given = last_choice(text_at(answer, ""), 'D');
    return {given == text_at(task.key, "").front(), given ? "" : "no answer line"};
  }
};

std::unique_ptr<Benchmark> make_gpqa(const EvalOptions& options) { return std::make_unique<Gpqa>(options); }

}  // namespace

extern const BenchmarkKind kGpqaBenchmark{"gpqa", make_gpqa};

}  // namespace tokdyno
