#include <fstream>

#include "base/console.hpp"
#include "engine/llama_cpp_launch.hpp"
#include "measure/depth.hpp"

namespace tokdyno {
namespace {

// Filling a deep context on a CPU prints nothing for a long time.
constexpr std::int64_t kBenchPatience = 12;

// Follows llama-bench's output. Its own test_time is stamped too early to be of use, so each repetition's start is the
// arrival of its progress line.
class BenchReader {
 public:
  explicit BenchReader(Recording& recording) : recording_(recording), log_(recording.private_file("llama-bench.log")) {}

  std::string recent;  // for a death notice

  void take(std::string_view line, Nanos arrived) {
    log_ << line << '\n';
    if (const auto start = line.find("llama-bench: benchmark "); start != std::string_view::npos) {
      show_progress(std::string(line.substr(start)));
      const bool timed = contains(line, ": prompt run ") || contains(line, ": generation run ");
      if (timed) starts_.push_back(arrived - recording_.origin());
    } else if (const json::value row = try_parse_json(line).value_or(nullptr); at(row, "samples_ns").is_array()) {
      take_row(row);
    } else {
      recent = recent.substr(recent.size() - std::min<std::size_t>(recent.size(), 8192)) + std::string(line) + '\n';
    }
  }

 private:
  void take_row(const json::value& row) {
    recording_.raw.tests.push_back({.prompt_tokens = integer_at(row, "n_prompt").value_or(0),
                                    .generated_tokens = integer_at(row, "n_gen").value_or(0),
                                    .depth = integer_at(row, "n_depth").value_or(0),
                                    .samples_ns = decode<std::vector<Nanos>>(at(row, "samples_ns")),
                                    .starts_ns = std::exchange(starts_, {})});
    if (recording_.raw.tests.size() > 1) return;
    ServerInfo& server = recording_.run.server;
    Launch& launch = *recording_.run.launch;
    server.version = fmt::format("b{}-{}", plain_text(at(row, "build_number")), text_at(row, "build_commit"));
    server.model_bytes = integer_at(row, "model_size");
    // It repeats n_gpu_layers as asked, even where there is no GPU to put them on.
    if (at(row, "gpu_info") == "") launch.cpu_only_build = true;
    for (const auto& [key, field] : {std::pair{"threads", "n_threads"},
                                     {"batch", "n_batch"},
                                     {"micro_batch", "n_ubatch"},
                                     {"kv_type_k", "type_k"},
                                     {"kv_type_v", "type_v"},
                                     {"flash_attention", "flash_attn"},
                                     {"cpu_moe_layers", "n_cpu_moe"}}) {
      const auto as_text = [](const json::value& value) {
        return value.is_bool() ? std::to_string(int{value.get_bool()}) : plain_text(value);
      };
      if (at(row, field).is_null() || (std::string_view(key) == "cpu_moe_layers" && at(row, field) == 999)) continue;
      if (as_text(at(row, field)) == as_text(launch.settings.at(key))) {
        launch.read_back.emplace_back(key);
      } else {
        launch.mismatches.push_back(
            fmt::format("{} is {}, not {}", key, plain_text(at(row, field)), plain_text(launch.settings.at(key))));
      }
    }
  }

  Recording& recording_;
  std::ofstream log_;
  std::vector<Nanos> starts_;
};

}  // namespace

Outcome measure_bench_ladder(Guard& guard, const Target& target, const DepthOptions& depth) {
  if (!has_llama_bench(target))
    refuse("llama-bench needs a llama.cpp config or a model file. Use --via server for this target.");
  const json::value config = target.config->settings;
  Recording recording(guard, target, "depth");
  DepthOptions whole_seconds = depth;
  whole_seconds.pause_s = std::ceil(depth.pause_s);
  Options no_requests = guard.options;
  no_requests.extra_body = {};
  const DepthSettings settings = plan_ladder(recording.run, no_requests, whole_seconds, "llama-bench",
                                             *integer_at(config, "context") / *integer_at(config, "slots"));

  LaunchPlan plan = plan_llama_bench(*target.config);
  plan.command.words.insert(
      plan.command.words.end(),
      {"-p", std::to_string(settings.prompt_tokens), "-n", std::to_string(settings.generated_tokens), "-d",
       fmt::format("{}", fmt::join(settings.depths, ",")), "-r", std::to_string(settings.repeat), "--delay",
       fmt::format("{:.0f}", settings.pause_s), "-o", "jsonl", "--progress"});
  if (guard.options.warmup == 0) plan.command.words.emplace_back("--no-warmup");
  recording.host(plan);
  say(fmt::format("Running llama-bench for {}: {}.", target.config->name,
                  counted(2 * std::ssize(settings.depths), "test")));
  return recording.finish([&] {
    BenchReader reader(recording);
    int status = 0;
    try {
      status = run_lines(plan.command, kBenchPatience * guard.options.timeout,
                         [&](std::string_view line, Nanos arrived) { reader.take(line, arrived); });
    } catch (const Failure& silence) {
      throw Abandoned(silence.what());
    }
    if (status != 0 || recording.raw.tests.size() != 2 * settings.depths.size()) {
      throw Abandoned(fmt::format("After {}, {}", counted(std::ssize(recording.raw.tests), "test"),
                                  describe_death("llama-bench", status, reader.recent)));
    }
  });
}

}  // namespace tokdyno
