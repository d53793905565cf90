#include "kinds/eval/benchmarks/benchmark.hpp"

#include <set>

#include "base/hash.hpp"
#include "base/pattern.hpp"
#include "os/console.hpp"

namespace tokdyno {
namespace {

bool is_own_file(const std::string& typed) {
  static const Pattern file_name(R"((?i)/|\.json|\.[ct]sv\z)");
  return file_name.find(typed).has_value();
}

std::unique_ptr<Benchmark> make_benchmark(const std::string& name, const std::string& typed,
                                          const EvalOptions& options) {
  for (const BenchmarkKind* kind : benchmark_kinds()) {
    if (kind->name == name) return kind->make(options);
  }
  if (is_own_file(typed)) return make_own_benchmark(typed);
  const std::string hint = suggestion(lower(name), benchmark_names());
  if (!hint.empty()) say(fmt::format("'{}' is taken as a benchmark of your own.{}", name, hint));
  return make_own_benchmark(options.data.at(name));
}

void apply_options(Benchmark& benchmark, const EvalOptions& options) {
  BenchmarkPlan& plan = benchmark.plan;
  if (options.limit && *options.limit < std::ssize(benchmark.tasks)) {
    plan.departures.push_back(fmt::format("{} of {} tasks", *options.limit, benchmark.tasks.size()));
    benchmark.tasks.resize(static_cast<std::size_t>(*options.limit));
  }
  if (options.attempts && *options.attempts != plan.attempts) {
    plan.attempts = *options.attempts;
    plan.departures.push_back(counted(plan.attempts, "attempt"));
  }
  if (options.task_time_s && *options.task_time_s != plan.task_time_s) {
    plan.task_time_s = *options.task_time_s;
    plan.departures.push_back(fmt::format("{:g} s a task", plan.task_time_s));
  }
}

}  // namespace

Solution Benchmark::solve(const EvalTask& task, Meter& meter) {
  return {json::string(meter.ask(task.messages).value_or(Answer()).text)};
}

Strings benchmark_names() {
  Strings names;
  for (const BenchmarkKind* kind : benchmark_kinds()) names.emplace_back(kind->name);
  return names;
}

Strings benchmarks_of(std::string_view tier) {
  Strings names;
  for (const ScoredBenchmark& benchmark : kScoredBenchmarks) {
    if (tier == "all" || benchmark.quick == (tier == "quick")) names.emplace_back(benchmark.name);
  }
  return names;
}

std::string benchmark_name(const std::string& typed, const EvalOptions& options) {
  const Strings standard = benchmark_names();
  if (is_own_file(typed)) {
    const std::string name = Pattern(R"([^\w.+-]+)").replace(Path(typed).stem(), "-");
    // The score of a user's own file must never pass for that of a standard benchmark.
    return std::ranges::count(standard, lower(name)) > 0 ? "own-" + name : name;
  }
  for (const std::string& name : standard) {
    // Case, hyphens, underscores and spaces do not matter: "SWE-bench" is "swebench".
    if (Pattern("[-_]").replace(name, "") == Pattern("[-_ ]").replace(lower(typed), "")) return name;
  }
  if (options.data.contains(typed) && Pattern(R"(\A[\w.+-]+\z)").find(typed)) return typed;
  refuse(
      "unknown benchmark '{}'.{} There are: {}. For tasks of your own, give their .jsonl or .csv file to --benchmark.",
      excerpt(typed), suggestion(lower(typed), standard), join(standard, ", "));
}

std::unique_ptr<Benchmark> prepare_benchmark(const std::string& typed, const EvalOptions& options) {
  const std::string name = benchmark_name(typed, options);
  std::unique_ptr<Benchmark> benchmark = make_benchmark(name, typed, options);
  benchmark->plan.name = name;
  std::set<std::string_view> ids;
  for (const EvalTask& task : benchmark->tasks) {
    const bool is_new = ids.insert(task.id).second;
    if (!is_new) refuse("the data of {} has the task '{}' twice", name, excerpt(task.id));
  }
  apply_options(*benchmark, options);

  std::string hashes;
  for (const EvalTask& task : benchmark->tasks)
    hashes += sha256(dump(json::array{task.id, encode(task.messages), task.key}));
  benchmark->plan.subset_sha256 = sha256(hashes);
  benchmark->plan.subset_tasks = std::ssize(benchmark->tasks);
  if (is_deep(name) && !options.grading_only) {
    const BenchmarkPlan& plan = benchmark->plan;
    const double seconds = static_cast<double>(plan.subset_tasks * plan.attempts) * plan.task_time_s;
    say(fmt::format(
        "{} has {}: up to {} of the model's time, and besides that its commands and the tests, twice a task.", name,
        counted(plan.subset_tasks, "task"), format_duration(seconds)));
  }
  if (!options.grading_only) benchmark->preflight();
  return benchmark;
}

void order_by_hash(std::vector<EvalTask>& tasks) {
  std::multimap<std::string, EvalTask> ordered;
  for (EvalTask& task : tasks) {
    std::string hash = sha256(task.id);
    ordered.emplace(std::move(hash), std::move(task));
  }
  tasks.clear();
  for (auto& [hash, task] : ordered) tasks.push_back(std::move(task));
}

}  // namespace tokdyno
