#pragma once

#include <array>

#include "formats/json.hpp"

namespace tokdyno {

// The leaderboard's result format. Only these fields are ever sent or kept.
inline constexpr std::string_view kResultSchema = "runitlocal-bench/1";
struct ResultField {
  enum Type { text, number, whole, flag };
  std::string_view path;
  Type type = text;
  double most = 0;
};
inline constexpr std::array kResultFields{ResultField{"schema"},
                                          ResultField{"date"},
                                          ResultField{"system.os"},
                                          ResultField{"system.cpu.model"},
                                          ResultField{"system.cpu.cores", ResultField::whole, 4096},
                                          ResultField{"system.cpu.threads", ResultField::whole, 16384},
                                          ResultField{"system.ram.total_gb", ResultField::number, 65536},
                                          ResultField{"engine.name"},
                                          ResultField{"engine.version"},
                                          ResultField{"engine.backend"},
                                          ResultField{"test.tier"},
                                          ResultField{"test.model"},
                                          ResultField{"test.quant"},
                                          ResultField{"test.model_sha256"},
                                          ResultField{"test.gpus_used", ResultField::whole, 16},
                                          ResultField{"test.decode_tps", ResultField::number, 5000},
                                          ResultField{"test.prefill_tps.512", ResultField::number, 1e6},
                                          ResultField{"test.prefill_tps.4096", ResultField::number, 1e6},
                                          ResultField{"test.prefill_tps.16384", ResultField::number, 1e6},
                                          ResultField{"telemetry.idle_w", ResultField::number, 20000},
                                          ResultField{"telemetry.power_w.avg", ResultField::number, 20000},
                                          ResultField{"telemetry.power_w.max", ResultField::number, 20000},
                                          ResultField{"telemetry.power_scope"},
                                          ResultField{"telemetry.temp_c.max", ResultField::number, 150},
                                          ResultField{"telemetry.vram_used_gb.max", ResultField::number, 8192},
                                          ResultField{"telemetry.throttled", ResultField::flag}};
inline constexpr std::array kResultGpuFields{
    ResultField{"model"},   ResultField{"vram_gb", ResultField::number, 2048},       ResultField{"driver"},
    ResultField{"runtime"}, ResultField{"power_limit_w", ResultField::number, 5000}, ResultField{"pcie"}};

// Sets a field by its dotted path.
void put_at(json::object& root, std::string_view path, json::value value);
// Fills in derived.joules_per_token.
void derive_joules(json::object& result);

}  // namespace tokdyno
