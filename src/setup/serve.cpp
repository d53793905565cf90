#include "setup/serve.hpp"

#include "engine/connect.hpp"
#include "engine/engine_process.hpp"
#include "engine/llama_swap_file.hpp"
#include "engine/ollama_launch.hpp"
#include "measure/new_config.hpp"
#include "measure/sweep.hpp"
#include "os/console.hpp"
#include "os/files.hpp"
#include "os/interrupt.hpp"

namespace tokdyno {

bool is_of_a_local_ollama(const Run& run) { return run.server.local && run.server.engine == kOllama.name; }

Config config_to_serve(Guard& guard, const Origin& origin) {
  if (origin.url.empty()) return config_of(guard, origin, {.context = kDefaultContext});
  const auto run = origin.model.empty()
                       ? std::nullopt
                       : guard.lab.latest_named(origin.model, [](const Run& any) { return !any.launch; });
  if (!run || !is_of_a_local_ollama(*run)) {
    refuse("{} is served at {} by a server of its own, and tokdyno does not know how to start that.",
           origin.model.empty() ? "that model" : origin.model, origin.url);
  }
  Config config{.name = origin.model,
                .engine = std::string(kOllama.name),
                .model = origin.model,
                .folder = fs::current_path(),
                .source = {.places = {{"", origin.model}}}};
  if (run->server.context) config.settings["context"] = *run->server.context;
  if (run->server.model_gpu_bytes == 0) config.settings["gpu_layers"] = 0;
  config = with_settings(config, origin.settings);
  // Ollama itself chose the placement that was measured.
  const bool was_partly_on_the_gpu =
      run->server.model_gpu_bytes > 0 && run->server.model_gpu_bytes < run->server.model_bytes;
  if (was_partly_on_the_gpu) complete_new_config(guard, config, ConfigOrigin::model);
  return config;
}

void serve_config(Guard& guard, Config config, const Url& address) {
  config.is_for_real_use = true;
  pin_config(config);
  const ScratchFolder scratch;
  LaunchPlan plan = plan_launch(config, scratch.path, address);
  guard.tie_to_cards(config, plan);
  const Endpoint server{.url = parse_url(plan.url.text()), .silence = guard.options.timeout};
  const Path log = scratch.path / "engine.log";
  const Count context = integer_at(config.settings, "context");
  say(fmt::format("Starting {}{}. Its log is {}", config.name,
                  context ? fmt::format(" with a context of {} tokens", *context) : "", log.string()));
  EngineProcess process(plan, server, log, guard.clock);
  if (plan.prepare) plan.prepare(server, plan.record);

  print(server.url.text() + "/v1\n");
  say(fmt::format("{} is ready for any OpenAI client{}. Ctrl-C stops it.", config.name,
                  plan.model.empty() ? "" : ", as the model " + plan.model));
  try {
    while (true) {
      if (const auto fault = process.fault_if_ended()) fail("{}", fault->whole_text());
      wait_for(250 * kMillisecond);
    }
  } catch (const Interrupted&) {
    say("Stopped.");
  }
}

std::string as_llama_swap_entry(Guard& guard, Config config) {
  pin_config(config);
  if (launcher_of(config).has_a_model_store)
    refuse("{} is an Ollama config, whose settings go with each request. Use --format modelfile.", config.name);
  const ScratchFolder scratch;
  LaunchPlan plan = plan_launch_for_any_port(config, scratch.path, parse_url("8080"));
  Environment variables = guard.tie_to_cards(config, plan).variables;
  variables.insert(config.env.begin(), config.env.end());
  const Strings& command = config.command.empty() ? plan.command.words : config.command;
  return llama_swap_entry(
      {.name = config.name, .command = command, .url = config.url, .stop = config.stop, .env = variables});
}

std::string as_modelfile(Config config) {
  pin_config(config);
  return ollama_modelfile(config);
}

}  // namespace tokdyno
