#include "lab/removal.hpp"

#include <ranges>
#include <set>

#include "base/pattern.hpp"
#include "formats/toml.hpp"
#include "os/files.hpp"
#include "os/time.hpp"

namespace tokdyno {
namespace {

// In a removal's folder, this file lists those of its runs that were withheld.
constexpr const char* kWithheldList = "withheld";

Path trash_of(const Lab& lab) { return lab.root() / ".trash"; }

void move_path(const Path& from, const Path& to) {
  make_folder(to.parent_path());
  std::error_code error;
  fs::rename(from, to, error);
  if (error) refuse("cannot move {} to {}: {}", from.string(), to.string(), error.message());
}

}  // namespace

void move_to_trash(const Lab& lab, const Strings& run_ids, const std::vector<Path>& configs) {
  const Path removal = trash_of(lab) / fmt::format("{:020}", wall_now());
  write_atomically(trash_of(lab) / ".gitignore", "*\n");
  Strings withheld = lab.settings().withhold;
  std::erase_if(withheld, [&](const std::string& id) { return !std::ranges::contains(run_ids, id); });
  write_atomically(removal / kWithheldList, join(withheld, "\n"));
  for (const Path& file : configs) move_path(file, removal / "configs" / file.filename());
  // The list may not name a run that is absent.
  if (!withheld.empty()) set_withheld(lab, withheld, false);
  for (const std::string& id : run_ids) move_path(lab.run_folder(id), removal / "runs" / id);
}

Strings undo_last_removal(const Lab& lab) {
  std::vector<Path> removals = list_folder(trash_of(lab));
  std::erase_if(removals, std::not_fn(is_folder));
  if (removals.empty()) refuse("nothing has been removed from {}", lab.root().string());
  const Path& removal = removals.back();
  std::vector<Path> items = list_folder(removal / "configs");
  items.append_range(list_folder(removal / "runs"));
  const auto old_place = [&](const Path& item) { return lab.root() / item.lexically_relative(removal); };
  for (const Path& item : items) {
    if (fs::exists(old_place(item))) refuse("{} exists again. Move it away first.", old_place(item).string());
  }
  Strings names;
  for (const Path& item : items) {
    move_path(item, old_place(item));
    names.push_back(item.filename());
  }
  const std::string listed = read_text(removal / kWithheldList, kMiB);
  const Strings withheld = std::ranges::to<Strings>(words_of(listed));
  if (!withheld.empty()) set_withheld(lab, withheld, true);
  fs::remove_all(removal);
  return names;
}

void set_withheld(const Lab& lab, const Strings& run_ids, bool is_withheld) {
  const Descriptor turn = lock_file(lab.work_folder() / "settings.lock");
  std::set<std::string> withheld(std::from_range, lab.settings().withhold);
  for (const std::string& id : run_ids) {
    withheld.erase(id);
    if (is_withheld) withheld.insert(id);
  }
  const Path file = lab.root() / "tokdyno.toml";
  // The list may span lines, and have comments inside it.
  static const Pattern old_list(R"(^[ \t]*["']?withhold["']?[ \t]*=[ \t]*(?:\[(?:#[^\n]*|[^\]#])*\])?[^\n]*\n?)");
  std::string text = old_list.replace(read_text(file, kMiB), "");
  if (!text.empty() && !text.ends_with('\n')) text += '\n';
  if (!withheld.empty()) text += toml_line("withhold", encode(Strings(std::from_range, withheld)));
  write_atomically(file, text);
}

}  // namespace tokdyno
