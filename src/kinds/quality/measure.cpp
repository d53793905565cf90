#include "kinds/quality/measure.hpp"

#include <array>
#include <fstream>

#include "base/hash.hpp"
#include "base/pattern.hpp"
#include "base/scope_exit.hpp"
#include "embedded.hpp"
#include "engine/llama_cpp_tools.hpp"
#include "formats/gguf.hpp"
#include "kinds/quality/kind.hpp"
#include "measure/prompts.hpp"
#include "os/file_hash.hpp"
#include "os/files.hpp"
#include "os/system.hpp"

namespace tokdyno {
namespace {

constexpr std::int64_t kChunkTokens = 512;
constexpr std::size_t kBaselinesKept = 2;
constexpr const char* kDraftExtension = ".part";

// The default text is prose, code and other languages, which no model has been trained on.
std::string own_text() {
  std::string text(embedded::prose_txt);
  for (const Prompt& prompt : standard_prompts()) text += "\n\n" + prompt.messages.back().content;
  return text;
}

// The default baseline is the target for which this is greatest: the largest file, and of equal files, the one whose
// KV cache is least quantised.
std::pair<std::uintmax_t, std::ptrdiff_t> fitness_as_baseline(const Target& target) {
  std::uintmax_t bytes = 0;
  for (const Path& part : gguf_parts(target.config->model)) bytes += fs::file_size(part);
  const auto is_unquantised = [&](const char* key) { return !contains(text_at(target.config->settings, key), "q"); };
  return {bytes, std::ranges::count_if(std::array{"kv_type_k", "kv_type_v"}, is_unquantised)};
}

bool is_draft(const Path& file) { return file.extension() == kDraftExtension; }

struct QualityJob {
  Guard& guard;
  Target baseline;
  std::string text;
  std::int64_t chunks;
  Path predictions;

  // Removes the predictions of older baselines, and refuses if the disk still has no room for this one's.
  void make_room() const {
    make_folder(predictions.parent_path());
    auto old = list_folder(predictions.parent_path());
    // A draft is no baseline. Another command may be writing it, unless it has long been left alone.
    const auto long_ago = fs::file_time_type::clock::now() - std::chrono::days(1);
    for (const Path& file : old) {
      if (is_draft(file) && fs::last_write_time(file) < long_ago) fs::remove(file);
    }
    std::erase_if(old, is_draft);
    std::ranges::sort(old, std::greater(), [](const Path& file) { return fs::last_write_time(file); });
    for (const Path& file : std::span(old).subspan(std::min(old.size(), kBaselinesKept - 1))) fs::remove(file);
    // The file has two bytes for each word of the vocabulary, for each token in the second half of a chunk.
    constexpr std::int64_t kLargestVocabulary = 262144;
    const std::int64_t most_chunks = std::min(chunks, std::ssize(text) / kChunkTokens / 2 + 1);
    const std::int64_t vocabulary = read_gguf_header(baseline.config->model).vocabulary.value_or(kLargestVocabulary);
    const std::int64_t needed = most_chunks * kChunkTokens * vocabulary;
    if (std::cmp_less(fs::space(predictions.parent_path()).available, needed))
      refuse("the baseline's predictions need up to {}, and {} has too little free. Lower --chunks.",
             format_bytes(needed), predictions.parent_path().string());
  }

  [[nodiscard]] Outcome measure(const Target& target, bool is_baseline, bool saves_predictions) const {
    if (!is_baseline && !is_file(predictions))
      fail("{} was not measured, since the baseline failed", target.config->name);
    Recording recording(guard, target, kQuality);
    recording.samples_sensors = false;
    Run& run = recording.run;
    run.protocol = "quality/1";
    run.settings = {{"text_sha256", sha256(text)}, {"chunk_tokens", kChunkTokens}, {"chunks", chunks}};
    if (text != own_text()) run.departures.emplace_back("own text");
    if (!is_baseline)
      run.settings["baseline"] = {
          {"config", baseline.config->name},
          {"config_hash", baseline.lock.hash},
          {"files", encode(baseline.lock.files)},
          {"args", encode(baseline.config->args)},
          {"settings", json::object{{"kv_type_k", at(baseline.config->settings, "kv_type_k")},
                                    {"kv_type_v", at(baseline.config->settings, "kv_type_v")}}}};
    LaunchPlan plan = plan_llama_perplexity(*target.config);
    const Path draft = predictions.string() + kDraftExtension;
    write_file(recording.private_file("text.txt"), text);
    Strings& words = plan.command.words;
    append(words, {"-c", std::to_string(kChunkTokens), "--chunks", std::to_string(chunks), "-f",
                   recording.private_file("text.txt")});
    if (saves_predictions) append(words, {"--kl-divergence-base", draft});
    if (!is_baseline) append(words, {"--kl-divergence-base", predictions, "--kl-divergence"});
    recording.host(plan);
    // This command now holds the lock, so it removes no predictions that another is reading.
    if (saves_predictions) make_room();
    const ScopeExit remove_draft([&] {
      std::error_code absent;
      if (saves_predictions) fs::remove(draft, absent);
    });
    guard.keeps_warm = true;  // heat changes no figure here
    say(fmt::format("Running llama-perplexity for {}{}.", target.config->name,
                    saves_predictions ? ", the baseline" : ""));
    Outcome outcome = recording.finish([&] { run_until_it_reports(recording, plan.command); });
    if (saves_predictions && outcome.run.status == Status::valid) fs::rename(draft, predictions);
    return outcome;
  }

