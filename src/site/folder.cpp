#include "site/folder.hpp"

#include "base/error.hpp"
#include "base/pattern.hpp"
#include "base/text.hpp"

namespace tokdyno {
namespace {

constexpr const char* kListName = ".tokdyno-site";

// Whether a file of this name lies inside the site's folder. The list of files could have been edited, or a folder
// replaced by a link.
bool stays_inside(const Path& root, const std::string& name) {
  // The pattern matches a relative path without "..", such as "run/1a2b/index.html" or ".nojekyll".
  static const Pattern plain(R"(\A(?:[\w-]+/)*\.?\w[\w.-]*\z)");
  if (!plain.find(name)) return false;
  for (Path folder = Path(name).parent_path(); !folder.empty(); folder = folder.parent_path()) {
    if (fs::is_symlink(root / folder)) return false;
  }
  return true;
}

}  // namespace

SiteFolder::SiteFolder(Path root) : root_(std::move(root)) {
  make_folder(root_);
  const std::string list = read_if_present(root_ / kListName).value_or("");
  for (const auto line : split(list, '\n')) earlier_.emplace(trim(line));
  // A folder that holds another site has an index.html, and is refused before anything is written.
  if (fs::exists(root_ / "index.html") && !earlier_.contains("index.html"))
    refuse("{} has an index.html that tokdyno did not write. Give another --out, or move that file.", root_.string());
  list_.emplace(root_ / kListName);
}

void SiteFolder::write(const std::string& name, std::string_view bytes) {
  write_in_parts(name, [&](const TextSink& sink) { sink(bytes); });
}

void SiteFolder::write_in_parts(const std::string& name, const std::function<void(const TextSink&)>& make) {
  const Path file = root_ / name;
  if (!stays_inside(root_, name)) refuse("{} is behind a link, so tokdyno does not write it", file.string());
  const bool ours = earlier_.contains(name);
  if (!ours && fs::exists(fs::symlink_status(file)))
    refuse("{} is in the way, and tokdyno did not write it. Give another --out, or move that file.", file.string());
  {
    const std::lock_guard lock(mutex_);
    written_.insert(name);
    // The file is listed before it is written, so that a killed build leaves none that the next takes for the user's.
    if (!ours) list_->add(name, Sync::no);
  }
  if (ours) fs::remove(file);
  make_folder(file.parent_path());
  FileWriter writer(file);
  make([&](std::string_view bytes) { writer.write(bytes); });
  writer.finish(Sync::no);
}

void SiteFolder::finish() {
  for (const std::string& name : earlier_) {
    if (written_.contains(name) || !stays_inside(root_, name) || is_folder(root_ / name)) continue;
    // The file goes, and then each folder above it that is left empty.
    std::error_code not_empty;
    for (Path part = name; !part.empty(); part = part.parent_path()) {
      const bool removed = fs::remove(root_ / part, not_empty);
      if (!removed) break;
    }
  }
  write_atomically(root_ / kListName, join(Strings(written_.begin(), written_.end()), "\n") + "\n");
}

}  // namespace tokdyno
