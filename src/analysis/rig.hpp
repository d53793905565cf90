#pragma once

#include "base/files.hpp"
#include "record/run.hpp"

namespace tokdyno {

// One of the leaderboard's tests.
struct RigTest {
  std::string id;
  std::string model;
  std::string quant;
  std::string repository;  // on Hugging Face
  std::string file;
  std::int64_t bytes = 0;
  MaybeText sha256;
  MaybeText ollama_tag;
  double memory_gb = 0;  // of all the GPUs, at least
  MaybeText architecture;
  Figure params_b;
  Figure active_params_b;
  std::vector<std::int64_t> prompts{512, 4096, 16384};
  std::int64_t generate = 128;
  std::int64_t repeat = 3;
  double idle_s = 10;

  // llama-bench's arguments, after the model.
  [[nodiscard]] Strings bench_arguments() const;
};
BOOST_DESCRIBE_STRUCT(RigTest, (),
                      (id, model, quant, repository, file, bytes, sha256, ollama_tag, memory_gb, architecture, params_b,
                       active_params_b, prompts, generate, repeat, idle_s))
using RigTests = std::vector<RigTest>;

// Refuses a test whose texts could not safely go into a command, a path or a prompt.
RigTest rig_test_from(const json::value& item);
// Ours, then those of `file` if it is given. One with the id of ours replaces it.
RigTests read_rig_tests(const Path& file);
const RigTest* find_test(const RigTests& tests, std::string_view id);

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

// The result is in `findings.result`, where the run is valid.
void derive_rig(Run& run, const Raw& raw);

}  // namespace tokdyno