  // llama-perplexity prints from a thread of its own, and does not wait for that thread when it exits. On a busy
  // machine its last lines, which hold the results, can be lost.
  static void run_until_it_reports(Recording& recording, const Command& command) {
    constexpr int kMostAttempts = 6;
    for (int attempt = 0; attempt < kMostAttempts; ++attempt) {
      recording.raw.printed.clear();
      const std::string output = run_perplexity(recording, command);
      const bool has_reported = contains(output, "Final estimate") || contains(output, "Same top p:");
      if (has_reported || contains(output, "negative standard deviation")) return;
    }
  }

  // Returns the end of what it printed.
  static std::string run_perplexity(Recording& recording, Command command) {
    command.title = "llama-perplexity";
    // This matches a line of results, such as "Final estimate: PPL = 5.4 +/- 0.1", but no line that holds a path.
    const Pattern statistic(R"((?:Final estimate|Mean|Same top p)[^/\\]*(?:/PPL.*|\+/-.*)?$)");
    const Pattern count(R"(over (\d+) chunks)");
    std::ofstream log(recording.private_file("llama-perplexity.log"));
    std::string output;
    const auto take_line_of_output = [&](std::string_view line, Nanos /*arrived*/) {
      log << line << '\n';
      output = fmt::format("{}{}\n", tail_of(output, 8192), line);
      show_progress(std::string(line));
      if (const auto found = statistic.find(line)) recording.raw.printed.push_back({found->front()});
      if (const auto found = count.find(line))
        recording.run.settings["scored_tokens"] = *to_integer((*found)[1]) * (kChunkTokens / 2 - 1);
    };
    const Nanos longest_silence = 12 * recording.options().timeout;
    int status = 0;
    try {
      status = run_lines(command, longest_silence, take_line_of_output);
    } catch (const Failure& silence) {
      throw Abandoned(silence.what());
    }
    if (contains(output, "you need at least"))
      refuse("the text is too short: it must have at least {} tokens, which is about 5 KB of English",
             2 * kChunkTokens);
    if (status != 0) throw Abandoned(fault_of_exit("llama-perplexity", status, output).whole_text());
    return output;
  }
};

}  // namespace

std::vector<std::function<Outcome()>> plan_quality(Guard& guard, std::vector<Target> targets,
                                                   std::optional<Target> baseline, const QualityOptions& options) {
  if (baseline) targets.push_back(*baseline);
  for (const Target& target : targets) {
    if (!target.config || !runs_llama_cpp_tools(*target.config))
      refuse(
          "quality runs llama-perplexity, so it takes GGUF files and llama.cpp configs, and {} is neither. `tokdyno "
          "eval` scores any server.",
          target.config ? target.config->name : target.url->text());
  }
  if (!baseline) baseline = *std::ranges::max_element(targets, {}, fitness_as_baseline);
  guard.redactor.learn(*baseline->config);
  std::erase_if(targets, [&](const Target& target) { return target.lock.hash == baseline->lock.hash; });
  const GgufHeader reference = read_gguf_header(baseline->config->model);
  for (const Target& target : targets) {
    const GgufHeader header = read_gguf_header(target.config->model);
    if (header.vocabulary_hash != reference.vocabulary_hash) {
      refuse(
          "{} and {} have different vocabularies ({} and {} tokens), so their predictions cannot be compared. Give "
          "quantisations of one model.",
          target.config->name, baseline->config->name, header.vocabulary.value_or(0), reference.vocabulary.value_or(0));
    }
  }
  const std::string text = options.text.value_or(own_text());
  const std::string key =
      short_hash(dump(json::array{baseline->lock.hash, sha256(text), options.chunks,
                                  file_sha256(plan_llama_perplexity(*baseline->config).command.words.front())}));
  const auto job = std::make_shared<QualityJob>(
      QualityJob{guard, *baseline, text, options.chunks, fs::absolute(cache_folder() / "quality" / key)});
  std::vector<std::function<Outcome()>> measurements;
  if (targets.empty() || !is_file(job->predictions)) {
    measurements.emplace_back(
        [job, saves_predictions = !targets.empty()] { return job->measure(job->baseline, true, saves_predictions); });
  } else {
    // make_room() keeps the newest file.
    fs::last_write_time(job->predictions, fs::file_time_type::clock::now());
    say(fmt::format("The predictions of the baseline, {}, are still on the disk.", baseline->config->name));
  }
  for (const Target& target : targets)
    measurements.emplace_back([job, target] { return job->measure(target, false, false); });
  return measurements;
}

}  // namespace tokdyno
