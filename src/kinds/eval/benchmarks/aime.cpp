#include "kinds/eval/benchmarks/data_set.hpp"
#include "kinds/eval/grading/answers.hpp"

namespace tokdyno {
namespace {

constexpr DataSet kAime{"aime",
                        "MathArena/aime_2025",
                        "c94da77eb22bbd6439e62a323bec18493a421302",
                        "data/train-00000-of-00001.parquet",
                        14'313,
                        "9f9066ff48ad2e31f9bf1b1ac6d5e80693195f987985f2859f89dd25ffa51c2d"};

class Aime final : public Benchmark {
 public:
  explicit Aime(const EvalOptions& options) {
    plan = {.attempts = 4, .grader = "tokdyno: the last boxed integer"};
    read_data_set(kAime, options, plan, [&](const json::value& row) {
      const Figure answer = to_number(field_of(row, {"answer"}));
      if (!answer || *answer != std::floor(*answer) || std::abs(*answer) > 1e14)
        refuse("the answer must be a whole number");
      tasks.push_back(
          {.id = optional_field(row, {"problem_idx", "id"}).value_or(std::to_string(tasks.size() + 1)),
           .messages = {{"user",
                         field_of(row, {"problem", "question"}) +
                             "\n\nThe result is an integer from 0 to 999. End your reply with it, inside \\boxed{}."}},
           .key = std::llround(*answer)});
    });
  }

  Grade grade(const EvalTask& task, const json::value& answer) override {
    const Count given = boxed_integer(text_at(answer, ""));
    return {given == integer_at(task.key, ""), given ? "" : "no boxed integer"};
  }
};

std::unique_ptr<Benchmark> make_aime(const EvalOptions& options) { return std::make_unique<Aime>(options); }

}  // namespace

extern const BenchmarkKind kAimeBenchmark{"aime", make_aime};

}  // namespace tokdyno
