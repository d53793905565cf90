#pragma once

#include "record/devices.hpp"
#include "record/hardware.hpp"
#include "record/kind_data.hpp"

// run.json: the conditions of a run, and the figures derived from its raw data.
namespace tokdyno {

inline constexpr int kRunFormat = 1;

BOOST_DEFINE_ENUM_CLASS(Status, valid, invalid, interrupted)
BOOST_DEFINE_ENUM_CLASS(Verdict, pass, warn, fail, unknown)

struct Check {
  std::string name;
  Verdict result = Verdict::unknown;
  std::string detail;
};
BOOST_DESCRIBE_STRUCT(Check, (), (name, result, detail))

// What the server says of itself and of the model.
struct ServerInfo {
  std::string engine;
  MaybeText version;
  MaybeText behind;  // a router or proxy
  bool local = false;
  std::string model;
  MaybeText quantisation;
  MaybeText digest;
  Count file_bytes;  // of the weights on the disk
  Count model_bytes;
  Count model_gpu_bytes;  // how much of model_bytes is on a GPU
  Count context;          // of one slot
  Count slots;
  bool slots_may_share_context = false;  // they may all draw on one cache of `context` tokens
  std::optional<bool> speculative;
  std::optional<bool> calls_tools;
  json::object sampling;  // for a request that sets none
  bool cache_switch = false;
  bool refuses_long_prompts = false;
  bool preallocates_memory = false;
  Strings refused_fields;  // left out of our requests, since it would not take them
};
BOOST_DESCRIBE_STRUCT(ServerInfo, (),
                      (engine, version, behind, local, model, quantisation, digest, file_bytes, model_bytes,
                       model_gpu_bytes, context, slots, slots_may_share_context, speculative, calls_tools, sampling,
                       cache_switch, refuses_long_prompts, preallocates_memory, refused_fields))

// How tokdyno started the engine.
struct Launch {
  std::string config;
  json::object settings;
  Strings args;  // what the config gives beyond its settings
  Strings command;
  std::map<std::string, std::string> env;
  json::object request_fields;  // for an engine that takes its model and settings with each request
  Strings cleared_env;
  std::map<std::string, std::string> files;        // name -> SHA-256
  std::map<std::string, std::string> build_files;  // the program and its own libraries, likewise
  MaybeText backend;
  std::vector<Device> devices;              // the GPUs that the engine was given, as it lists them
  std::optional<ModelPlacement> placement;  // where the engine says that it put the model
  MaybeText image_digest;
  MaybeText scripts_commit;
  MaybeText scripts_patch_sha256;
  Figure load_s;
  bool gpu_asked = false;
  bool cpu_only_build = false;
  MaybeText kept_on_cpu;  // what the settings leave there
  Strings read_back;      // settings that the engine confirmed
  Strings mismatches;
  Strings untranslated;  // settings that llama-bench has no flag for
  Strings start_warnings;
};
BOOST_DESCRIBE_STRUCT(Launch, (),
                      (config, settings, args, command, env, request_fields, cleared_env, files, build_files, backend,
                       devices, placement, image_digest, scripts_commit, scripts_patch_sha256, load_s, gpu_asked,
                       cpu_only_build, kept_on_cpu, read_back, mismatches, untranslated, start_warnings))

// What the sensors of the GPUs in use showed during the timed windows.
struct Telemetry {
  std::int64_t interval_ms = 0;
  Strings gpus_used;
  Count peak_vram_bytes;
  bool vram_preallocated = false;
  Count peak_gtt_bytes;
  Count max_temperature_c;
  Count min_clock_mhz;
  Count max_clock_mhz;
  Count max_memory_clock_mhz;
  Figure max_power_w;
  Count throttle_bits;  // every bit seen, harmless ones too
  Count throttled_samples;
  Count peak_heap_bytes;
  Count peak_mapped_bytes;

