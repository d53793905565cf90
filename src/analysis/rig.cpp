#include "analysis/rig.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/cache.hpp"
#include "analysis/checks.hpp"
#include "analysis/conditions.hpp"
#include "analysis/depth.hpp"
#include "analysis/witnesses.hpp"

namespace tokdyno {
namespace {

json::value rounded(const Figure& value, double scale = 100) {
  return value ? json::value(std::round(*value * scale) / scale) : json::value();
}
json::value as_gb(const Count& bytes) { return rounded(divide(bytes, kGiB)); }

// The rates that `ollama run --verbose` prints.
Windows derive_ollama_rig(Run& run, const Raw& raw, const RigTest& test) {
  const Requests timed = timed_requests(raw);
  const Requests good = only(timed, &Request::ok);
  Windows decoding;
  for (const Request* request : good)
    decoding.push_back({request->sent_ns + request->chunk_ns.front(), request->sent_ns + request->chunk_ns.back()});
  Windows windows = windows_of(timed);
  const Traces traces(run, raw, windows);
  const Values reading = values_of(
      good, [](const Request& request) { return per_second(request.server.prompt_tokens, request.server.prompt_ns); });
  const Values writing = values_of(only(good, long_enough), [](const Request& request) {
    return per_second(request.server.completion_tokens, request.server.decode_ns);
  });
  run.results = {encode(DepthRow{speed_figures("pp512", reading), {}, 0, "Ollama's prompt eval rate, for 500 words"}),
                 encode(DepthRow{speed_figures(fmt::format("tg{}", test.generate), writing),
                                 traces.efficiency(decoding, total_of(good, &ServerCounts::completion_tokens)), 0,
                                 "Ollama's eval rate"})};
  run.checks = {check_succeeded(timed), check_counts(timed), CacheEvidence(run.server, raw).check(timed),
                check_answer_length(timed)};
  derive_conditions(run, raw, traces, windows);
  check_witnesses(run, raw);
  return windows;
}

Figure idle_watts(const Run& run, const Traces& traces) {
  const Count from = integer_at(run.settings, "idle_from_ns");
  const Count to = integer_at(run.settings, "idle_to_ns");
  const auto energy = from && to ? energy_of(traces.gpus_in_use(), {{*from, *to}}) : std::nullopt;
  return energy ? divide(energy->joules, energy->seconds) : std::nullopt;
}

// Those that ran the test come first.
json::array result_gpus(const Run& run, const Traces& traces) {
  json::array gpus;
  std::size_t used = 0;
  for (std::size_t i = 0; i < std::min(run.hardware->gpus.size(), run.sensors.size()); ++i) {
    const Gpu& gpu = run.hardware->gpus[i];
    const bool in_use = std::ranges::count(traces.gpus_in_use(), &run.sensors[i], &Traces::Trace::info) > 0;
    gpus.insert(in_use ? gpus.begin() + used++ : gpus.end(), json::object{{"model", gpu.model},
                                                                          {"vram_gb", as_gb(gpu.memory_bytes)},
                                                                          {"driver", encode(gpu.driver)},
                                                                          {"runtime", encode(gpu.runtime)},
                                                                          {"power_limit_w", encode(gpu.power_limit_w)},
                                                                          {"pcie", encode(run.sensors[i].pcie)}});
  }
  return gpus;
}

json::object rig_result(const Run& run, const RigTest& test, const Traces& traces) {
  json::object result;
  for (const ResultField& field : kResultFields) put_at(result, field.path, nullptr);
  const Hardware& hardware = *run.hardware;
  const Telemetry& seen = *run.telemetry;
  const auto& files = run.launch->files;
  const auto model_file = std::ranges::find_if(files, [](const auto& file) { return file.first.ends_with(".gguf"); });
  const json::object known{
      {"schema", kResultSchema},
      {"date", run.started.substr(0, 10)},
      {"system.os", hardware.os},
      {"system.cpu.model", hardware.cpu},
      {"system.cpu.cores", hardware.cores},
      {"system.cpu.threads", hardware.threads},
      {"system.ram.total_gb", as_gb(hardware.ram_bytes)},
      {"engine.name", run.server.engine},
      {"engine.version", encode(run.server.version)},
      {"engine.backend", encode(run.launch->backend)},
      {"test.tier", test.id},
      {"test.model", test.model},
      {"test.quant", test.quant},
      {"test.model_sha256", model_file != files.end() ? encode(model_file->second) : nullptr},
      {"test.gpus_used", traces.gpus_in_use().empty() ? json::value() : traces.gpus_in_use().size()},
      {"telemetry.idle_w", rounded(idle_watts(run, traces))},
      {"telemetry.power_w.max", rounded(seen.max_power_w)},
      {"telemetry.temp_c.max", encode(seen.max_temperature_c)},
      {"telemetry.vram_used_gb.max", as_gb(seen.peak_vram_bytes)},
      {"telemetry.throttled", encode(run.throttled)},
      {"gpus", result_gpus(run, traces)}};
  for (const auto& [path, value] : known) put_at(result, path, value);
  for (const json::value& row : run.results) {
    const std::string name(text_at(row, "name"));
    if (object_at(result, "test.prefill_tps").contains(name.substr(2)) && name.starts_with("pp"))
      put_at(result, "test.prefill_tps." + name.substr(2), rounded(number_at(row, "tok_s")));
    if (!name.starts_with("tg")) continue;
    put_at(result, "test.decode_tps", rounded(number_at(row, "tok_s")));
    put_at(result, "telemetry.power_w.avg", rounded(number_at(row, "power_w")));
    put_at(result, "telemetry.power_scope", at(row, "gpu_energy.scope"));
  }
  derive_joules(result);
  return result;
}

}  // namespace

void put_at(json::object& root, std::string_view path, json::value value) {
  json::object* parent = &root;
  for (auto dot = path.find('.'); dot != std::string_view::npos; dot = path.find('.')) {
    json::value& child = (*parent)[path.substr(0, dot)];
    parent = child.is_object() ? &child.get_object() : &child.emplace_object();
    path.remove_prefix(dot + 1);
  }
  (*parent)[path] = std::move(value);
}

void derive_joules(json::object& result) {
  const Figure watts = number_at(result, "telemetry.power_w.avg");
  put_at(result, "derived.joules_per_token",
         encode(divide(watts > 0 ? watts : std::nullopt, number_at(result, "test.decode_tps"))));
}

void derive_rig(Run& run, const Raw& raw) {
  const auto test = decode<RigTest>(at(run.settings, "test"));
  const Windows timed =
      run.server.engine == "ollama" ? derive_ollama_rig(run, raw, test) : derive_bench_tests(run, raw);
  const bool sound = !run.abandoned_for && !run.interrupted_by && run.changes.empty() && first_failure(run) == nullptr;
  run.findings["result"] =
      sound && run.hardware && run.launch ? json::value(rig_result(run, test, Traces(run, raw, timed))) : json::value();
}

}  // namespace tokdyno
