#include "record/run.hpp"

#include "base/hash.hpp"
#include "base/pattern.hpp"
#include "os/system.hpp"
#include "os/time.hpp"
#include "os/user.hpp"

namespace tokdyno {
namespace {

// The files' names are left out of the hash, so that a renamed copy is the same build.
std::string hash_of_build_files(const Launch& launch) {
  Strings digests;
  for (const auto& [name, digest] : launch.build_files) digests.push_back(digest);
  std::ranges::sort(digests);
  return sha256(join(digests, " ")).substr(0, 8);
}

}  // namespace

json::value run_to_json(const Run& run) { return encode(run); }

Run run_from_json(const json::value& source) {
  const auto format = integer_at(source, "format");
  if (!format) refuse("it is not a run record");
  if (*format > kRunFormat) refuse("it has format {}, from a newer tokdyno. Upgrade to read it", *format);
  Run run{.method = 1};  // the first release did not write its method
  decode_into(source, run, "the run");
  return run;
}

std::string format_started(Nanos wall) {
  return fmt::format("{}.{:03}Z", format_utc(wall, "%Y-%m-%dT%H:%M:%S"), wall / kMillisecond % 1000);
}

Run new_run(std::string_view kind) {
  const Nanos time = wall_now();  // to the millisecond, so that ids sort in the order of the runs
  const std::int64_t milliseconds = time / kMillisecond % 1000;
  return {.id = fmt::format("{}{:03}-{}", format_utc(time, "%Y%m%d-%H%M%S"), milliseconds, random_hex(6)),
          .kind = std::string(kind),
          .started = format_started(time),
          .tool_version = std::string(tool_version())};
}

void seal_protocol(Run& run) {
  if (!run.departures.empty()) run.protocol += "+" + short_hash(dump(run.settings)).substr(0, 8);
}

std::string family_of(const Run& run) { return run.protocol.substr(0, run.protocol.find('/')); }

std::string_view served_model_hash(const Run& run) { return text_at(run.settings, "model_sha256"); }

bool was_warmed_up(const Run& run) { return integer_at(run.settings, "warmup_rounds") > 0; }

const Check* find_check(const Run& run, std::string_view name) {
  const auto found = std::ranges::find(run.checks, name, &Check::name);
  return found != run.checks.end() ? &*found : nullptr;
}

const Check* first_failure(const Run& run) {
  const auto failed = std::ranges::find(run.checks, Verdict::fail, &Check::result);
  return failed != run.checks.end() ? &*failed : nullptr;
}

MaybeText describe_build(const Run& run) {
  Strings parts{run.server.engine};
  if (run.server.version) parts.push_back(*run.server.version);
  if (run.launch && run.launch->backend) parts.push_back(*run.launch->backend);
  if (const auto& launch = run.launch) {
    if (!launch->build_files.empty() && run.server.version) parts.push_back("#" + hash_of_build_files(*launch));
    if (launch->image_digest)
      parts.push_back("image " + replace_all(*launch->image_digest, "sha256:", "").substr(0, 12));
    if (launch->scripts_commit) parts.push_back("scripts " + launch->scripts_commit->substr(0, 9));
    if (launch->scripts_patch_sha256) parts.push_back("patched " + launch->scripts_patch_sha256->substr(0, 9));
  }
  return parts.size() > 1 ? MaybeText(join(parts, " ")) : std::nullopt;
}

MaybeText build_version(const Run& run) {
  static const Pattern files_hash(" #[0-9a-f]{8}");
  return run.engine_build ? MaybeText(files_hash.replace(*run.engine_build, "")) : std::nullopt;
}

bool same_build(const Run& a, const Run& b) {
  return a.engine_build == b.engine_build || a.engine_build == build_version(b) || b.engine_build == build_version(a);
}

MaybeText pool_key(const Run& run) {
  if (!run.config_hash || !run.engine_build || !run.machine) return std::nullopt;
  std::string key = fmt::format("{}\n{}\n{}\n{}", run.protocol, *run.config_hash, *run.engine_build, *run.machine);
  if (!run.hardware) return key;
  // The machine's hash does not tell apart GPUs that have no sensor.
  for (const Gpu& gpu : run.hardware->gpus) {
    if (!gpu.has_sensor && gpu.device) key += "\n" + gpu.model;
  }
  return key;
}

json::object launch_settings_of(const Run& run) {
  if (!run.launch) return {};
  json::object flat = run.launch->settings;
  for (const auto& [name, value] : run.launch->env) flat[name] = value;
  if (!run.launch->args.empty()) flat["args"] = shell_line(run.launch->args);
  return flat;
}

std::string title_of(const Run& run) { return run.launch ? run.launch->config : run.server.model; }

bool is_named(const Run& run, const std::string& name) {
  constexpr std::size_t kShortestHash = 4;
  constexpr std::size_t kLongestListedTitle = 48;
  const std::string title = title_of(run);
  if (name == title || name == excerpt(title, kLongestListedTitle)) return true;
  if (run.config_hash && name.size() >= kShortestHash && run.config_hash->starts_with(name)) return true;
  return name.ends_with(')') &&
         name == fmt::format("{} ({})", title, run.config_hash.value_or(subject_id_of(run)).substr(0, 6));
}

bool has_model_named(const Run& run, const std::string& name) {
  const std::string& model = run.server.model;
  return model == name || model == name + ".gguf" || model == name + ":latest";
}

std::string subject_id_of(const Run& run) {
  // A launch command that serves several models has one hash for them all.
  std::string what = run.config_hash ? *run.config_hash + std::string(served_model_hash(run))
                                     : dump(json::array{run.server.model, run.server.engine, encode(run.engine_build)});
  if (!run.config_hash && run.launch) what += run.launch->config;
  return short_hash(what + run.machine.value_or(""));
}

std::string base_model_of(const Run& run) {
  // `packing` matches a folder, an ending such as "-00001-of-00003.gguf", and Ollama's ":latest".
  static const Pattern packing(R"((?i)^.*/|(-\d{5}-of-\d{5})?\.gguf$|:latest$)");
  // `quantisation` matches a part of a name such as "-Q4_K_M", "-UD-IQ2_XXS" or ".BF16".
  static const Pattern quantisation(R"((?i)[-._](UD-)?(I?Q\d\w*|MXFP4\w*|B?F16|F32|FP8|AWQ|GPTQ)(?=$|[-.]))");
  const std::string name = quantisation.replace(packing.replace(run.server.model, ""), "");
  return name.empty() ? title_of(run) : name;
}

}  // namespace tokdyno
