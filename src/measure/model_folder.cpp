#include "measure/model_folder.hpp"

#include <set>

#include "formats/gguf.hpp"
#include "os/console.hpp"
#include "os/files.hpp"
#include "os/interrupt.hpp"

namespace tokdyno {
namespace {

// Links are followed, since Hugging Face's cache is made of them. `visited` keeps a circle of them from going on.
void find_gguf_files(const Path& folder, std::set<Path>& visited, std::set<Path>& files) {
  throw_if_interrupted();
  std::error_code absent;
  if (!visited.insert(fs::weakly_canonical(folder, absent)).second) return;
  for (const Path& entry : list_folder(folder)) {
    // macOS leaves a "._" file beside each file that it copies.
    const std::string name = entry.filename();
    if (name.starts_with("._") || name == ".git" || name == ".no_exist") continue;
    if (is_folder(entry)) {
      find_gguf_files(entry, visited, files);
    } else if (lower(name).ends_with(".gguf")) {
      files.insert(gguf_parts(entry).front());
    }
  }
}

MaybeText other_use_of_file(const Path& file) {
  if (contains(lower(file.filename().string()), "mmproj")) return "a projector";
  try {
    const GgufHeader header = read_gguf_header(file);
    return header.parameters == 0 && !header.other_use ? "a vocabulary with no weights" : header.other_use;
  } catch (const BadInput&) {
    return std::nullopt;
  }
}

}  // namespace

std::vector<Origin> models_in_folder(const Path& folder, const std::string& engine) {
  std::set<Path> visited;
  std::set<Path> files;
  find_gguf_files(fs::absolute(folder).lexically_normal(), visited, files);
  if (files.empty() && is_file(folder / "config.json"))
    refuse("{} holds no GGUF file. For a folder of safetensors, `tokdyno init FOLDER` writes a vLLM config.",
           folder.string());
  std::vector<Origin> origins;
  for (const Path& file : files) {
    if (const MaybeText use = other_use_of_file(file)) {
      say(fmt::format("Left out: {}, which is {}.", file.filename().string(), *use));
    } else {
      origins.push_back({.model_file = file, .engine = engine});
    }
  }
  std::ranges::stable_sort(origins, {},
                           [](const Origin& origin) { return lower(Path(origin.model_file).filename().string()); });
  return origins;
}

}  // namespace tokdyno
