#pragma once

#include "kinds/eval/meter.hpp"
#include "os/descriptor.hpp"

namespace tokdyno {

struct EvalOptions {
  Strings benchmarks;                       // names, or files of the user's own tasks
  std::map<std::string, std::string> data;  // benchmark -> a local copy of its data; also kLcbCode
  Count limit;
  std::optional<int> attempts;
  Figure task_time_s;
  bool agent_network = false;
  bool grading_only = false;
};

// The key in EvalOptions::data of a folder with LiveCodeBench's code.
inline constexpr const char* kLcbCode = "livecodebench-code";

// The departure that is noted where a benchmark's grading code is not the pinned version.
inline constexpr std::string_view kOtherGrader = "not the pinned grader";

struct EvalTask {
  std::string id;
  std::string group;
  Messages messages;   // where we make the request ourselves
  json::value key;     // what it is graded against; hashed with the subset
  bool alone = false;  // it makes several requests, and another task could evict its cache
};

struct Solution {
  json::value answer;
  Figure seconds;  // where they are not simply the time that solve() took
};

struct Grade {
  bool passed = false;
  std::string note;        // It is published, so it never quotes the model.
  bool timed_out = false;  // which may be because the engine had the CPU
};

// A frozen list of tasks, and how to solve and grade one. Each function may throw TaskFault. A task that is not
// `alone` may be solved while others are solved and graded.
class Benchmark {
 public:
  virtual ~Benchmark() = default;

  BenchmarkPlan plan;
  std::vector<EvalTask> tasks;
  bool exclusive = false;    // its time is measured, so not even grading runs beside it
  bool calls_tools = false;  // then plan.mode is set before the first task

  // Says what the tasks need, once they are chosen. Refuses if this machine cannot give it.
  virtual void preflight() {}
  // Why the task cannot be passed on this machine, if so.
  virtual MaybeText unfit(const EvalTask& /*task*/) { return std::nullopt; }
  // By default one request, whose final text is the answer.
  virtual Solution solve(const EvalTask& task, Meter& meter);
  virtual Grade grade(const EvalTask& task, const json::value& answer) = 0;
};

// A benchmark that tokdyno knows by name. Each defines one of these in its own file, and registry.cpp lists them.
struct BenchmarkKind {
  std::string_view name;
  std::unique_ptr<Benchmark> (*make)(const EvalOptions& options);
};
std::span<const BenchmarkKind* const> benchmark_kinds();
Strings benchmark_names();

std::unique_ptr<Benchmark> make_own_benchmark(const Path& file);

// Names the benchmarks that make up the coding-work score. The tier is "quick", "deep" or "all".
Strings benchmarks_of(std::string_view tier);
// A standard benchmark's name in its usual spelling, or the name of the user's own. Refuses any other.
std::string benchmark_name(const std::string& typed, const EvalOptions& options);
// Sets a benchmark up, downloading what it needs, and applies the options.
std::unique_ptr<Benchmark> prepare_benchmark(const std::string& typed, const EvalOptions& options);

// Puts tasks in an order that depends on nothing but their ids. A subset is the start of it.
void order_by_hash(std::vector<EvalTask>& tasks);

}  // namespace tokdyno
