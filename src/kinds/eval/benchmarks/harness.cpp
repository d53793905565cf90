#include "kinds/eval/benchmarks/harness.hpp"

#include "kinds/eval/proxy.hpp"
#include "kinds/eval/sandbox/adapter.hpp"
#include "kinds/eval/sandbox/containers.hpp"

namespace tokdyno {
namespace {

// The longest that set-up, a reference solution or grading may take. The harness has limits of its own for each, but
// would never reach them if Docker hung.
constexpr Nanos kHarnessLimit = kSecond * 4 * 3600;
constexpr int kRefusalsInARow = 12;

class Harness {
 public:
  Harness(const Command& command, Meter* meter, double task_time_s)
      : worker_(command), meter_(meter), command_limit_(from_seconds(3 * task_time_s)) {}

  Solution run(json::object job) {
    if (meter_ != nullptr) {
      const auto meter_for = [&](const std::string& /*task*/) -> Meter& { return next_request(); };
      const auto end_the_job = [](const TaskFault& fault) { throw fault; };
      job["url"] = serve_meters(loop_, 0, meter_for, end_the_job) + "/task/v1";
    }
    loop_.at(now() + 1000 * kHarnessLimit, [] {});  // keeps the loop running
    loop_.on_tick([&] { watch(); });
    worker_.send(dump(job));
    try {
      loop_.run();
    } catch (const WorkerLost& loss) {
      // A harness may well die of a refusal, which the ledger has already judged.
      if (meter_ == nullptr || !(meter_->spent() || meter_->context_full()))
        throw TaskFault(Ending::harness_fault, "the harness " + describe_loss(loss, worker_));
    }
    if (started_) solution_.seconds = to_seconds(ended_.value_or(now()) - *started_);
    return solution_;
  }

 private:
  Meter& next_request() {
    refusals_ = meter_->context_full() ? refusals_ + 1 : 0;
    return *meter_;
  }

  void stop(std::string_view note) {
    solution_.answer = json::object{{"note", note}};
    loop_.stop();
  }

  void watch() {
    while (const auto line = worker_.receive(0)) {
      const json::value message = try_parse_json(*line).value_or(nullptr);
      update(started_, integer_at(message, "started"));
      update(ended_, integer_at(message, "ended"));
      if (!object_at(message, "").contains("result")) continue;
      solution_.answer = at(message, "result");
      loop_.stop();
      return;
    }
    if (meter_ == nullptr || !started_ || ended_) {
      if (now() - ended_.value_or(began_) > kHarnessLimit) throw WorkerLost("hung");
      return;
    }
    Nanos in_commands = now() - *started_;
    for (const MeteredStep& step : meter_->steps()) in_commands -= step.total_ns;
    if (meter_->spent() || refusals_ >= kRefusalsInARow) {
      stop("");
    } else if (in_commands > std::max(command_limit_, 20 * kSecond)) {
      stop("its commands took too long");
    }
  }

  Worker worker_;
  Meter* meter_;
  Nanos command_limit_;
  Loop loop_;
  Nanos began_ = now();
  Count started_;
  Count ended_;
  int refusals_ = 0;
  Solution solution_;
};

}  // namespace

Solution run_harness(const Python& python, const std::string& script, json::object job, Meter* meter,
                     double task_time_s) {
  const ContainerOwner owner;
  Command command = python.command(script);
  Environment variables = docker_variables();
  variables.merge(*command.variables);
  variables.insert({{"OPENAI_API_KEY", "none"},
                    {"HARBOR_TELEMETRY", "off"},
                    {"LITELLM_LOCAL_MODEL_COST_MAP", "True"},
                    {"PYTHON_DOTENV_DISABLED", "1"},
                    {"MSWEA_GLOBAL_CONFIG_DIR", owner.scratch()},
                    {"MSWEA_SILENT_STARTUP", "1"},
                    {"TMPDIR", owner.scratch()}});
  command.variables = std::move(variables);
  command.folder = owner.scratch();
  command.holds = owner.token();
  job["owner"] = owner.name();
  Solution solution = Harness(command, meter, task_time_s).run(std::move(job));
  // Whatever became of the job, it says nothing of the model if Docker stopped meanwhile.
  if (const auto problem = docker_problem())
    throw TaskFault(Ending::harness_fault, "Docker does not answer: " + *problem);
  return solution;
}

Grade grade_from(const json::value& verdict) {
  return {flag_at(verdict, "passed") == true, std::string(text_at(verdict, "note"))};
}

MaybeText fails_twice(const std::function<bool()>& passes, std::string_view what) {
  for (int tries = 0; tries < 2; ++tries) {
    if (passes()) return std::nullopt;
  }
  return fmt::format("{} fails on this machine", what);
}

}  // namespace tokdyno
