#include "kinds/eval/benchmarks/benchmark.hpp"
#include "kinds/eval/sandbox/adapter.hpp"
#include "kinds/eval/sandbox/python.hpp"
#include "kinds/eval/sandbox/sandbox.hpp"

namespace tokdyno {
namespace {

constexpr std::size_t kCasesOfEachCategory = 80;
constexpr Nanos kBfclJobLimit = 60 * kSecond;

class Bfcl final : public Benchmark {
 public:
  explicit Bfcl(const Python& python) : adapter_(python.command("run_bfcl.py"), python.folders(), true) {
    plan = {.grader = "bfcl-eval 2026.3.23", .single_request = false};
    calls_tools = true;
    const json::value cases = adapter_.require({{"do", "cases"}}, "load BFCL");
    std::map<std::string, std::vector<EvalTask>> categories;
    for (const json::value& item : list_at(cases, "")) {
      const std::string category(text_at(item, "category"));
      categories[category].push_back({.id = std::string(text_at(item, "id")),
                                      .group = category,
                                      .key = at(item, "sha256"),
                                      .alone = category.starts_with("multi_turn")});
    }
    for (auto& [name, members] : categories) order_by_hash(members);
    // The categories take turns, so that a small --limit still meets every category.
    for (std::size_t place = 0; place < kCasesOfEachCategory; ++place) {
      for (const auto& [name, members] : categories) tasks.push_back(members.at(place));
    }
  }

  Solution solve(const EvalTask& task, Meter& meter) override {
    return {adapter_.call({{"do", "solve"}, {"id", task.id}, {"mode", encode(plan.mode)}}, kBfclJobLimit, &meter)
                .value_or(nullptr)};
  }

  Grade grade(const EvalTask& task, const json::value& answer) override {
    std::optional<json::value> verdict;
    if (!answer.is_null()) {
      const json::object job{{"do", "grade"}, {"id", task.id}, {"mode", encode(plan.mode)}, {"answer", answer}};
      verdict = adapter_.call(job, kBfclJobLimit);
    }
    if (!verdict) return {false, "ended the sandbox, or passed its limits"};
    return {flag_at(*verdict, "passed") == true};
  }

 private:
  SandboxedAdapter adapter_;
};

std::unique_ptr<Benchmark> make_bfcl(const EvalOptions& options) {
  if (options.data.contains("bfcl")) refuse("BFCL's cases come inside bfcl-eval, so it takes no --data");
  require_sandbox("bfcl");
  return std::make_unique<Bfcl>(Python("bfcl"));
}

}  // namespace

extern const BenchmarkKind kBfclBenchmark{"bfcl", make_bfcl};

}  // namespace tokdyno
