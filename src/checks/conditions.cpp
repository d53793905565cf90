#include "checks/conditions.hpp"

#include "figures/telemetry.hpp"

namespace tokdyno {
namespace {

constexpr double kSteadySeconds = 5;

std::string why_no_gpu(const Run& run, const Traces& traces) {
  if (!run.hardware) return "the server runs on another machine";
  if (run.hardware->gpus.empty()) return "this machine has no GPU that tokdyno can read";
  if (!traces.gpus_in_use().empty()) return "";
  const auto is_used_and_has_no_sensor = [](const Gpu& gpu) { return gpu.device && !gpu.has_sensor; };
  if (std::ranges::any_of(run.hardware->gpus, is_used_and_has_no_sensor))
    return "tokdyno can read no sensor of this GPU";
  const auto may_be_shared = [](const SensorInfo& info) { return info.was_busy_before && !info.holds_engine; };
  if (std::ranges::any_of(run.sensors, may_be_shared))
    return "a GPU was busy before the run began, and its processes cannot be seen from here";
  return "the engine was not seen on any GPU";
}

void explain_unknowns(Run& run, const Traces& traces, const std::vector<RowEnergy>& rows) {
  const auto any_row_lacks = [&](Figure Efficiency::* figure) {
    return std::ranges::any_of(rows, [&](const RowEnergy& row) { return row.was_measured && !(row.figures->*figure); });
  };
  const std::string no_gpu = why_no_gpu(run, traces);
  // The lack of a GPU explains every GPU figure. `otherwise` is the reason where there was one.
  const auto explain = [&](const char* figure, const char* otherwise) {
    run.unknown[figure] = no_gpu.empty() ? otherwise : no_gpu;
  };
  if (any_row_lacks(&Efficiency::power_w))
    explain("power_w", "a row without it worked for under 0.5 s, or the GPU's readings had a gap or were impossible");
  if (!run.throttled)
    explain("throttled",
            "the GPU's throttle reasons were missing for a time, or it showed one even when cool and idle");
  if (!run.telemetry || !run.telemetry->peak_vram_bytes)
    explain("peak_vram_bytes", "the GPU did not report its memory all the time");
  if (any_row_lacks(&Efficiency::cpu_power_w)) {
    const bool has_a_cpu_sensor = !std::ranges::all_of(run.sensors, &SensorInfo::gpu);
    const char* on_this_machine = has_a_cpu_sensor ? "the timed work took under 0.5 s" : "no readable counter";
    run.unknown["cpu_power_w"] = run.hardware ? on_this_machine : no_gpu;
  }
}

// Where the model ran.
struct Placement {
  enum Where { unknown, gpu, partly_cpu, cpu };
  Where where = unknown;
  std::string evidence;  // for a model that is not wholly on the GPU
};

// Embeddings stay on the CPU in any case, so a model with this share of its bytes on the GPU is wholly there.
constexpr double kLeastShareOfTheBytes = 0.7;

Placement placement_by_log(const Run& run) {
  const ModelPlacement& logged = *run.launch->placement;
  if (!logged.uses_a_gpu()) return {Placement::cpu, "the engine put every layer in system memory"};
  if (logged.gpu_layers < logged.layers) {
    return {Placement::partly_cpu, fmt::format("the engine put {} of its {} layers on the GPU",
                                               logged.gpu_layers.value_or(0), *logged.layers)};
  }
  if (run.launch->kept_on_cpu)
    return {Placement::partly_cpu, "the config keeps " + *run.launch->kept_on_cpu + " on the CPU"};
  if (const Figure share = divide(logged.gpu_bytes(), run.server.model_bytes); share && *share < kLeastShareOfTheBytes)
    return {Placement::partly_cpu, fmt::format("only {:.0f}% of the model is on the GPU", 100 * *share)};
  return {Placement::gpu};
}

// Names the engine's GPUs, as in "Vulkan0, AMD Radeon RX 7900 XTX".
std::string devices_in_words(const Run& run) {
  Strings names;
  for (const Device& device : run.launch ? run.launch->devices : std::vector<Device>())
    names.push_back(fmt::format("{}, {}", device.name, device.model));
  return names.empty() ? "" : ": " + join(names, "; ");
}

Placement find_placement(const Run& run, const Traces& traces) {
  const ServerInfo& server = run.server;
  if (run.launch && run.launch->cpu_only_build) return {Placement::cpu, "this build of the engine finds no GPU"};
  if (server.model_gpu_bytes == 0) return {Placement::cpu, "the server has the whole model in system memory"};
  if (run.launch && run.launch->placement && !server.model_gpu_bytes) return placement_by_log(run);
  // With fitting off, llama.cpp puts the layers that it is told to on the GPUs that it lists, or fails.
  const bool has_devices = run.launch && !run.launch->devices.empty();
  if (has_devices && !run.launch->kept_on_cpu) return {Placement::gpu};
  const bool has_gpu = run.hardware && !run.hardware->gpus.empty();
  const bool seen_on_no_gpu =
      std::ranges::all_of(run.sensors, [](const SensorInfo& info) { return !info.gpu || info.holds_engine == false; });
  if (!server.model_gpu_bytes && has_gpu && seen_on_no_gpu && !has_devices)
    return {Placement::cpu, "the engine's process is on no GPU"};
  if (run.launch && run.launch->kept_on_cpu)
    return {Placement::partly_cpu, "the config keeps " + *run.launch->kept_on_cpu + " on the CPU"};

  Count bytes_on_gpu = server.model_gpu_bytes;
  if (!bytes_on_gpu) {
    for (const auto& trace : traces.gpus_in_use()) add_to(bytes_on_gpu, trace.info->engine_bytes);
  }
  const double least_share = server.model_gpu_bytes ? 0.99 : kLeastShareOfTheBytes;
  if (const Figure share = divide(bytes_on_gpu, server.model_bytes); share && *share < least_share)
    return {Placement::partly_cpu, fmt::format("only {:.0f}% of the model is on the GPU", 100 * *share)};
  return {bytes_on_gpu || !traces.gpus_in_use().empty() ? Placement::gpu : Placement::unknown};
}

Check check_placement(Run& run, const Traces& traces) {
  const auto [where, evidence] = find_placement(run, traces);
  if (where == Placement::cpu && run.launch && run.launch->gpu_asked) {
    return {"placement", Verdict::fail,
            fmt::format("The config asks for the GPU, but the model ran on the CPU: {}. Install a GPU build of the "
                        "engine, or set gpu_layers = 0.",
                        evidence)};
  }
  const bool no_gpu_here = run.hardware && run.hardware->gpus.empty();
  // Method 1 takes a machine on which no GPU was found for proof of the CPU, though a GPU may merely lack sensors.
  const bool assumes_cpu = where == Placement::unknown && run.method < 2;
  if (no_gpu_here && (where == Placement::cpu || assumes_cpu))
    return {"placement", Verdict::pass, "No GPU was found on this machine."};
  if (where == Placement::unknown)
    return {"placement", Verdict::unknown, "Nothing shows whether the model ran on a GPU."};
  if (where == Placement::gpu)
    return {"placement", Verdict::pass, "The model ran on the GPU" + devices_in_words(run) + "."};

  const bool wholly = where == Placement::cpu;
  run.tags.emplace_back(wholly ? "on CPU" : "partly on CPU");
  return {"placement", Verdict::warn,
          fmt::format("The model ran {} on the CPU: {}. {}", wholly ? "wholly" : "partly", evidence,
                      wholly ? "If there is a GPU to use, check the engine's build and its GPU layers."
                             : "A smaller quantisation or context may fit the GPU, and be much faster.")};
}

bool counter_and_samples_disagree(const Energy& energy) {
  constexpr double kLargestDifference = 0.1;
  if (energy.method != "counter" || !energy.integrated_j) return false;
  return std::abs(*energy.integrated_j / energy.joules - 1) > kLargestDifference;
}

// Warns where a row was too short for its energy to be trusted, or where the counter and the power samples disagree.
std::optional<Check> check_energy(const std::vector<RowEnergy>& rows) {
  std::optional<Check> check;
  for (const RowEnergy& row : rows) {
    const std::optional<Energy>& energy = row.figures->gpu_energy;
    if (!energy) continue;
    const std::string_view name = row.name;
    if (energy->seconds < kSteadySeconds) {
      check = {"energy", Verdict::warn,
               fmt::format("'{}' worked for only {:.1f} s. Sensors lag, so energy over less than 5 s is rough and "
                           "tends to read low.",
                           name, energy->seconds)};
    } else if (counter_and_samples_disagree(*energy)) {
      return Check{"energy", Verdict::warn,
                   fmt::format("For '{}' the energy counter gives {:.0f} J and the power samples {:.0f} J. The "
                               "counter's figure is shown.",
                               name, energy->joules, *energy->integrated_j)};
    } else if (!check) {
      check = {"energy", Verdict::pass, fmt::format("Scope: {}. Method: {}.", energy->scope, energy->method)};
    }
  }
  return check;
}

}  // namespace

void check_launch(const Launch& launch, std::vector<Check>& checks) {
  if (!launch.mismatches.empty()) {
    checks.push_back({"settings", Verdict::fail,
                      "The engine did not run as configured: " + join(launch.mismatches, "; ") +
                          ". Change the config to what it can do."});
  } else if (!launch.untranslated.empty()) {
    checks.push_back(
        {"settings", Verdict::warn,
         "llama-bench has no form of " + join(launch.untranslated, ", ") + ", so this ladder ran without."});
  } else if (launch.read_back.empty()) {
    checks.push_back({"settings", Verdict::unknown, "The engine reports none of the config's settings."});
  } else {
    checks.push_back({"settings", Verdict::pass, "The engine confirmed " + join(launch.read_back, ", ") + "."});
  }
  checks.push_back(check_clean_start(launch));
}

Check check_clean_start(const Launch& launch) {
  if (!launch.start_warnings.empty()) return {"clean_start", Verdict::warn, join(launch.start_warnings, " ")};
  return {"clean_start", Verdict::pass, "The run held the lock, and no GPU that tokdyno can read was in use or hot."};
}

void derive_conditions(Run& run, const Raw& raw, const Traces& traces, const Windows& timed,
                       const std::vector<RowEnergy>& rows) {
  if (run.hardware) summarise_telemetry(run, raw, traces, timed);
  explain_unknowns(run, traces, rows);
  if (run.launch) check_launch(*run.launch, run.checks);
  run.checks.push_back(check_placement(run, traces));
  if (run.throttled == true) {
    run.checks.push_back({"throttling", Verdict::warn,
                          "The GPU slowed itself for heat or a power fault, so this run feeds no headline. Improve its "
                          "cooling or lower its power limit."});
  }
  if (auto energy = check_energy(rows)) run.checks.push_back(std::move(*energy));
  if (run.hardware && run.hardware->on_battery == true) {
    run.checks.push_back(
        {"mains_power", Verdict::warn, "The machine ran on battery, which usually lowers its clocks. Plug it in."});
  }
}

}  // namespace tokdyno
