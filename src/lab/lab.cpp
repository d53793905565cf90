#include "lab/lab.hpp"

#include <boost/json/monotonic_resource.hpp>
#include <ranges>
#include <set>

#include "formats/toml.hpp"
#include "kinds/run_kind.hpp"
#include "os/files.hpp"
#include "os/parallel.hpp"
#include "os/system.hpp"
#include "os/user.hpp"

namespace tokdyno {
namespace {

constexpr const char* kWholeRecord = "whole-run.json";
constexpr const char* kOriginFile = "origin.json";
constexpr std::size_t kRunsReadTogether = 256;
constexpr std::size_t kLeastRunsPerThread = 16;
constexpr std::size_t kShortestPartOfAnId = 4;

// The folder ignores itself, so it stays out of git wherever it is copied and whatever the lab's own rules say.
void make_ignored_folder(const Path& folder) {
  make_folder(folder);
  if (read_if_present(folder / ".gitignore") != "*\n") write_file(folder / ".gitignore", "*\n");
}

void remove_quietly(const Path& folder) {
  std::error_code ignored;
  fs::remove_all(folder, ignored);
}

}  // namespace

Lab Lab::locate(const std::string& given) {
  const MaybeText named = given.empty() ? env("TOKDYNO_LAB") : given;
  if (named) {
    if (is_file(*named)) refuse("the lab {} is a file, not a folder", *named);
    Lab lab(*named);
    lab.was_given_ = !given.empty();
    return lab;
  }
  for (Path folder = fs::current_path(); true; folder = folder.parent_path()) {
    if (is_file(folder / "tokdyno.toml")) return Lab(folder);
    if (folder == folder.root_path()) return Lab(data_folder());
  }
}

Lab Lab::existing(const std::string& given) {
  Lab lab = locate(given);
  if (!given.empty() && !is_folder(given)) refuse("there is no lab at {}", given);
  return lab;
}

Lab Lab::with_results_as_stored() const {
  Lab same = *this;
  same.results_as_stored_ = true;
  return same;
}

void Lab::create() const {
  make_folder(root_ / "runs");
  if (!is_file(root_ / "tokdyno.toml")) write_file(root_ / "tokdyno.toml", "# This folder is a tokdyno lab.\n");
}

Path Lab::work_folder() const {
  create();
  make_ignored_folder(root_ / ".work");
  return fs::absolute(root_ / ".work");
}

Strings Lab::ids() const {
  Strings names;
  for (const Path& folder : list_folder(root_ / "runs")) {
    if (std::string name = folder.filename(); !name.starts_with('.') && is_folder(folder))
      names.push_back(std::move(name));
  }
  return names;
}

LabSettings Lab::settings() const {
  LabSettings settings;
  if (!is_file(root_ / "tokdyno.toml")) return settings;
  const TomlFile file = read_toml(root_ / "tokdyno.toml");
  file.allow_only("", field_names<LabSettings>());
  file.read_into(settings);
  for (std::string& name : settings.withhold) {
    // A slip here would publish what was meant to be held back.
    const MaybeText id = name == "last" ? std::nullopt : find(std::string(trim(name)));
    if (!id)
      refuse("{}: the lab has no run '{}' to withhold. Correct it, or take it out.", file.place("withhold"),
             excerpt(name));
    name = *id;
  }
  return settings;
}

Strings Lab::published_ids() const {
  const Strings listed = settings().withhold;
  const std::set withheld(listed.begin(), listed.end());
  Strings names = ids();
  std::erase_if(names, [&](const std::string& id) { return withheld.contains(id); });
  return names;
}

void Lab::for_each_run(const std::function<void(Run&&)>& use, bool withheld_too) const {
  const Strings published = published_ids();
  for_each_of(withheld_too ? ids() : published, [&](Run&& run) {
    if (!std::ranges::binary_search(published, run.id)) run.tags.emplace_back("withheld");
    use(std::move(run));
  });
}

void Lab::for_each_of(const Strings& all, const std::function<void(Run&&)>& use) const {
  for (std::size_t first = 0; first < all.size(); first += kRunsReadTogether) {
    std::vector<std::optional<Run>> runs(std::min(kRunsReadTogether, all.size() - first));
    const auto read_one = [&](std::size_t i) {
      try {
        runs[i] = read(all[first + i]);
      } catch (const BadInput& error) {
        say(fmt::format("Skipped: {}", error.what()));
      }
    };
    for_each_in_parallel(runs.size(), read_one, kLeastRunsPerThread);
    for (auto& run : runs) {
      if (run) use(std::move(*run));
    }
  }
}

MaybeText Lab::find(const std::string& name) const {
  if (name.empty() || name.starts_with('.') || contains(name, "/")) return std::nullopt;
  if (is_folder(run_folder(name))) return name;
  Strings matches = ids();
  if (name == "last" && !matches.empty()) return matches.back();
  if (name.size() < kShortestPartOfAnId) return std::nullopt;
  std::erase_if(matches, [&](const std::string& id) { return !id.starts_with(name) && !contains(id, "-" + name); });
  if (matches.size() > 1) {
    refuse("'{}' matches {} runs, such as {} and {}. Give more of the id.", name, matches.size(), matches[0],
           matches[1]);
  }
  return matches.empty() ? std::nullopt : MaybeText(matches.front());
}

std::optional<Run> Lab::latest_named(const std::string& name, const std::function<bool(const Run&)>& wanted) const {
  std::optional<Run> by_model;
  for (const std::string& id : ids() | std::views::reverse) {
    try {
      Run run = read(id);
      if (wanted && !wanted(run)) continue;
      if (is_named(run, name)) return run;
      if (!by_model && has_model_named(run, name)) by_model = std::move(run);
    } catch (const UnreadableRun&) {  // NOLINT(bugprone-empty-catch): it has no name to match
    }
  }
  return by_model;
}

std::optional<Origin> Lab::origin_of(const std::string& id) const {
  const auto kept = try_parse_json(read_if_present(run_folder(id) / "private" / kOriginFile).value_or(""));
  return kept ? std::optional(decode<Origin>(*kept)) : std::nullopt;
}

std::string Lab::command(const Strings& words) const { return "tokdyno " + shell_line(words) + flag(); }

std::string Lab::flag() const { return was_given_ ? " --lab " + shell_quote(root_.string()) : ""; }

std::string Lab::require(const std::string& name) const {
  MaybeText id = find(name);
  if (const auto named = id ? std::nullopt : latest_named(name)) id = named->id;
  if (!id && name == "last") refuse("the lab {} has no run yet. `tokdyno chat` makes one.", root_.string());
  if (!id) refuse("the lab {} has no run '{}'. `tokdyno list` shows what it has.", root_.string(), name);
  return *id;
}

Run Lab::read(const std::string& id) const {
  try {
    const std::string text = read_file(run_folder(id) / "run.json", kLargestRunFile);
    json::monotonic_resource memory(2 * text.size());
    json::value stored = parse_json(text, "run.json", 1, &memory);
    Run run = results_as_stored_ ? run_from_json(stored) : read_run(std::move(stored));
    if (run.id != id) refuse("its folder is not named after its id, {}", excerpt(run.id));
    return run;
  } catch (const BadInput& error) {
    throw UnreadableRun(fmt::format("run {} cannot be read: {}", id, error.what()));
  }
}

Run Lab::read_whole(const std::string& id) const {
  Run run = read(id);
  const auto kept = try_parse_json(read_if_present(run_folder(id) / "private" / kWholeRecord).value_or(""));
  if (!kept) return run;
  const Run whole = run_from_json(*kept);
  // Only texts are taken, so the terminal shows the figures and verdicts that `verify` checks.
  run.launch = whole.launch;
  run.settings = whole.settings;
  for (Check& check : run.checks) {
    const auto same = std::ranges::find(whole.checks, check.name, &Check::name);
    if (same != whole.checks.end() && same->result == check.result) check.detail = same->detail;
  }
  return run;
}

Draft::Draft(Lab lab) : lab_(std::move(lab)) {
  const Path drafts = lab_.work_folder() / "drafts";
  make_folder(drafts);
  const Descriptor drafts_lock = lock_file(drafts.string() + ".lock");
  for (const Path& other : list_folder(drafts)) {
    // A draft that nobody has locked was left by a process that was killed.
    if (try_lock_folder(other)) remove_quietly(other);
  }
  folder_ = drafts / random_hex(12);
  make_ignored_folder(private_folder());
  fs::permissions(private_folder(), fs::perms::owner_all);
  in_use_ = try_lock_folder(folder_);
}

Draft::~Draft() { remove_quietly(folder_); }

void Draft::keep_whole(Run run) const {
  // Results and findings are never read from this copy, and a row may quote an error that holds a key.
  run.results = {};
  run.findings = {};
  write_file(private_folder() / kWholeRecord, dump_pretty(run_to_json(run)), Sync::no);
}

void Draft::keep_origin(const Origin& origin) const {
  write_file(private_folder() / kOriginFile, dump_pretty(encode(origin)), Sync::no);
}

void Draft::commit(const Run& run, const Raw& raw) {
  write_raw(folder_ / "run", raw);
  write_file(folder_ / "run" / "run.json", dump_pretty(run_to_json(run)));
  std::error_code error;
  fs::rename(folder_ / "run", lab_.run_folder(run.id), error);
  if (error) refuse("cannot write {}: {}", lab_.run_folder(run.id).string(), error.message());
}

}  // namespace tokdyno
