#include "across/answer_quality.hpp"

#include "kinds/eval/kind.hpp"
#include "kinds/quality/kind.hpp"
#include "kinds/quality/results.hpp"

namespace tokdyno {
namespace {

// What decides a model's output: its files, its KV cache, and arguments such as a LoRA or RoPE scaling.
std::string weights_of(const std::optional<Launch>& launch) {
  if (!launch) return "";
  Strings parts{std::string(text_at(launch->settings, "kv_type_k")),
                std::string(text_at(launch->settings, "kv_type_v"))};
  for (const auto& [name, hash] : launch->files) parts.push_back(hash);
  append(parts, launch->args);
  return join(parts, " ");
}

// What decides the answers that a model gives to tasks.
std::string weights_and_sampling_of(const std::optional<Launch>& launch) {
  if (!launch) return "";
  std::string text = weights_of(launch);
  for (const char* key : {"temperature", "top_p", "top_k", "min_p"}) text += " " + dump(at(launch->settings, key));
  return text;
}

}  // namespace

std::vector<std::optional<Divergence>> divergences_of(const std::vector<Run>& runs,
                                                      const std::vector<const Run*>& subjects) {
  // The divergences are filed by their scale, and then by the weights.
  std::map<std::string, std::map<std::string, Divergence>> by_scale;
  for (const Run& run : runs) {
    if (!is_of_kind(run, kQuality) || run.status != Status::valid) continue;
    const auto settings = decode<QualitySettings>(run.settings);
    const std::string baseline = weights_of(settings.baseline);
    const std::string scale = fmt::format("{}{}{}", baseline, settings.text_sha256, settings.chunks);
    for (const QualityRow& row : rows_of<QualityRow>(run)) {
      if (!row.kl_divergence || !settings.baseline) continue;
      by_scale[scale][weights_of(run.launch)] = {
          {*row.kl_divergence, row.kl_divergence_se.value_or(0)}, settings.baseline->config, scale};
      by_scale[scale][baseline] = {{}, settings.baseline->config, scale};
    }
  }
  Strings weights;
  for (const Run* subject : subjects) weights.push_back(weights_of(subject->launch));
  std::vector<const std::map<std::string, Divergence>*> scales;
  for (const auto& [scale, known] : by_scale) scales.push_back(&known);
  std::ranges::stable_sort(scales, std::greater(), [&](const auto* known) {
    return std::ranges::count_if(weights, [&](const std::string& own) { return known->contains(own); });
  });
  std::vector<std::optional<Divergence>> found;
  for (const std::string& own : weights) {
    const auto scale = std::ranges::find_if(scales, [&](const auto* known) { return known->contains(own); });
    found.push_back(scale != scales.end() ? std::optional((*scale)->at(own)) : std::nullopt);
  }
  return found;
}

std::optional<Divergence> least_divergence_of_files(const std::vector<Run>& runs, const Run& subject) {
  std::vector<const Run*> of_its_files;
  for (const Run& run : runs) {
    const bool has_its_files = run.launch && subject.launch && run.launch->files == subject.launch->files;
    if (is_of_kind(run, kQuality) && has_its_files) of_its_files.push_back(&run);
  }
  std::optional<Divergence> least;
  for (const auto& found : divergences_of(runs, of_its_files)) {
    if (found && (!least || found->kl.score < least->kl.score)) least = found;
  }
  return least;
}

std::map<std::string, NamedScore> scores_of_model(const std::vector<Run>& runs, const Run& subject) {
  const bool has_files = subject.launch && !subject.launch->files.empty();
  const std::string weights = weights_and_sampling_of(subject.launch);
  std::map<std::string, NamedScore> own;
  std::map<std::string, NamedScore> borrowed;
  for (const Run& run : runs) {
    if (!is_of_kind(run, kEval) || !counts_for_headlines(run) || run.machine != subject.machine) continue;
    const bool has_its_weights =
        has_files && weights_and_sampling_of(run.launch) == weights && run.server.model == subject.server.model;
    const bool is_its_own = subject_id_of(run) == subject_id_of(subject);
    if (!has_its_weights && !is_its_own) continue;
    for (const EvalRow& row : rows_of<EvalRow>(run)) {
      if (!row.complete || !row.score) continue;
      const std::string tasks = fmt::format("{} {} {}", row.name, plain_text(encode(row.subset_sha256)), row.tasks);
      (is_its_own ? own : borrowed)[tasks] = {row.name, {*row.score, row.se.value_or(0)}, run.id};
    }
  }
  own.merge(borrowed);
  return own;
}

}  // namespace tokdyno
