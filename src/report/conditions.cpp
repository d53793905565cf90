#include "report/conditions.hpp"

#include "kinds/run_kind.hpp"

namespace tokdyno {

namespace {

std::string describe_field(std::string_view key, const json::value& value) {
  const Count bytes = key.ends_with("_bytes") ? integer_at(value, "") : std::nullopt;
  if (bytes) return format_bytes(*bytes);
  if (key == "command" && value.is_array()) return shell_line(decode<Strings>(value));
  return plain_text(value);
}

std::string describe_cpu(const Hardware& hardware) {
  return fmt::format("{}, {}", hardware.cpu, counted(hardware.cores, "core"));
}

}  // namespace

std::string describe_gpu(const Gpu& gpu) {
  std::string text = gpu.model;
  if (gpu.memory_bytes)
    text += fmt::format(", {}{}", format_bytes(*gpu.memory_bytes), gpu.unified_memory ? " unified" : "");
  if (gpu.power_limit_w) text += fmt::format(", {:.0f} W limit", *gpu.power_limit_w);
  return text;
}

std::string describe_hardware(const Hardware& hardware, Strings used) {
  const bool all = used.empty();
  std::map<std::string, int> cards;
  for (const Gpu& gpu : hardware.gpus) {
    const auto named = std::ranges::find(used, gpu.model);
    if (all || named != used.end()) ++cards[describe_gpu(gpu)];
    if (named != used.end()) used.erase(named);
  }
  Strings parts;
  for (const auto& [card, count] : cards) parts.push_back(count > 1 ? fmt::format("{} × {}", count, card) : card);
  return parts.empty() ? describe_cpu(hardware) : join(parts, " + ");
}

std::string machine_of(const Run& run) {
  if (!run.hardware) return was_measured_by_tokdyno(run) ? "remote server" : "unknown machine";
  if (std::ranges::contains(run.tags, "on CPU")) return describe_cpu(*run.hardware);
  return describe_hardware(*run.hardware, run.telemetry ? run.telemetry->gpus_used : Strings());
}

std::vector<std::pair<std::string, json::object>> conditions_of(const Run& run) {
  const json::object identity{{"id", run.id},
                              {"kind", run.kind},
                              {"started", run.started},
                              {"duration_s", encode(run.duration_s)},
                              {"interrupted_by", encode(run.interrupted_by)},
                              {"protocol", run.protocol},
                              {"config_hash", encode(run.config_hash)},
                              {"engine_build", encode(run.engine_build)},
                              {"machine", encode(run.machine)},
                              {"tool_version", run.tool_version}};
  const auto fields = [](const auto& part) { return object_at(encode(part), ""); };
  json::object settings = run.settings;
  settings.erase("benchmarks");  // an eval's rows repeat them
  return {{"Run", identity},
          {"Protocol", settings},
          {"Server", fields(run.server)},
          {"Launch", fields(run.launch)},
          {"Hardware", fields(run.hardware)},
          {"Telemetry", fields(run.telemetry)}};
}

std::vector<std::pair<std::string, std::string>> described_fields(const json::object& fields) {
  std::vector<std::pair<std::string, std::string>> described;
  for (const auto& [key, value] : fields) {
    if (value.is_null() || (value.is_structured() && list_at(value, "").empty() && object_at(value, "").empty()))
      continue;
    described.emplace_back(key, describe_field(key, value));
  }
  return described;
}

std::string launch_line(const Launch& launch) {
  std::string line;
  for (const auto& [name, value] : launch.env) line += fmt::format("{}={} ", shell_quote(name), shell_quote(value));
  line += shell_line(launch.command);
  if (launch.request_fields.empty()) return line;
  line += "  # in each request: " + dump(launch.request_fields);
  for (const auto& [file, hash] : launch.files) {
    if (file.ends_with(".gguf"))
      line += fmt::format(". First `ollama create` that model, from a Modelfile that says FROM {}", printable(file));
  }
  return line;
}

}  // namespace tokdyno
