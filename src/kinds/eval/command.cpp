#include "base/pattern.hpp"
#include "command/reporter.hpp"
#include "kinds/eval/flags.hpp"
#include "kinds/eval/kind.hpp"
#include "kinds/eval/measure.hpp"
#include "os/files.hpp"
#include "os/system.hpp"

namespace tokdyno {
namespace {

struct EvalFlags : MeterFlags {
  EvalOptions eval;
  std::string tier;
  Strings data;
  std::string lcb_code;
  std::string regrade;

  // A file without a name is for the one benchmark that is run.
  void settle_data(const UserSettings& user, const Strings& names) {
    for (const std::string& item : data) {
      const auto named = is_file(item) ? std::nullopt : Pattern(R"(\A([\w.+-]+)=(.+)\z)").find(item);
      if (!named && names.size() != 1)
        refuse("say which benchmark {0} is for: --data NAME={0}, or one --benchmark", item);
      std::string name = named ? (*named)[1] : names.front();
      const std::string file = named ? (*named)[2] : item;
      name = benchmark_name(name, {.data = {{name, file}}});
      eval.data[name] = expand_home(file);
      if (std::ranges::none_of(names, [&](const std::string& typed) { return benchmark_name(typed, eval) == name; }))
        refuse("--data is for {0}, which is not among the benchmarks to run. Add --benchmark {0}.", name);
    }
    if (!lcb_code.empty()) eval.data[kLcbCode] = lcb_code;
    eval.data.insert(user.data.begin(), user.data.end());
  }
};

int grade_again(EvalFlags& flags) {
  const Guard guard(flags.settle());
  const Run run = guard.lab.read(guard.lab.require(flags.regrade));
  if (!is_of_kind(run, kEval)) refuse("{} is a {} run, and only an eval has answers to grade", run.id, run.kind);
  Strings names;
  for (const EvalRow& row : rows_of<EvalRow>(run)) names.push_back(row.name);
  flags.settle_data(guard.user, names);
  return Reporter(guard, flags.json, /*several=*/false).report({[&] {
    const Run regraded = regrade(guard.lab, run, flags.eval);
    return Outcome{.run = regraded, .whole = regraded};
  }});
}

int evaluate(EvalFlags& flags) {
  Strings wanted;
  if (!flags.tier.empty()) {
    wanted = benchmarks_of(flags.tier);
  } else if (flags.eval.benchmarks.empty()) {
    wanted = benchmarks_of("quick");
  }
  append(wanted, flags.eval.benchmarks);
  Guard guard(flags.settle());
  flags.settle_data(guard.user, wanted);
  std::map<std::string, std::string> named;
  std::erase_if(wanted, [&](const std::string& typed) {
    const auto [first, fresh] = named.try_emplace(benchmark_name(typed, flags.eval), typed);
    if (first->second != typed && is_file(typed))
      refuse("{} and {} would both be called '{}'. Rename one.", first->second, typed, first->first);
    return !fresh;
  });

  const Target target = guard.resolve(flags.target, room_for_eval(flags.metering));
  // Every benchmark is set up, and all that is missing is reported, before the model is started.
  Strings missing;
  const Benchmarks benchmarks = prepare_benchmarks(wanted, flags.eval, missing);
  if (!missing.empty()) refuse("{}", join(missing, "\n\n"));
  return Reporter(guard, flags.json, /*several=*/false).report({[&] {
    return measure_eval(guard, target, benchmarks, flags.metering);
  }});
}

}  // namespace

Action define_eval(CLI::App& app) {
  const auto flags = std::make_shared<EvalFlags>();
  flags->add_all(app);
  app.add_option("--tier", flags->tier, "quick by default")->type_name("")->check(one_of({"quick", "deep", "all"}));
  app.add_option("--benchmark", flags->eval.benchmarks,
                 join(benchmark_names(), ", ") + ", or a .jsonl or .csv file of your own")
      ->type_name("LIST")
      ->delimiter(',')
      ->allow_extra_args(false);
  app.add_option("--data", flags->data, "A local copy of a benchmark's data")
      ->type_name("[NAME=]FILE")
      ->allow_extra_args(false);
  app.add_option("--lcb-code", flags->lcb_code, "A folder with LiveCodeBench's code")->type_name("DIR");
  app.add_option("--limit", flags->eval.limit, "Only the first tasks of each benchmark")
      ->type_name("N")
      ->check(between(1, 1e6));
  app.add_option("--attempts", flags->eval.attempts, "Attempts at each task")->type_name("N")->check(between(1, 100));
  app.add_option("--task-time", flags->eval.task_time_s, "The time that buys each allowance (300; deep tier 1200)")
      ->type_name("SECONDS")
      ->check(between(0.001, 1e5));
  app.add_option("--tools", flags->metering.tool_mode, "How tools are called, in place of the probe")
      ->type_name("")
      ->check(one_of({"native", "prompting"}));
  app.add_option("--parallel", flags->metering.parallel, "Requests at once; by default, the server's slots")
      ->type_name("N")
      ->check(between(1, 64));
  app.add_flag("--agent-network", flags->eval.agent_network, "Let Terminal-Bench's agent use the network");
  app.add_flag("--fresh", flags->metering.fresh, "Start again, and do not resume");
  app.add_option("--regrade", flags->regrade, "Grade a run's stored answers again, without the model")
      ->type_name("RUN")
      ->excludes("target", "--tier", "--benchmark", "--limit", "--attempts", "--task-time", "--speed-run", "--tools");
  return [flags] { return flags->regrade.empty() ? evaluate(*flags) : grade_again(*flags); };
}

}  // namespace tokdyno
