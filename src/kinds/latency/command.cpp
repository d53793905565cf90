#include "command/flags.hpp"
#include "command/reporter.hpp"
#include "engine/connect.hpp"
#include "formats/power_log.hpp"
#include "kinds/latency/kind.hpp"
#include "kinds/latency/measure.hpp"
#include "kinds/latency/results.hpp"
#include "measure/prompts.hpp"
#include "os/files.hpp"

namespace tokdyno {

Action define_latency(CLI::App& app) {
  struct Flags : MeasureFlags {
    LatencyOptions latency;
    Strings models;
    std::string prompt_file;
    bool jsonl = false;
  };
  const auto flags = std::make_shared<Flags>();
  flags->add_target(app);
  app.add_option("--model", flags->models, "The model; several give a comparison")
      ->type_name("LIST")
      ->delimiter(',')
      ->allow_extra_args(false);
  flags->add_to(app);
  app.add_option("--prompt-file", flags->prompt_file, "Your own prompt: the whole file")->type_name("FILE");
  app.add_option("--runs", flags->latency.runs, "Trials of each condition (5)")
      ->type_name("N")
      ->check(between(1, 10000));
  app.add_option("--power-log", flags->latency.power_log, "A wall meter's CSV of time and watts, read at the end")
      ->type_name("FILE");
  flags->add_set(app);
  app.add_flag("--jsonl", flags->jsonl, "Print a JSON line for each request")->excludes("--json");
  return [flags] {
    LatencyOptions& latency = flags->latency;
    if (!flags->prompt_file.empty()) latency.prompt = trim(read_utf8(flags->prompt_file, kLargestPromptFile));
    if (latency.prompt == "") refuse("{} holds no prompt", flags->prompt_file);
    if (!latency.power_log.empty())
      read_power_log(latency.power_log);  // a fault in it should show now, not after the run
    Guard guard(flags->settle());
    const Target target = guard.resolve(flags->target, {});

    std::int64_t order = 0;
    const auto print_line = [&](const Request& request, const std::string& model) {
      json::object line = latency_line(request);
      ++order;
      merge(line, {{"order", order}, {"model", published_name(model)}});
      if (!request.ok()) line["error"] = guard.redactor.message(request.error);
      if (!request.finish_reason.empty()) line["done_reason"] = guard.redactor.value(request.finish_reason, "");
      print(dump(line) + '\n');
    };
    if (flags->jsonl) latency.on_request = print_line;
    Strings names = flags->models;
    if (names == Strings{"all"} && target.url)
      names = chat_models_at({.url = *target.url, .key = guard.options.key}, guard.options.engine);
    const bool several = names.size() > 1;
    latency.unload_after = several;
    std::vector<std::function<Outcome()>> models;
    if (names.empty()) names.emplace_back();  // An empty name stands for the target's own model.
    for (const std::string& model : names) {
      models.emplace_back([&, model] {
        latency.model = model;
        return measure_latency(guard, target, latency);
      });
    }
    Reporter reporter(guard, flags->json, several);
    reporter.quiet = flags->jsonl;
    const int status = reporter.report(models);
    if (several && !flags->json && !flags->jsonl) print("\n" + render_latency_models(reporter.runs()));
    return status;
  };
}

}  // namespace tokdyno
