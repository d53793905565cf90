#include "kinds/eval/benchmarks/harness.hpp"
#include "kinds/eval/sandbox/containers.hpp"
#include "os/console.hpp"
#include "os/files.hpp"
#include "os/worker.hpp"

namespace tokdyno {
namespace {

constexpr const char* kHarborScript = "run_terminal_bench.py";
constexpr std::int64_t kTaskImageBytes = kGiB;

// No model is involved yet, and a download needs the user's proxies and certificates.
json::value list_harbor_tasks(const Python& python, const json::object& job) {
  Command command = python.command(kHarborScript);
  command.variables->merge(environment());
  (*command.variables)["HARBOR_TELEMETRY"] = "off";
  command.variables->erase("PYTHONPATH");
  command.folder = evals_folder();
  Worker worker(command);
  worker.send(dump(job));
  try {
    if (const auto line = worker.receive(1800 * kSecond))
      return at(parse_json(*line, "Harbor's list of tasks"), "result");
  } catch (const WorkerLost&) {
    refuse(
        "cannot get the tasks of terminal-bench: {}\nA folder of tasks in Harbor's layout can be given with --data "
        "terminal-bench=DIR.",
        last_lines(worker.last_output(), 1));
  }
  refuse("the download of terminal-bench's tasks did not end in half an hour");
}

class TerminalBench final : public Benchmark {
 public:
  explicit TerminalBench(const EvalOptions& options) : python_("terminal-bench") {
    plan = {.task_time_s = kDeepTaskSeconds,
            .grader = "Harbor 0.26.0, after Terminus-2",
            .agent_network = options.agent_network,
            .single_request = false};
    exclusive = true;
    if (options.agent_network) plan.departures.emplace_back("the agent had the network");
    json::object job{{"do", "tasks"}, {"cache", (evals_folder() / "terminal-bench").string()}};
    if (const auto own = options.data.find("terminal-bench"); own != options.data.end()) {
      job["own"] = fs::absolute(own->second).string();
      plan.departures.emplace_back("not the pinned data");
    } else if (!is_folder(evals_folder() / "terminal-bench")) {
      say("Downloading the 89 tasks of Terminal-Bench 2.1.");
    }
    const json::value listed = list_harbor_tasks(python_, job);
    for (const json::value& task : list_at(listed, "")) {
      tasks.push_back({.id = excerpt(text_at(task, "id")), .key = at(task, "sha256"), .alone = true});
      about_[tasks.back().id] = task;
    }
    if (tasks.empty()) refuse("{} holds no task: no task.toml is in it, or in a folder of it", text_at(job, "own"));
    order_by_hash(tasks);
    tasks.resize(std::min(tasks.size(), kDeepTasks));
  }

  void preflight() override {
    Strings images;
    for (const EvalTask& task : tasks) images.emplace_back(text_at(about_[task.id], "image"));
    std::erase(images, "");  // those are built from a Dockerfile
    require_images("terminal-bench", images, kTaskImageBytes);
  }

  MaybeText unfit(const EvalTask& task) override {
    return fails_twice(
        [&] { return grade_from(run_harness(python_, kHarborScript, job_for("reference", task)).answer).passed; },
        "its reference solution");
  }

  Solution solve(const EvalTask& task, Meter& meter) override {
    json::object job = job_for("solve", task);
    job["context"] = encode(meter.context());
    return run_harness(python_, kHarborScript, std::move(job), &meter, plan.task_time_s);
  }

  // The verifier ran in the agent's own container, so its verdict is the answer.
  Grade grade(const EvalTask& /*task*/, const json::value& answer) override { return grade_from(answer); }

 private:
  json::object job_for(std::string_view work, const EvalTask& task) {
    return {{"do", work}, {"folder", at(about_[task.id], "folder")}, {"network", encode(plan.agent_network)}};
  }

  Python python_;
  std::map<std::string, json::value> about_;
};

std::unique_ptr<Benchmark> make_terminal_bench(const EvalOptions& options) {
  if (!options.grading_only) require_docker("terminal-bench", true);
  return std::make_unique<TerminalBench>(options);
}

}  // namespace

extern const BenchmarkKind kTerminalBenchmark{"terminal-bench", make_terminal_bench};

}  // namespace tokdyno
