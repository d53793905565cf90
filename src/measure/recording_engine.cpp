// The part of Recording that launches an engine, connects to it and follows its processes.

#include "base/hash.hpp"
#include "engine/connect.hpp"
#include "formats/gguf.hpp"
#include "host/build_files.hpp"
#include "measure/recording.hpp"
#include "os/console.hpp"
#include "os/files.hpp"
#include "os/interrupt.hpp"
#include "os/time.hpp"

namespace tokdyno {

void Recording::host(LaunchPlan& plan) {
  const Config& config = *target_.config;
  note_scripts(config, plan.record);
  cards_ = guard_.clear_the_way(config, plan);
  require_files_unchanged();
  plan.record.files = target_.lock.files;
  plan.record.command = plan.command.words;
  run.launch = plan.record;
  if (target_.lock.covers_model) {
    run.config_hash = target_.lock.hash;
  } else if (!quiet) {
    say(
        fmt::format("tokdyno cannot reach the weights that the container of {} loads, so this run will not pool with "
                    "others. List them under 'files' in the config.",
                    config.name));
  }
  run.server.engine = config.engine;
  run.server.model = Path(config.model).filename();
  if (config.model.ends_with(".gguf") && is_file(config.model)) {
    const GgufHeader header = read_gguf_header(config.model);
    run.server.quantisation = header.quantisation;
    run.server.file_bytes = header.file_bytes;
  }
  begin(true);
  plan.command.on_start = [this](int pid) { follow_engine(pid); };
}

void Recording::follow_engine(int pid) {
  engine_root_ = {pid, engine_ ? engine_->model_marker : ""};
  if (sampler_) sampler_->follow_engine(engine_root_);
  if (witness_) {
    witness_->follow_engine(engine_root_);
  } else {
    witness_.emplace(guard_.sensors(), engine_root_);
  }
}

void Recording::launch(Endpoint& endpoint) {
  plan_ = plan_launch(*target_.config, draft_.scratch_folder());
  endpoint.url = plan_.url;
  if (!is_on_this_machine(plan_.url))
    refuse("{}: a config's server must run on this machine", target_.config->source.place("url"));
  host(plan_);
  plan_.command.on_start = nullptr;  // the server may be in a container, and no child of the command
  if (!quiet)
    say(fmt::format("Starting {} for {}.", target_.config->command.empty() ? target_.config->engine : "the server",
                    target_.config->name));
  const Nanos started = now();
  process_.emplace(plan_, endpoint, private_file("engine.log"), clock());
  run.launch->load_s = to_seconds(now() - started);
  if (plan_.prepare) plan_.prepare(endpoint, *run.launch);
}

Engine& Recording::serve(const std::string& model) {
  Endpoint endpoint{.key = options().key, .silence = options().timeout};
  std::string engine_name = options().engine;
  if (target_.config) {
    launch(endpoint);
    engine_name = target_.config->engine == kCustomEngine ? "" : target_.config->engine;
  } else {
    endpoint.url = *target_.url;
  }
  const bool here = is_on_this_machine(endpoint.url);
  if (here && !target_.config) guard_.claim_for_server(endpoint);

  engine_ = connect_engine(endpoint, engine_name);
  const Listener listener = here ? find_listener(endpoint.url.port, server_programs()) : Listener();
  engine_->pinned = plan_.pinned;
  engine_->info.local = here && !listener.tunnel;
  // The model of a llama-swap file is the name of its entry, which its server does not know.
  std::string asked = model.empty() && target_.origin.swap_file.empty() ? target_.origin.model : model;
  if (asked.empty() && !names_several_models(options().model)) asked = options().model;
  choose_model(*engine_, asked.empty() ? plan_.model : asked);
  if (target_.config && !asked.empty()) keep_apart_from_config(plan_.model);
  if (!target_.config) begin(engine_->info.local);
  if (engine_->info.local && listener.engine_pid) follow_engine(*listener.engine_pid);
  return *engine_;
}

// The config's hash must not come to stand for a model that it does not cover.
void Recording::keep_apart_from_config(const std::string& configured) {
  const std::string& chosen = engine_->info.model;
  if (!configured.empty() && !engine_->knows({chosen}, configured)) {
    refuse("the config {} is for {}, not {}. Write a config for each model, or give a URL.", target_.config->name,
           configured, chosen);
  }
  if (!configured.empty() || engine_->models().size() == 1) return;
  run.departures.push_back("the model " + chosen);
  run.settings["model_sha256"] = sha256(chosen);
}

void Recording::refresh_server() {
  engine_->refresh();
  look_for_engine();
  note_placement(private_file("engine.log"));
  note_woken_gpus();
  // Without a version a run never pools, so its files need not be told apart.
  if (engine_->info.version) note_build_files();
}

void Recording::look_for_engine() {
  if (engine_root_.pid != 0) follow_engine(engine_root_.pid);
}

void Recording::note_build_files() {
  if (!run.launch || build_noted_) return;
  build_noted_ = true;
  hash_build_files(engine_processes(engine_root_), is_engine_library, run.launch->build_files);
}

void Recording::require_engine_alive() {
  if (!process_) return;
  clock().wait(200 * kMillisecond);  // an engine's socket closes before its status can be had
  const auto fault = process_->fault_if_ended();
  if (!fault) return;
  say("In mid-run, " + fault->whole_text());
  throw Abandoned(fmt::format("In mid-run, {} See private/engine.log in the run's folder.", fault->summary),
                  fault->out_of_memory);
}

void Recording::revive_engine() {
  const auto fault = process_ ? process_->fault_if_ended() : std::nullopt;
  if (!fault) return;
  say(fmt::format("In mid-run, {} Starting it again.", fault->whole_text()));
  process_.reset();
  try {
    require_files_unchanged();
    process_.emplace(plan_, engine_->endpoint(), private_file("engine.log"), clock());
    Launch again;
    if (plan_.prepare) plan_.prepare(engine_->endpoint(), again);
  } catch (const Interrupted&) {
    throw;
  } catch (const std::runtime_error& error) {
    say(error.what());
    throw Abandoned("The engine died in mid-run, and did not start again. See private/engine.log in the run's folder.");
  }
}

}  // namespace tokdyno
