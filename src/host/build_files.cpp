#include "host/build_files.hpp"

#include <algorithm>
#include <set>

#include "base/hash.hpp"
#include "base/pattern.hpp"

namespace tokdyno {
namespace {

std::set<Path> loaded_code(int pid) {
  std::set<Path> files;
  const std::string maps = read_if_present(fmt::format("/proc/{}/maps", pid)).value_or("");
  for (const auto line : split(maps, '\n')) {
    const auto path = line.find(" /");
    if (path != std::string_view::npos && contains(line.substr(0, path), " r-xp "))
      files.emplace(line.substr(path + 1));
  }
  return files;
}

// A folder with the C or C++ runtime in it is a system's or a package manager's.
bool is_shared_folder(const Path& folder, const std::set<Path>& loaded) {
  static const Pattern runtime(R"(\Alib(c|stdc\+\+|python[\d.]*)\.so)");
  return std::ranges::any_of(
      loaded, [&](const Path& file) { return file.parent_path() == folder && runtime.find(file.filename().string()); });
}

bool is_engine_library(const Path& file) {
  static const Pattern name(R"(\Alib(ggml|llama|mtmd)[\w-]*\.so)");
  return name.find(file.filename().string()).has_value();
}

std::set<Path> own_libraries(const Path& program, const std::set<Path>& loaded, const std::string& root) {
  std::set<Path> libraries;
  std::set<Path> engine_folders;
  for (const Path& file : loaded) {
    const Path folder = file.parent_path();
    const bool beside = folder == program.parent_path() || folder == program.parent_path().parent_path() / "lib";
    if (beside && file != program && !is_shared_folder(folder, loaded)) libraries.insert(file);
    if (is_engine_library(file)) engine_folders.insert(folder);
  }
  // Those that it has not loaded count too, so that all programs of one build have the same libraries.
  for (const Path& folder : engine_folders) {
    for (const Path& file : list_folder(root + folder.string())) {
      if (is_engine_library(file) && !fs::is_symlink(file)) libraries.insert(folder / file.filename());
    }
  }
  return libraries;
}

}  // namespace

void hash_build_files(const std::vector<int>& pids, std::map<std::string, std::string>& digests) {
  if (pids.empty()) return;
  // Through the process's own root, which in a container is not ours.
  const std::string root = fmt::format("/proc/{}/root", pids.front());
  std::error_code hidden;
  const Path program = fs::read_symlink(fmt::format("/proc/{}/exe", pids.front()), hidden);
  std::set<Path> loaded;
  for (const int pid : pids) loaded.merge(loaded_code(pid));
  std::set<Path> files = own_libraries(program, loaded, root);
  if (digests.empty()) files.insert(program);
  for (const Path& file : files) {
    if (is_file(root + file.string())) digests[file.filename()] = file_sha256(root + file.string());
  }
}

}  // namespace tokdyno
