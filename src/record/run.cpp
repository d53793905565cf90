#include "record/run.hpp"

#include "base/hash.hpp"
#include "base/system.hpp"

namespace tokdyno {

json::value run_to_json(const Run& run) { return encode(run); }

Run run_from_json(const json::value& source) {
  const auto format = integer_at(source, "format");
  if (!format) refuse("it is not a run record");
  if (*format > kRunFormat) refuse("it has format {}, from a newer tokdyno. Upgrade to read it", *format);
  return decode<Run>(source);
}

std::string format_started(Nanos wall) {
  return fmt::format("{}.{:03}Z", format_utc(wall, "%Y-%m-%dT%H:%M:%S"), wall / kMillisecond % 1000);
}

Run new_run(std::string kind) {
  const Nanos time = wall_now();  // to the millisecond, so that ids sort in the order of the runs
  return {.id = fmt::format("{}{:03}-{}", format_utc(time, "%Y%m%d-%H%M%S"), time / kMillisecond % 1000, random_hex(6)),
          .kind = std::move(kind),
          .started = format_started(time),
          .tool_version = std::string(tool_version())};
}

void seal_protocol(Run& run) {
  if (!run.departures.empty()) run.protocol += "+" + short_hash(dump(run.settings)).substr(0, 8);
}

const Check* first_failure(const Run& run) {
  const auto failed = std::ranges::find(run.checks, Verdict::fail, &Check::result);
  return failed != run.checks.end() ? &*failed : nullptr;
}

MaybeText pool_key(const Run& run) {
  if (!run.config_hash || !run.engine_build || !run.machine) return std::nullopt;
  return fmt::format("{}\n{}\n{}\n{}", run.protocol, *run.config_hash, *run.engine_build, *run.machine);
}

json::object launch_settings_of(const Run& run) {
  if (!run.launch) return {};
  json::object flat = run.launch->settings;
  for (const auto& [name, value] : run.launch->env) flat[name] = value;
  if (!run.launch->args.empty()) flat["args"] = shell_line(run.launch->args);
  return flat;
}

std::string title_of(const Run& run) { return run.launch ? run.launch->config : run.server.model; }

}  // namespace tokdyno