  // The RAM that the engine holds: its heap, and the part of its mapped files that is in memory.
  [[nodiscard]] Count peak_ram_bytes() const {
    Count total = peak_heap_bytes;
    add_to(total, peak_mapped_bytes);
    return total;
  }
};
BOOST_DESCRIBE_STRUCT(Telemetry, (),
                      (interval_ms, gpus_used, peak_vram_bytes, vram_preallocated, peak_gtt_bytes, max_temperature_c,
                       min_clock_mhz, max_clock_mhz, max_memory_clock_mhz, max_power_w, throttle_bits,
                       throttled_samples, peak_heap_bytes, peak_mapped_bytes))

struct Run {
  int format = kRunFormat;
  int method = kMethod;
  std::string id;
  std::string kind;
  Status status = Status::invalid;
  std::optional<bool> throttled;
  std::string started;
  Figure duration_s;
  std::string tool_version;
  std::string protocol;
  Strings departures;  // from the standard protocol
  MaybeText config_hash;
  MaybeText engine_build;
  MaybeText machine;
  Strings tags;  // shown wherever the run is
  std::vector<Check> checks;
  KindData<json::array> results;               // rows of the kind's own type: see rows_of()
  KindData<json::object> findings;             // figures of the whole run, likewise
  std::map<std::string, std::string> unknown;  // why a figure is null
  MaybeText batch;                             // shared by the runs of one `tokdyno run`
  MaybeText interrupted_by;
  MaybeText abandoned_for;  // a fault that ended the run early
  Strings changes;          // what was no longer at the end as it had been at the launch
  json::object settings;    // the protocol's
  ServerInfo server;
  std::optional<Launch> launch;
  std::optional<Hardware> hardware;
  std::vector<SensorInfo> sensors;
  std::optional<Telemetry> telemetry;
};
BOOST_DESCRIBE_STRUCT(Run, (),
                      (format, method, id, kind, status, throttled, started, duration_s, tool_version, protocol,
                       departures, config_hash, engine_build, machine, tags, checks, results, findings, unknown, batch,
                       interrupted_by, abandoned_for, changes, settings, server, launch, hardware, sensors, telemetry))

template <class Row>
const std::vector<Row>& rows_of(const Run& run) {
  return run.results.get<std::vector<Row>>();
}

json::value run_to_json(const Run& run);
// Decodes a run, but leaves its results and findings as JSON. read_run() in kinds/run_kind.hpp gives them their types.
Run run_from_json(const json::value& source);

// A run of `kind` that starts now.
Run new_run(std::string_view kind);
std::string format_started(Nanos wall);
// Gives a protocol with departures a suffix made from its settings, so that it pools only with its like.
void seal_protocol(Run& run);
// The protocol without its version or departures: "chat", "depth-server".
std::string family_of(const Run& run);
// Where one config serves several models, the SHA-256 of the name of the one that was measured. Else it is empty.
std::string_view served_model_hash(const Run& run);
bool was_warmed_up(const Run& run);

// Returns the check of this name, or null where the run has none.
const Check* find_check(const Run& run, std::string_view name);
// Returns the first check that failed, or null where none did.
const Check* first_failure(const Run& run);
// "llama.cpp b9222 CUDA #1a2b3c4d": the version, the back end, a hash of Launch::build_files, and any image or scripts.
MaybeText describe_build(const Run& run);
// Returns the engine build without the hash of its files. That is all that a run of method 1 knows of its build.
MaybeText build_version(const Run& run);
// Whether two runs used one build. A run that has no hash of its build's files matches any build of its version.
bool same_build(const Run& a, const Run& b);
// Runs are pooled only where their keys are equal. A run against a URL has no key.
MaybeText pool_key(const Run& run);
// The settings, variables and further arguments that the engine was launched with.
json::object launch_settings_of(const Run& run);
// Returns the name of the run's config, or of its model where it has no config.
std::string title_of(const Run& run);
// Whether `name` is one that tokdyno prints for what the run measured: its title, whole or cut short, its config's
// hash, or both, as in "small (3fa9c1)".
bool is_named(const Run& run, const std::string& name);
// Whether `name` is that of the run's model, with or without its ending or Ollama's ":latest".
bool has_model_named(const Run& run, const std::string& name);
// The model's name without its folder, file ending and quantisation.
std::string base_model_of(const Run& run);
// Returns the id of what a run measured: one config on one machine, or a model that was reached by URL.
std::string subject_id_of(const Run& run);

}  // namespace tokdyno
