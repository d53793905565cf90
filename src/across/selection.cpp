#include "across/selection.hpp"

#include <ranges>
#include <set>

#include "kinds/eval/kind.hpp"
#include "kinds/quality/kind.hpp"
#include "measure/target.hpp"
#include "os/files.hpp"

namespace tokdyno {
namespace {

bool is_evidence(const Run& run) { return is_of_kind(run, kQuality) || is_of_kind(run, kEval); }

// Keeps the latest pool of each protocol family.
std::vector<Run> latest_pools(const RunList& runs) {
  std::set<std::string> families;
  for (const Run* run : runs) families.insert(family_of(*run));
  std::vector<Run> kept;
  for (const std::string& family : families) {
    for (const Run* run : latest_pool(runs, family)) kept.push_back(*run);
  }
  std::ranges::sort(kept, {}, &Run::id);
  return kept;
}

// Finds the run that a name stands for: the latest that counts, and of those one that measured a speed if there is one.
const Run* run_named(const std::string& name, const std::vector<Run>& runs, const Lab& lab) {
  const bool is_a_file = name.ends_with(".toml");
  const Path file = is_a_file ? config_file(name, lab).value_or("") : lab.configs_folder() / (name + ".toml");
  // A bare name needs no model file, so it also works in a lab from another machine.
  MaybeText hash = is_file(file) ? hash_of_config(file) : std::nullopt;
  if (is_a_file && !hash)
    hash = config_target(read_config(file, read_user_settings())).lock.hash;  // It refuses, with the cause.
  const std::string stem = name.ends_with(".gguf") ? Path(name).stem().string() : name;
  const std::vector<std::function<bool(const Run&)>> matches{
      [&](const Run& run) { return hash && run.config_hash == hash; },
      [&](const Run& run) { return !is_a_file && is_named(run, stem); },
      [&](const Run& run) { return !is_a_file && has_model_named(run, stem); }};
  for (const auto& is_a_match : matches) {
    const Run* latest = nullptr;
    for (const Run& run : runs | std::views::reverse) {
      if (!counts_for_headlines(run) || !entry_id_of(run) || !is_a_match(run)) continue;
      if (!is_evidence(run) || latest == nullptr) latest = &run;
      if (!is_evidence(run)) break;
    }
    if (latest != nullptr) return latest;
  }
  refuse("'{}' is no run, and no config with a valid run{}, in {}. `tokdyno list` shows what there is.", name,
         is_a_file ? " as it is now" : "", lab.root().string());
}

Side side_of(const std::string& name, const Run& named, const std::vector<Run>& runs) {
  RunList own;
  for (const Run& run : runs) {
    if (entry_id_of(run) == entry_id_of(named)) own.push_back(&run);
  }
  return {name.ends_with(".toml") ? Path(name).stem().string() : name, latest_pools(own)};
}

}  // namespace

Selection select_sides(const Lab& lab, const Strings& names) {
  const auto id_of = [&](const std::string& name) { return name.ends_with(".toml") ? std::nullopt : lab.find(name); };
  std::vector<Run> runs;
  if (names.empty() || !std::ranges::all_of(names, [&](const std::string& name) { return id_of(name).has_value(); }))
    lab.for_each_run([&](Run&& run) { runs.push_back(std::move(run)); });

  Selection selection;
  for (const std::string& name : names) {
    const MaybeText id = id_of(name);
    selection.sides.push_back(id ? Side{*id, {lab.read(*id)}} : side_of(name, *run_named(name, runs, lab), runs));
    if (id && runs.empty() && is_evidence(selection.sides.back().runs.front()))
      selection.evidence.push_back(lab.read(*id));
  }
  if (names.empty()) {
    std::vector<Entry> entries = entries_of(runs);
    follow_renamed_configs(entries, lab);
    for (const Entry& entry : entries) {
      if (!entry.speed_runs.empty()) selection.sides.push_back({entry.name, latest_pools(entry.runs)});
    }
  }
  std::ranges::copy_if(runs, std::back_inserter(selection.evidence), is_evidence);
  return selection;
}

void follow_renamed_configs(std::vector<Entry>& entries, const Lab& lab) {
  for (Entry& entry : entries) {
    const auto origin = lab.origin_of(entry.runs.back()->id);
    if (!origin || origin->config_file.empty() || is_file(origin->config_file)) continue;
    if (const auto file = config_with_hash(lab, origin->config_hash))
      entry.name = name_of_origin(with_overrides({.config_file = *file}, origin->settings));
  }
}

}  // namespace tokdyno
