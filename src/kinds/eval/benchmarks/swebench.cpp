#include "kinds/eval/benchmarks/data_set.hpp"
#include "kinds/eval/benchmarks/harness.hpp"
#include "kinds/eval/sandbox/containers.hpp"

namespace tokdyno {
namespace {

constexpr DataSet kVerified{"swebench",
                            "SWE-bench/SWE-bench_Verified",
                            "78f471bf655a3137b2e8a75af1501690ec009ec3",
                            "data/test-00000-of-00001.parquet",
                            6'304'616,
                            "030cfd7f2a704c4c0226e7f104c725a3b41230b1d3517f9c915ad7ea5be3fa25"};
constexpr std::int64_t kIssueImageBytes = 2560 * kMiB;

// The gold patches of these tasks are reported to fail, always or at times, or to need a web service.
bool is_known_broken(const EvalTask& task) {
  constexpr std::string_view kBroken =
      " astropy__astropy-7606 astropy__astropy-8707 astropy__astropy-8872 django__django-10097 "
      "matplotlib__matplotlib-20488 pylint-dev__pylint-6528 pylint-dev__pylint-7277 sympy__sympy-13091 ";
  return task.id.starts_with("psf__requests") || contains(kBroken, " " + task.id + " ");
}

class SweBench final : public Benchmark {
 public:
  explicit SweBench(const EvalOptions& options) {
    plan = {.task_time_s = kDeepTaskSeconds,
            .grader = "swebench 5.0.2, after mini-swe-agent 2.4.6",
            .single_request = false};
    calls_tools = true;
    exclusive = true;
    require_docker("swebench", false);
    read_data_set(kVerified, options, plan, [&](const json::value& row) {
      for (const char* needed : {"problem_statement", "patch", "image", "eval_script", "log_parser", "eval_type"})
        field_of(row, {needed});
      tasks.push_back({.id = field_of(row, {"instance_id"}), .key = row, .alone = true});
    });
    if (tasks.size() > kDeepTasks) std::erase_if(tasks, is_known_broken);
    order_by_hash(tasks);
    tasks.resize(std::min(tasks.size(), kDeepTasks));
    if (options.grading_only) python_.emplace("swebench");
  }

  void preflight() override {
    Strings images;
    for (const EvalTask& task : tasks) images.emplace_back(text_at(task.key, "image"));
    require_images("swebench", images, kIssueImageBytes);
    python_.emplace("swebench");
  }

  MaybeText unfit(const EvalTask& task) override {
    return fails_twice([&] { return grade(task, json::object{{"patch", at(task.key, "patch")}}).passed; },
                       "its gold patch");
  }

  Solution solve(const EvalTask& task, Meter& meter) override {
    return run_harness(*python_, kScript, {{"do", "solve"}, {"row", task.key}, {"mode", encode(plan.mode)}}, &meter,
                       plan.task_time_s);
  }

  Grade grade(const EvalTask& task, const json::value& answer) override {
    if (!text_at(answer, "note").empty()) return grade_from(answer);
    const std::string_view exit = text_at(answer, "exit");
    if (trim(text_at(answer, "patch")).empty()) {
      if (exit == "RepeatedFormatError") return {false, "no usable command"};
      if (exit == "LimitsExceeded") return {false, "too many steps"};
      return {false, "no patch"};
    }
    return grade_from(
        run_harness(*python_, kScript, {{"do", "grade"}, {"row", task.key}, {"patch", at(answer, "patch")}}).answer);
  }

 private:
  static constexpr const char* kScript = "run_swebench.py";
  std::optional<Python> python_;
};

std::unique_ptr<Benchmark> make_swebench(const EvalOptions& options) { return std::make_unique<SweBench>(options); }

}  // namespace

extern const BenchmarkKind kSweBenchmark{"swebench", make_swebench};

}  // namespace tokdyno
