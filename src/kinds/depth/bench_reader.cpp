#include "kinds/depth/bench_reader.hpp"

#include <fstream>

#include "engine/llama_cpp_launch.hpp"
#include "measure/repeats.hpp"
#include "os/files.hpp"
#include "os/interrupt.hpp"

namespace tokdyno {
namespace {

// llama-bench may be silent for this many timeouts, since it prints nothing while it fills a deep context on a CPU.
constexpr std::int64_t kBenchPatience = 12;

void note_build(Run& run, const json::value& row) {
  ServerInfo& server = run.server;
  Launch& launch = *run.launch;
  server.version = fmt::format("b{}-{}", plain_text(at(row, "build_number")), text_at(row, "build_commit"));
  server.model_bytes = integer_at(row, "model_size");
  // llama-bench repeats n_gpu_layers as asked, even where there is no GPU to put them on.
  // ik_llama.cpp names only some makers' GPUs, and has a field for each backend.
  if (at(row, "mla_attn").is_number()) server.engine = kIkLlamaCpp;
  for (const auto& [field, backend] :
       {std::pair{"cuda", "CUDA"}, {"vulkan", "Vulkan"}, {"metal", "Metal"}, {"sycl", "SYCL"}}) {
    if (!launch.backend && flag_at(row, field) == true) launch.backend = backend;
  }
  const bool never_names_its_gpu = flag_at(row, "vulkan") == true || flag_at(row, "metal") == true;
  if (at(row, "gpu_info") == "" && !never_names_its_gpu) {
    launch.cpu_only_build = true;
    launch.backend = launch.backend.value_or("CPU");
  }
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
    if (at(row, field).is_null() || !launch.settings.contains(key)) continue;
    constexpr int kAllLayers = 999;
    if (std::string_view(key) == "cpu_moe_layers" && at(row, field) == kAllLayers) continue;
    if (as_text(at(row, field)) == as_text(launch.settings.at(key))) {
      launch.read_back.emplace_back(key);
    } else {
      launch.mismatches.push_back(
          fmt::format("{} is {}, not {}", key, plain_text(at(row, field)), plain_text(launch.settings.at(key))));
    }
  }
}

void add_up(std::optional<Contention>& total, const Contention& more) {
  if (!total) {
    total = more;
    return;
  }
  total->watched_ns += more.watched_ns;
  for (const auto field :
       {&Contention::engine_cpu_ns, &Contention::engine_wait_ns, &Contention::others_cpu_ns, &Contention::stolen_ns,
        &Contention::major_faults, &Contention::reclaimed_pages, &Contention::others_gpu_ns})
    add_to((*total).*field, more.*field);
  total->others_memory_percent = std::max(total->others_memory_percent, more.others_memory_percent);
}

// One launch of llama-bench.
class BenchReader {
 public:
  explicit BenchReader(Recording& recording) : recording_(recording) {}

  // Runs llama-bench, and adds its tests to the raw data, also where it ends early.
  void run(Command command, std::size_t tests) {
    command.title = "llama-bench";
    command.output_file = results_;
    int status = 0;
    try {
      status = run_lines(command, kBenchPatience * recording_.options().timeout,
                         [this](std::string_view line, Nanos arrived) { take_line(line, arrived); });
    } catch (const Interrupted&) {
      store_tests();
      throw;
    } catch (const Failure& silence) {
      store_tests();
      throw Abandoned(silence.what());
    }
    const std::size_t stored = store_tests();
    if (status != 0 || stored != tests) {
      throw Abandoned(fmt::format("After {}, {}", counted(static_cast<std::int64_t>(stored), "test"),
                                  fault_of_exit("llama-bench", status, recent_).whole_text()));
    }
  }

 private:
  void take_line(std::string_view line, Nanos arrived) {
    constexpr std::string_view kProgress = "llama-bench: benchmark ";
    log_ << line << '\n';
    if (take_csv_line(line, arrived)) return;
    const auto start = line.find(kProgress);
    if (start == std::string_view::npos) {
      recent_ = fmt::format("{}{}\n", tail_of(recent_, 8192), line);
      return;
    }
    end_repetition();
    show_progress(std::string(line.substr(start)));
    if (!contains(line, ": prompt run ") && !contains(line, ": generation run ")) {
      recording_.note_build_files();
      return;
    }
    // The line goes on with the test's number, as in "2/6: prompt run 1/5".
    const std::string_view progress = line.substr(start + kProgress.size());
    const std::int64_t test_number = to_integer(split(progress, '/').front()).value_or(0);
    running_ = &watched_[test_number];
    // llama-bench stamps its own test_time too early to be of use, so a repetition starts when this line arrives.
    running_->starts_ns.push_back(arrived - recording_.origin());
    recording_.end_warm_up();
    recording_.witness()->expect_threads_to_end();
    recording_.witness()->begin();
  }

