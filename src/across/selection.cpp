#include "across/selection.hpp"

#include <set>

#include "across/entries.hpp"
#include "kinds/run_kind.hpp"
#include "measure/target.hpp"

namespace tokdyno {
namespace {

struct Wanted {
  std::size_t side;
  std::string name;
  MaybeText hash;  // of the file as it is now
};

bool is_of(const Run& run, const Wanted& config) {
  if (!run.config_hash) return false;
  if (config.hash) return run.config_hash == config.hash;
  return title_of(run) == config.name || (config.name.size() >= 4 && run.config_hash->starts_with(config.name));
}

// A name can have stood for several configs, so only the latest hash is kept.
void keep_latest_pools(std::vector<Run>& runs) {
  RunList same;
  std::set<std::string> families;
  for (const Run& run : runs) {
    if (run.config_hash != runs.back().config_hash) continue;
    same.push_back(&run);
    families.insert(family_of(run));
  }
  std::vector<Run> kept;
  for (const std::string& family : families) {
    for (const Run* run : latest_pool(same, family)) kept.push_back(*run);
  }
  std::ranges::sort(kept, {}, &Run::id);
  runs = std::move(kept);
}

}  // namespace

std::vector<Side> select_sides(const Lab& lab, const Strings& names) {
  std::vector<Side> sides;
  std::vector<Wanted> configs;
  for (const std::string& name : names) {
    const auto file = name.ends_with(".toml") ? config_file(name, lab) : std::nullopt;
    if (const MaybeText id = file ? std::nullopt : lab.find(name)) {
      sides.push_back({*id, {lab.read(*id)}});
      continue;
    }
    Wanted& wanted = configs.emplace_back(Wanted{sides.size(), file ? file->stem().string() : name});
    sides.push_back({wanted.name});
    // A bare name needs no model file, so it also works in a lab from another machine.
    if (file) wanted.hash = config_target(read_config(*file, read_user_settings())).lock.hash;
  }
  if (configs.empty()) return sides;

  lab.for_each_run([&](Run&& run) {
    for (const Wanted& config : configs) {
      if (is_of(run, config) && counts_for_headlines(run)) sides[config.side].runs.push_back(run);
    }
  });
  for (const Wanted& config : configs) {
    if (sides[config.side].runs.empty()) {
      refuse("'{}' is no run, and no config with a valid run{}, in {}. `tokdyno list` shows what there is.",
             names[config.side], config.hash ? " as it is now" : "", lab.root().string());
    }
    keep_latest_pools(sides[config.side].runs);
  }
  return sides;
}

}  // namespace tokdyno
