#include "kinds/rig/plan.hpp"

#include "engine/llama_cpp_launch.hpp"
#include "engine/ollama_launch.hpp"
#include "formats/gguf.hpp"
#include "kinds/rig/results.hpp"
#include "net/download.hpp"
#include "os/files.hpp"
#include "os/machine.hpp"
#include "os/system.hpp"

namespace tokdyno {
namespace {

// A card that is sold as 24 GB reports a little less.
constexpr double kReportedShare = 0.93;

bool agreed(const RigOptions& options, const std::string& question) { return options.yes || confirm(question); }

HttpReply call_link(const std::string& link, std::string body) {
  const Url url = parse_url(link);
  Url root = url;
  root.prefix.clear();
  return fetch({.url = root, .path = url.prefix, .body = std::move(body), .silence = 30 * kSecond});
}

// A tokdyno board says which tests a link takes. Another board may not, and then the built-in tests are used.
RigTests tests_on_offer(const RigOptions& options) {
  const HttpReply reply = options.submit.empty() ? HttpReply() : call_link(options.submit, "");
  const json::value about = try_parse_json(reply.body).value_or(nullptr);
  if (text_at(about, "state") == "done" || text_at(about, "state") == "unknown")
    refuse("that link is used or has expired. Get a new one from the board.");
  if (list_at(about, "tests").empty()) return read_rig_tests(options.tests_file);
  RigTests tests;
  for (const json::value& item : list_at(about, "tests")) tests.push_back(rig_test_from(item));
  return tests;
}

double memory_gb(const GpuCard& card) {
  Count bytes = card.sensor ? card.sensor->gpu->memory_bytes : std::nullopt;
  if (!bytes && card.device) bytes = card.device->memory_bytes;
  // A DGX Spark's driver gives no size, since all of the RAM is the GPU's.
  if (!bytes && card.is_integrated()) bytes = read_machine_memory().total;
  return static_cast<double>(bytes.value_or(0)) / kGiB;
}

// Lists the GPUs as llama-bench sees them, or by their sensors if `program` is empty or gives no list.
GpuCards cards_for_rig(Guard& guard, const Path& program) {
  const DeviceList listed =
      program.empty() ? DeviceList() : kLlamaCppLauncher.list_devices(plan_program({}, program).command);
  if (listed.backend == "CPU" && guard.sensors().has_gpu())
    say(fmt::format("{} finds no GPU, so the run will not be valid. Install a build of llama.cpp for your GPU.",
                    program.string()));
  return list_cards(guard.sensors(), listed.devices, environment());
}

// Returns the GPUs that were asked for, or else those that the engine can use, the largest first. llama.cpp leaves an
// integrated GPU out where there is a card, and so does this.
std::vector<std::int64_t> usable_gpus(const GpuCards& cards, const std::vector<std::int64_t>& asked) {
  const auto card = [&](std::int64_t number) -> const GpuCard& { return cards[static_cast<std::size_t>(number)]; };
  const bool engine_lists_gpus = std::ranges::any_of(cards, [](const GpuCard& any) { return any.device.has_value(); });
  std::vector<std::int64_t> gpus;
  for (std::int64_t number = 0; number < std::ssize(cards); ++number) {
    if (card(number).is_allowed && (card(number).device || !engine_lists_gpus)) gpus.push_back(number);
  }
  if (gpus.empty())
    refuse(
        "the leaderboard is for GPUs. llama-bench lists none, and tokdyno can read none here. Install a build of "
        "llama.cpp for your GPU; `tokdyno doctor` says more.");
  for (const std::int64_t number : asked) {
    if (!std::ranges::contains(gpus, number) || std::ranges::count(asked, number) > 1)
      refuse(
          "--gpu {}: there is no such GPU for this engine and job, or it is named twice. `tokdyno doctor` lists them.",
          number);
  }
  if (!asked.empty()) return asked;
  const auto is_integrated = [&](std::int64_t number) { return card(number).is_integrated(); };
  if (!std::ranges::all_of(gpus, is_integrated)) std::erase_if(gpus, is_integrated);
  std::ranges::stable_sort(gpus, std::greater(), [&](std::int64_t number) { return memory_gb(card(number)); });
  return gpus;
}

// Returns how many of `gpus`, taken in order, the test needs. Returns 0 if they are not enough.
std::size_t cards_needed(const GpuCards& cards, const std::vector<std::int64_t>& gpus, const RigTest& test) {
  double total = 0;
  for (std::size_t count = 1; count <= gpus.size(); ++count) {
    total += memory_gb(cards[static_cast<std::size_t>(gpus[count - 1])]);
    if (total >= kReportedShare * test.memory_gb) return count;
  }
  return 0;
}

// Says how the file differs from the test's model. The text is empty if the file is that model.
std::string mismatch_of(const Path& file, const RigTest& test) {
  const GgufHeader header = read_gguf_header(file);
  const auto bytes = header.file_bytes;
  const auto near = [](double found, double wanted) { return std::abs(found / wanted - 1) <= 0.03; };
  if (test.architecture && header.architecture != test.architecture)
    return fmt::format("its architecture is {}, not {}", excerpt(header.architecture), *test.architecture);
  if (test.params_b && !near(header.parameters / 1e9, *test.params_b))
    return fmt::format("it has {:.3g} billion parameters, not {:.3g}", header.parameters / 1e9, *test.params_b);
  if (header.quantisation && !test.quant.ends_with(*header.quantisation))
    return fmt::format("it is {}, not {}", *header.quantisation, test.quant);
  if (!near(static_cast<double>(bytes), static_cast<double>(test.bytes)))
    return fmt::format("it is {}, not {}", format_bytes(bytes), format_bytes(test.bytes));
  return "";
}

const RigTest& choose_test(const RigTests& tests, const RigOptions& options,
                           const std::function<bool(const RigTest&)>& fits) {
  Strings ids;
  const RigTest* chosen = nullptr;
  for (const RigTest& test : tests) {
    ids.push_back(fmt::format("{} ({:g} GB)", test.id, test.memory_gb));
    const bool has_file = !options.model_file.empty() && mismatch_of(options.model_file, test).empty();
    if (has_file && options.test.empty()) return test;
    if (fits(test) && (chosen == nullptr || test.memory_gb > chosen->memory_gb)) chosen = &test;
  }
  if (!options.test.empty()) chosen = find_test(tests, options.test);
  if (chosen == nullptr && !options.test.empty())
    refuse("there is no test '{}' to take. There are: {}.", excerpt(options.test), join(ids, ", "));
  if (chosen == nullptr) refuse("these GPUs have too little memory for any test: {}", join(ids, ", "));
  return *chosen;
}

bool ollama_has(const RigTest& test) {
  try {
    Config config{.engine = std::string(kOllama.name), .model = test.ollama_tag.value_or("")};
    pin_config(config);
    return true;
  } catch (const BadInput&) {
    return false;
  }
}

Path obtain_model(const RigTest& test, const RigOptions& options) {
  Path file = cache_folder() / "models" / test.repository / test.file;
  std::vector<Path> places{
      file, Path(test.file).filename(),
      home_folder() / ".cache/llama.cpp" / replace_all(test.repository + "/" + test.file, "/", "_")};
  for (const Path& snapshot : list_folder(hub_cache_of(test.repository) / "snapshots"))
    places.push_back(snapshot / test.file);
  if (const auto found = std::ranges::find_if(places, is_file); found != places.end()) return *found;
  if (!agreed(options, fmt::format("Download {} ({}) from {} on Hugging Face, into {}?", test.file,
                                   format_bytes(test.bytes), test.repository, file.parent_path().string())))
    refuse("test {} needs {}. If you have it, give it with --model-file.", test.id, test.file);
  // Without a hash the file may have been packed again since, and its header decides.
  download(hub_file(test.repository, "main", test.file, test.sha256 ? Count(test.bytes) : std::nullopt,
                    test.sha256.value_or("")),
           file);
  return file;
}

}  // namespace

RigPlan plan_rig(Guard& guard, const RigOptions& options) {
  const auto program = find_program(options.llama_bench.empty() ? "llama-bench" : options.llama_bench);
  if (!program && !options.llama_bench.empty()) refuse("--llama-bench: there is no program {}", options.llama_bench);
  if (!program && !find_program(kOllamaLauncher.server_program()))
    refuse("the test needs llama-bench, or else Ollama. Install llama.cpp, or give --llama-bench PATH.");
  if (!options.model_file.empty() && !is_file(options.model_file))
    refuse("--model-file: there is no file {}", options.model_file);
  const GpuCards machine = cards_for_rig(guard, program.value_or(""));
  RigPlan rig{.llama_bench = program.value_or(""), .no_mmap = options.no_mmap};
  rig.gpus = usable_gpus(machine, options.gpus);
  const RigTests tests = tests_on_offer(options);
  rig.test =
      choose_test(tests, options, [&](const RigTest& test) { return cards_needed(machine, rig.gpus, test) > 0; });
  const std::size_t cards = cards_needed(machine, rig.gpus, rig.test);
  if (cards == 0)
    refuse("test {} needs {:g} GB of GPU memory, and these GPUs have less", rig.test.id, rig.test.memory_gb);
  if (options.gpus.empty()) rig.gpus.resize(cards);
  say(fmt::format("Test {}: {} {}, on {}, by {}.", rig.test.id, rig.test.model, rig.test.quant,
                  counted(std::ssize(rig.gpus), "GPU"),
                  program ? "llama-bench" : "Ollama, since there is no llama-bench"));

  if (!program && options.model_file.empty() && ollama_has(rig.test)) {
    rig.model = *rig.test.ollama_tag;
    return rig;
  }
  rig.model = fs::absolute(options.model_file.empty() ? obtain_model(rig.test, options) : Path(options.model_file));
  if (const std::string why = mismatch_of(rig.model, rig.test); !why.empty())
    refuse("{} is not the model of test {}, {}: {}", rig.model, rig.test.id, rig.test.file, why);
  return rig;
}

void submit_rig(const Lab& lab, const Run& run, const RigOptions& options) {
  const std::string later =
      "The result is saved. To send it later: " + lab.command({"rig", "--run", run.id, "--submit", "LINK"});
  const auto question = [&] {
    return fmt::format("Send this result to {}, where it will be public?", parse_url(options.submit).authority());
  };
  if (options.submit.empty() || !agreed(options, question())) {
    say("Nothing was sent. " + later);
    return;
  }
  const HttpReply reply = call_link(options.submit, dump(run.findings.get<RigFindings>().result.value()));
  if (reply.fault != NetFault::none) fail("the board could not be reached: {}.\n{}", reply.problem, later);
  if (reply.status / 100 != 2) fail("the board answered {}: {}\n{}", reply.status, error_message(reply.body), later);
  const json::value answer = try_parse_json(reply.body).value_or(nullptr);
  const std::string page = excerpt(text_at(answer, "url"));
  if (at(answer, "rank").is_number()) {
    say(fmt::format("Sent. It is number {} in its test: {}", plain_text(at(answer, "rank")), page));
  } else {
    say("Sent. " + page);
  }
  if (!text_at(answer, "withdraw_url").empty())
    say("Keep this link to withdraw it: " + excerpt(text_at(answer, "withdraw_url")));
}

}  // namespace tokdyno
