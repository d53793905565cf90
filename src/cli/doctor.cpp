#include "setup/doctor.hpp"
#include "base/subcommand.hpp"
#include "command/flags.hpp"
#include "report/conditions.hpp"
#include "view/cells.hpp"
#include "view/style.hpp"
#include "view/table.hpp"

namespace tokdyno {
namespace {

Table readings_table(const Diagnosis& diagnosis) {
  Table table{.header = {"Sensor", "Energy", "Power, W", "°C", "MHz", "Busy, %", "Memory used", "Throttled"},
              .text_columns = 2};
  const std::string unknown(kUnknownCell);
  const auto whole = [&](const Count& value) { return value ? std::to_string(*value) : unknown; };
  for (const auto& [info, latest, energy] : diagnosis.sensors) {
    std::string throttled = unknown;
    if (latest.throttle_bits) throttled = (*latest.throttle_bits & info.throttle_mask) != 0 ? "yes" : "no";
    table.rows.push_back({info.gpu ? fmt::format("GPU {}: {}", table.rows.size(), info.name) : info.name,
                          energy ? fmt::format("{}, {}", energy->method, energy->scope) : "none",
                          format_figure(energy ? divide(energy->joules, energy->seconds) : std::nullopt),
                          whole(latest.temperature_c), whole(latest.clock_mhz), whole(latest.busy_percent),
                          latest.memory_bytes ? format_bytes(*latest.memory_bytes) : unknown, throttled});
  }
  return table;
}

std::string render_diagnosis(const Diagnosis& diagnosis) {
  const Hardware& hardware = diagnosis.hardware;
  Table facts{.header = {"", ""}, .text_columns = 2};
  facts.rows = {{"Machine", fmt::format("{} ({}, Linux {})", diagnosis.machine, hardware.os, hardware.kernel)},
                {"CPU", fmt::format("{}, {}, {} of RAM", hardware.cpu, counted(hardware.cores, "core"),
                                    format_bytes(hardware.ram_bytes.value_or(0)))}};
  for (std::size_t number = 0; number < hardware.gpus.size(); ++number) {
    const Gpu& gpu = hardware.gpus[number];
    std::string text = describe_gpu(gpu);
    text += gpu.has_sensor ? ", driver " + gpu.driver.value_or("unknown") : ", no sensors";
    if (gpu.device) text += ", llama.cpp's " + *gpu.device;
    facts.rows.push_back({fmt::format("GPU {}", number), text});
  }
  if (hardware.gpus.empty()) facts.rows.push_back({"GPU", "none found: speeds are measured, and GPU figures are null"});
  if (hardware.on_battery == true) facts.rows.push_back({"Power", "on battery: plug it in before measuring"});
  for (const auto& [program, path] : diagnosis.programs) {
    if (path) facts.rows.push_back({program, *path});
  }
  facts.rows.push_back(
      {"Running", diagnosis.servers.empty() ? "no engine on the usual ports" : join(diagnosis.servers, ", ")});
  facts.rows.push_back({"Lab", diagnosis.lab});
  facts.rows.push_back({"Settings", diagnosis.settings + (diagnosis.hosted_model ? " (with a hosted model)" : "")});

  std::string out = facts.plain();
  if (!diagnosis.sensors.empty()) out += "\n" + readings_table(diagnosis).plain();
  if (!diagnosis.missing.empty()) out += "\n" + styled("To measure more", Style::bold) + "\n";
  for (const std::string& advice : diagnosis.missing) out += paragraph("  ", 2, advice);
  return out;
}

}  // namespace

Action define_doctor(CLI::App& app) {
  struct Flags : LabFlags {
    double seconds = 1;
  };
  const auto flags = std::make_shared<Flags>();
  flags->add_to(app);
  app.add_option("--seconds", flags->seconds, "How long to watch the sensors (1)")
      ->type_name("N")
      ->check(between(0.5, 3600));
  return [flags] {
    const Diagnosis diagnosis = diagnose(Lab::locate(flags->lab), flags->seconds);
    print(flags->json ? dump_pretty(encode(diagnosis)) : render_diagnosis(diagnosis));
    return 0;
  };
}

}  // namespace tokdyno