  // A build with no --progress prints a CSV header as it starts, and a line of quoted cells as each test ends.
  bool take_csv_line(std::string_view line, Nanos arrived) {
    const bool ends_a_test = line.starts_with('"') && running_ != nullptr && shows_only_results_;
    if (!ends_a_test && !line.starts_with("build_commit,")) return false;
    shows_only_results_ = true;
    if (ends_a_test) {
      recording_.note_build_files();
      ends_ns_.push_back(arrived - recording_.origin());
      show_progress(fmt::format("llama-bench: {} done", counted(std::ssize(ends_ns_), "test")));
    }
    end_repetition();
    running_ = &watched_[std::ssize(ends_ns_) + 1];
    recording_.end_warm_up();
    recording_.witness()->expect_threads_to_end();
    recording_.witness()->begin();
    return true;
  }

  // Works back from the end of a test to the start of each repetition. They follow each other without a gap, unless
  // each first fills the context.
  static std::vector<Nanos> starts_before(Nanos end, const BenchTest& test) {
    if (test.depth > 0) return {};
    std::vector<Nanos> starts(test.samples_ns.size());
    for (std::size_t i = starts.size(); i > 0; --i) {
      end -= test.samples_ns[i - 1];
      starts[i - 1] = end;
    }
    return starts;
  }

  void end_repetition() {
    if (running_ != nullptr) add_up(running_->machine, recording_.witness()->end());
    running_ = nullptr;
  }

  // Adds the tests of llama-bench's result file to the raw data, and returns how many there were.
  std::size_t store_tests() {
    end_repetition();
    log_.flush();
    recording_.note_placement(recording_.private_file("llama-bench.log"));
    std::size_t stored = 0;
    for (const json::value& row : find_json_objects(read_if_present(results_).value_or(""), 8, 10'000).objects) {
      if (!at(row, "samples_ns").is_array()) continue;
      if (recording_.raw.tests.empty()) note_build(recording_.run, row);
      ++stored;
      BenchTest test = watched_[static_cast<std::int64_t>(stored)];
      test.prompt_tokens = integer_at(row, "n_prompt").value_or(0);
      test.generated_tokens = integer_at(row, "n_gen").value_or(0);
      test.depth = integer_at(row, "n_depth").value_or(0);
      test.samples_ns = decode<std::vector<Nanos>>(at(row, "samples_ns"));
      // In ik_llama.cpp's test "tg128@pp4096", the prompt is the depth.
      if (contains(text_at(row, "test"), "@pp")) test.depth = std::exchange(test.prompt_tokens, 0);
      if (stored <= ends_ns_.size()) test.starts_ns = starts_before(ends_ns_[stored - 1], test);
      recording_.raw.tests.push_back(std::move(test));
    }
    return stored;
  }

  Recording& recording_;
  const Path results_ = recording_.private_file(recording_.raw.tests.empty()
                                                    ? "llama-bench.json"
                                                    : fmt::format("llama-bench-{}.json", recording_.raw.tests.size()));
  std::ofstream log_{recording_.private_file("llama-bench.log"), std::ios::app};
  std::string recent_;                         // llama-bench's last lines, in case it fails
  std::map<std::int64_t, BenchTest> watched_;  // by llama-bench's number for the test
  BenchTest* running_ = nullptr;
  bool shows_only_results_ = false;
  std::vector<Nanos> ends_ns_;  // of each test, where llama-bench shows only that
};

Command for_one_test(Command command, const BenchTest& test) {
  Strings& words = command.words;
  bool takes_depths_as_tests = false;
  for (auto pair = std::ranges::find(words, "-gp"); pair != words.end(); pair = std::ranges::find(words, "-gp")) {
    words.erase(pair, pair + 2);
    takes_depths_as_tests = true;
  }
  const bool is_a_depth_test = takes_depths_as_tests && test.depth > 0;
  if (is_a_depth_test) append(words, {"-gp", fmt::format("{},{}", test.depth, test.generated_tokens)});
  for (const auto& [flag, value] :
       {std::pair{"-p", test.prompt_tokens}, {"-n", is_a_depth_test ? 0 : test.generated_tokens}, {"-d", test.depth}}) {
    const auto given = std::ranges::find(words, flag);
    if (given != words.end()) *(given + 1) = std::to_string(value);
  }
  return command;
}

}  // namespace

void run_llama_bench(Recording& recording, const Command& command, std::size_t tests) {
  BenchReader(recording).run(command, tests);
  std::deque<BenchTest>& done = recording.raw.tests;
  Repeats repeats(recording);
  for (std::size_t i = 0; i < done.size(); ++i) {
    if (!repeats.wanted(done[i].machine)) continue;
    BenchReader(recording).run(for_one_test(command, done[i]), 1);
    // The new test takes the place after the old one, and is judged next.
    done[i].sent_again = true;
    std::rotate(done.begin() + static_cast<std::ptrdiff_t>(i) + 1, done.end() - 1, done.end());
  }
}

}  // namespace tokdyno
