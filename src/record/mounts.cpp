#include "record/mounts.hpp"

#include "base/pattern.hpp"
#include "os/files.hpp"

namespace tokdyno {
namespace {

struct Mount {
  Path host;  // empty for a volume
  Path inside;
};

// A word of the command, and the flag or variable whose value it may be.
struct LabelledWord {
  std::string label;
  std::string value;
};

std::vector<LabelledWord> labelled_words(std::span<const std::string> words) {
  std::vector<LabelledWord> found;
  std::string flag;
  const auto take = [&](const std::string& word) {
    const auto equals = word.find('=');
    if (flag == "--mount" || equals == std::string::npos) {
      if (!word.starts_with('-')) found.push_back({flag, word});
    } else {
      found.push_back({word.substr(0, equals), word.substr(equals + 1)});
    }
    flag = word.starts_with('-') && equals == std::string::npos ? word : "";
  };
  for (const std::string& word : words) {
    // A shell line holds words of its own.
    const bool is_a_shell_line = flag == "-c" || flag == "-lc";
    const auto parts = is_a_shell_line ? words_of(word) : std::vector<std::string_view>{word};
    for (const auto part : parts) {
      std::string unquoted(part);
      std::erase(unquoted, '\'');
      std::erase(unquoted, '"');
      take(unquoted);
    }
  }
  return found;
}

std::optional<Mount> mount_in(const LabelledWord& word, const Path& folder) {
  std::string source;
  std::string target;
  if (word.label == "-v" || word.label == "--volume") {
    const auto parts = split(word.value, ':');
    if (parts.size() < 2) return std::nullopt;
    source = parts[0];
    target = parts[1];
  } else if (word.label == "--mount") {
    for (const auto option : split(word.value, ',')) {
      const std::string_view key = option.substr(0, option.find('='));
      const std::string_view value = option.substr(option.find('=') + 1);
      if (key == "source" || key == "src") source = value;
      if (key == "target" || key == "dst" || key == "destination") target = value;
    }
  }
  if (target.empty()) return std::nullopt;
  const bool is_path = source.starts_with('/') || source.starts_with('.');
  return Mount{is_path ? folder / source : Path(), target};
}

// Returns the host's path for a path inside the container. The result is null where no mount holds that path, so that
// it is in the image, and empty where a volume holds it.
std::optional<Path> on_the_host(const Path& inside, const std::vector<Mount>& mounts) {
  std::optional<Path> found;
  std::size_t deepest = 0;
  for (const Mount& mount : mounts) {
    const Path below = inside.lexically_normal().lexically_relative(mount.inside);
    if (below.empty() || *below.begin() == ".." || mount.inside.native().size() < deepest) continue;
    deepest = mount.inside.native().size();
    const Path host = below == "." ? mount.host : mount.host / below;
    found = mount.host.empty() ? Path() : host;
  }
  return found;
}

// The file that says which revision of a hub model a mounted Hugging Face cache holds.
std::optional<Path> cached_revision(const std::string& name, const std::vector<Mount>& mounts) {
  const Path entry = Path("models--" + replace_all(name, "/", "--")) / "refs/main";
  for (const Mount& mount : mounts) {
    for (const char* below : {"", "hub", "huggingface/hub"}) {
      if (!mount.host.empty() && is_file(mount.host / below / entry)) return mount.host / below / entry;
    }
  }
  return std::nullopt;
}

// Follows the words after `docker run` through their mounts. `folder` is where the command runs.
MountedFiles files_behind_mounts(const std::vector<LabelledWord>& words, const Path& folder) {
  std::vector<Mount> mounts;
  Path working_folder = "/";
  for (const LabelledWord& word : words) {
    if (const auto mount = mount_in(word, folder)) mounts.push_back(*mount);
    if (word.label == "-w" || word.label == "--workdir") working_folder = word.value;
  }

  MountedFiles found;
  bool model_named = false;
  for (const auto& [label, value] : words) {
    // Before the image's name, -m is Docker's limit on memory. After `python`, it is a module.
    const bool is_model = value.ends_with(".gguf") || (names_a_model(label) && (label != "-m" || contains(value, "/")));
    std::optional<Path> host = on_the_host(working_folder / value, mounts);
    const bool is_hub_name = !value.starts_with('/') && !value.ends_with(".gguf");
    if (is_hub_name && !(host && fs::exists(*host))) host = cached_revision(value, mounts);
    const bool is_model_folder = host && (is_file(*host / "config.json") || (is_model && is_folder(*host)));
    if (host && (is_file(*host) || is_model_folder)) {
      found.paths.push_back(*host);
      if (is_model || is_model_folder || is_hub_name) model_named = true;
    } else if (is_model) {
      // A path that no mount holds is in the image, whose id is a part of the engine build.
      const bool in_the_image = !host && value.starts_with('/');
      if (in_the_image) model_named = true;
      const bool is_only_a_name = contains(lower(label), "name");
      if (!in_the_image && !is_only_a_name) found.hold_the_model = false;
    }
  }
  const bool mounts_a_folder = std::ranges::any_of(mounts, [](const Mount& mount) { return !is_file(mount.host); });
  if (!model_named && mounts_a_folder) found.hold_the_model = false;
  return found;
}

}  // namespace

bool names_a_model(std::string_view name) {
  // Matches "-m", "-hf", "--model", "--model-path", "--draft-model" or "LLAMA_ARG_MODEL".
  static const Pattern endings(R"((?i)\A(-m|-md|-hfr?|--hf-repo|(.*[-_])?model([-_](path|id|url|draft|name))?)\z)");
  return endings.find(name).has_value();
}

MountedFiles find_mounted_files(const Config& config) {
  static const Pattern client(R"(\A(docker|podman|nerdctl)(-compose)?\z)");
  const auto is_a_container_client = [](const Path& word) { return client.find(word.filename().string()).has_value(); };
  const auto program = std::ranges::find_if(config.command, is_a_container_client);
  if (program == config.command.end()) return {};
  const auto run = std::find(program, config.command.end(), "run");
  const bool uses_compose = program->ends_with("compose") || std::find(program, run, "compose") != run;
  if (run == config.command.end() || uses_compose) return {.hold_the_model = false};
  return files_behind_mounts(labelled_words({run + 1, config.command.end()}), config.folder);
}

}  // namespace tokdyno
