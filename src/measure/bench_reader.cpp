#include "measure/bench_reader.hpp"

#include <fstream>

#include "base/console.hpp"
#include "base/interrupt.hpp"

namespace tokdyno {
namespace {

// Filling a deep context on a CPU prints nothing for a long time.
constexpr std::int64_t kBenchPatience = 12;

void note_build(Run& run, const json::value& row) {
  ServerInfo& server = run.server;
  Launch& launch = *run.launch;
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
    if (at(row, field).is_null() || !launch.settings.contains(key) ||
        (std::string_view(key) == "cpu_moe_layers" && at(row, field) == 999))
      continue;
    if (as_text(at(row, field)) == as_text(launch.settings.at(key))) {
      launch.read_back.emplace_back(key);
    } else {
      launch.mismatches.push_back(
          fmt::format("{} is {}, not {}", key, plain_text(at(row, field)), plain_text(launch.settings.at(key))));
    }
  }
}

}  // namespace

void run_llama_bench(Recording& recording, Command command, std::size_t tests) {
  const Path results = recording.private_file("llama-bench.json");
  command.words.insert(command.words.begin(), {"/bin/sh", "-c", R"(exec "$@" >"$0")", results});
  std::ofstream log(recording.private_file("llama-bench.log"));
  std::string recent;  // for a death notice
  // Its own test_time is stamped too early to be of use, so a repetition starts when its progress line arrives.
  std::map<std::int64_t, std::vector<Nanos>> starts;
  const auto take_line = [&](std::string_view line, Nanos arrived) {
    constexpr std::string_view kProgress = "llama-bench: benchmark ";
    log << line << '\n';
    const auto start = line.find(kProgress);
    if (start == std::string_view::npos) {
      recent = fmt::format("{}{}\n", tail_of(recent, 8192), line);
      return;
    }
    show_progress(std::string(line.substr(start)));
    if (contains(line, ": prompt run ") || contains(line, ": generation run "))
      starts[to_integer(split(line.substr(start + kProgress.size()), '/').front()).value_or(0)].push_back(
          arrived - recording.origin());
  };
  const auto file_tests = [&] {
    for (const json::value& row : find_json_objects(read_if_present(results).value_or(""), 8, 10'000).objects) {
      if (!at(row, "samples_ns").is_array()) continue;
      if (recording.raw.tests.empty()) note_build(recording.run, row);
      recording.raw.tests.push_back({integer_at(row, "n_prompt").value_or(0), integer_at(row, "n_gen").value_or(0),
                                     integer_at(row, "n_depth").value_or(0),
                                     decode<std::vector<Nanos>>(at(row, "samples_ns")),
                                     starts[std::ssize(recording.raw.tests) + 1]});
    }
  };
  int status = 0;
  try {
    status = run_lines(command, kBenchPatience * recording.options().timeout, take_line);
  } catch (const Interrupted&) {
    file_tests();
    throw;
  } catch (const Failure& silence) {
    file_tests();
    throw Abandoned(replace_all(silence.what(), "/bin/sh", "llama-bench"));
  }
  file_tests();
  if (status != 0 || recording.raw.tests.size() != tests)
    throw Abandoned(fmt::format("After {}, {}", counted(std::ssize(recording.raw.tests), "test"),
                                describe_death("llama-bench", status, recent)));
}

}  // namespace tokdyno
