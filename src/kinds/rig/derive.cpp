#include "checks/conditions.hpp"
#include "checks/requests.hpp"
#include "checks/witnesses.hpp"
#include "figures/cache.hpp"
#include "kinds/depth/results.hpp"
#include "kinds/rig/board_result.hpp"
#include "kinds/rig/kind.hpp"
#include "kinds/rig/results.hpp"

namespace tokdyno {
namespace {

json::value rounded(const Figure& value, double scale = 100) {
  return value ? json::value(std::round(*value * scale) / scale) : json::value();
}
json::value as_gb(const Count& bytes) { return rounded(divide(bytes, kGiB)); }

// Derives the rates that `ollama run --verbose` prints.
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
  std::vector<DepthRow> rows{
      {speed_figures("pp512", reading), {}, 0, "Ollama's prompt eval rate, for 500 words"},
      {speed_figures(fmt::format("tg{}", test.generate), writing),
       traces.efficiency(decoding, total_of(good, &ServerCounts::completion_tokens)), 0, "Ollama's eval rate"}};
  run.checks = {check_succeeded(timed), check_counts(timed), CacheEvidence(run.server, raw).check(timed),
                check_answer_length(timed)};
  derive_conditions(run, raw, traces, windows, energy_by_row(rows));
  check_witnesses(run, raw);
  run.results.set(std::move(rows));
  return windows;
}

Figure idle_watts(const RigSettings& settings, const Traces& traces) {
  const Count& from = settings.idle_from_ns;
  const Count& to = settings.idle_to_ns;
  const auto energy = from && to ? energy_of(traces.gpus_in_use(), {{*from, *to}}) : std::nullopt;
  return energy ? divide(energy->joules, energy->seconds) : std::nullopt;
}

// Whether the GPU ran the test: by its sensor, or where that tells nothing, by the engine's own list.
bool ran_the_test(const Run& run, const Traces& traces, std::size_t number) {
  const Gpu& gpu = run.hardware->gpus[number];
  if (!gpu.has_sensor || number >= run.sensors.size()) return gpu.device.has_value();
  if (traces.gpus_in_use().empty()) return gpu.device.has_value();
  return std::ranges::contains(traces.gpus_in_use(), &run.sensors[number], &Traces::Trace::info);
}

json::value count_of_gpus_used(const Run& run, const Traces& traces) {
  std::size_t count = 0;
  for (std::size_t i = 0; i < run.hardware->gpus.size(); ++i) count += ran_the_test(run, traces, i) ? 1 : 0;
  return count > 0 ? json::value(count) : json::value();
}

// Lists the machine's GPUs. The GPUs that ran the test come first.
json::array result_gpus(const Run& run, const Traces& traces) {
  json::array used;
  json::array unused;
  for (std::size_t i = 0; i < run.hardware->gpus.size(); ++i) {
    const Gpu& gpu = run.hardware->gpus[i];
    json::array& list = ran_the_test(run, traces, i) ? used : unused;
    const MaybeText pcie = gpu.has_sensor && i < run.sensors.size() ? run.sensors[i].pcie : std::nullopt;
    list.push_back(json::object{{"model", gpu.model},
                                {"vram_gb", as_gb(gpu.memory_bytes)},
                                {"driver", encode(gpu.driver)},
                                {"runtime", encode(gpu.runtime)},
                                {"power_limit_w", encode(gpu.power_limit_w)},
                                {"pcie", encode(pcie)}});
  }
  used.insert(used.end(), unused.begin(), unused.end());
  return used;
}

json::object rig_result(const Run& run, const RigSettings& settings, const Traces& traces) {
  const RigTest& test = settings.test;
  json::object result;
  for (const ResultField& field : kResultFields) put_at(result, field.path, nullptr);
  const Hardware& hardware = *run.hardware;
  const Telemetry& seen = *run.telemetry;
  const auto& files = run.launch->files;
  const auto model_file = std::ranges::find_if(files, [](const auto& file) { return file.first.ends_with(".gguf"); });
  const json::object known{{"schema", kResultSchema},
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
                           {"test.gpus_used", count_of_gpus_used(run, traces)},
                           {"telemetry.idle_w", rounded(idle_watts(settings, traces))},
                           {"telemetry.power_w.max", rounded(seen.max_power_w)},
                           {"telemetry.temp_c.max", encode(seen.max_temperature_c)},
                           {"telemetry.vram_used_gb.max", as_gb(seen.peak_vram_bytes)},
                           {"telemetry.throttled", encode(run.throttled)},
                           {"gpus", result_gpus(run, traces)}};
  for (const auto& [path, value] : known) put_at(result, path, value);
  for (const DepthRow& row : rows_of<DepthRow>(run)) {
    if (row.reads_a_prompt()) {
      const std::string path = "test.prefill_tps." + row.name.substr(2);
      if (std::ranges::contains(kResultFields, path, &ResultField::path)) put_at(result, path, rounded(row.tok_s));
    } else if (row.generates()) {
      put_at(result, "test.decode_tps", rounded(row.tok_s));
      put_at(result, "telemetry.power_w.avg", rounded(row.power_w));
      put_at(result, "telemetry.power_scope", row.gpu_energy ? encode(row.gpu_energy->scope) : nullptr);
    }
  }
  derive_joules(result);
  return result;
}

}  // namespace

void derive_rig(Run& run, const Raw& raw) {
  const auto settings = decode<RigSettings>(run.settings);
  const Windows timed = run.protocol.starts_with(kRigByOllama) ? derive_ollama_rig(run, raw, settings.test)
                                                               : derive_bench_tests(run, raw);
  const bool sound = !run.abandoned_for && !run.interrupted_by && run.changes.empty() && first_failure(run) == nullptr;
  RigFindings findings;
  if (sound && run.hardware && run.launch) findings.result = rig_result(run, settings, Traces(run, raw, timed));
  run.findings.set(std::move(findings));
}

}  // namespace tokdyno
