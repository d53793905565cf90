#include "host/build_files.hpp"

#include <algorithm>

#include "base/pattern.hpp"
#include "os/file_hash.hpp"
#include "os/files.hpp"
#include "os/process_info.hpp"

namespace tokdyno {
namespace {

// A folder with the C or C++ runtime in it is a system's or a package manager's.
bool is_shared_folder(const Path& folder, const std::set<Path>& loaded) {
  // This matches "libc.so.6", "libstdc++.so.6" and "libpython3.12.so.1.0".
  static const Pattern runtime(R"(\Alib(c|stdc\+\+|python[\d.]*)\.so)");
  return std::ranges::any_of(
      loaded, [&](const Path& file) { return file.parent_path() == folder && runtime.find(file.filename().string()); });
}

std::set<Path> own_libraries(const Path& program, const std::set<Path>& loaded, const std::string& root,
                             const LibraryTest& is_engine_library) {
  std::set<Path> libraries;
  std::set<Path> engine_folders;
  for (const Path& file : loaded) {
    const Path folder = file.parent_path();
    const bool beside = folder == program.parent_path() || folder == program.parent_path().parent_path() / "lib";
    if (beside && file != program && !is_shared_folder(folder, loaded)) libraries.insert(file);
    if (is_engine_library(file)) engine_folders.insert(folder);
  }
  // Libraries that the program has not loaded count too, so that all programs of one build have the same libraries.
  for (const Path& folder : engine_folders) {
    for (const Path& file : list_folder(root + folder.string())) {
      if (is_engine_library(file) && !fs::is_symlink(file)) libraries.insert(folder / file.filename());
    }
  }
  return libraries;
}

}  // namespace

void hash_build_files(const std::vector<int>& pids, const LibraryTest& is_engine_library,
                      std::map<std::string, std::string>& digests) {
  if (pids.empty()) return;
  LoadedCode code = loaded_code(pids.front());
  for (const int pid : std::span(pids).subspan(1)) code.files.merge(loaded_code(pid).files);
  std::set<Path> files = own_libraries(code.program, code.files, code.root, is_engine_library);
  if (digests.empty()) files.insert(code.program);
  for (const Path& file : files) {
    const Path from_here = code.root + file.string();
    if (is_file(from_here)) digests[file.filename()] = file_sha256(from_here);
  }
}

}  // namespace tokdyno
