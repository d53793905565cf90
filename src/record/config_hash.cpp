#include "record/config_hash.hpp"

#include <array>

#include "base/hash.hpp"
#include "base/pattern.hpp"
#include "formats/gguf.hpp"
#include "net/url.hpp"
#include "os/file_hash.hpp"
#include "os/files.hpp"
#include "record/mounts.hpp"

namespace tokdyno {
namespace {

bool is_left_out(std::string_view flag) {
  constexpr std::array kFlags{"--port",         "--host",    "--name",     "--alias",   "--served-model-name",
                              "--api-key-file", "--log",     "--log-file", "--logfile", "--log-path",
                              "--pidfile",      "--pid-file"};
  return std::ranges::count(kFlags, flag) > 0 || (flag.starts_with("--") && names_a_secret(flag));
}

// The engine writes files with these endings, so their content would change the hash from run to run.
bool is_output(const Path& file) {
  return std::ranges::count(std::array{".log", ".pid", ".out", ".lock", ".sock"}, file.extension().string()) > 0;
}

bool is_script(const Path& program) {
  std::error_code unreadable;
  return fs::file_size(program, unreadable) < kMiB && read_if_present(program).value_or("").starts_with("#!");
}

// Builds the canonical text of a config, which is the text that is hashed, and notes each file that it hashes.
class CanonicalText {
 public:
  explicit CanonicalText(const Config& config) : config_(config) {
    if (!config.url.empty() && !contains(config.url, kPortVariable)) {
      port_.emplace(fmt::format(R"((?<![\w.]){}(?![\w.]))", parse_url(config.url).port));
    }
  }

  ConfigLock lock;

  void add_line(std::string_view key, const json::value& value) {
    lock.canonical += fmt::format("{}={}\n", key, dump(value));
  }

  // Returns the canonical form of a model, which may be a folder of files.
  std::string model(const std::string& name) {
    if (!is_folder(name)) return word(name);
    std::string listing;
    for (const Path& file : list_folder(name)) {
      const std::string part = file.filename();
      if (is_file(file) && !part.starts_with('.') && !part.ends_with(".md"))
        listing += part + " " + digest(file) + "\n";
    }
    return "sha256:" + sha256(listing);
  }

  // Returns the canonical form of a word: a file becomes its digest, and keys, folders and the port become fixed marks.
  std::string word(std::string text) {
    for (const std::string& secret : config_.secrets) {
      if (secret.size() >= 4) text = replace_all(text, secret, "<key>");
    }
    if (text.find_first_of("=:, ") == std::string::npos && is_output(text)) return "<output>";
    const Path whole = config_.folder / text;
    if (text.find_first_of("./") != std::string::npos && is_file(whole) && !is_output(whole)) {
      Strings digests;
      for (const Path& part : gguf_parts(whole)) digests.push_back(digest(part));
      return "sha256:" + join(digests, "+");
    }
    if (text.starts_with('/') && is_folder(text)) return is_file(Path(text) / "config.json") ? model(text) : "<folder>";
    // A word may hold several: --flag=FILE, FILE:SCALE, HOST_FOLDER:CONTAINER_FOLDER, or a shell line.
    if (const auto cut = text.find_first_of("=:, "); cut != std::string::npos && text.size() < 4096) {
      return word(text.substr(0, cut)) + text[cut] + word(text.substr(cut + 1));
    }
    return port_ ? port_->replace(text, "\\${PORT}") : text;
  }

  json::array words(std::span<const std::string> all) {
    json::array kept;
    for (std::size_t i = 0; i < all.size(); ++i) {
      const auto equals = all[i].find('=');
      const std::string name = all[i].substr(0, equals);
      if (is_left_out(name)) {
        const bool next_word_is_its_value =
            equals == std::string::npos && i + 1 < all.size() && !all[i + 1].starts_with("--");
        if (next_word_is_its_value) ++i;
      } else {
        const bool assigns_a_secret = equals != std::string::npos && names_a_secret(name);
        kept.emplace_back(assigns_a_secret ? name : word(all[i]));
      }
    }
    return kept;
  }

 private:
  std::string digest(const Path& file) {
    HashedFile& hashed = lock.hashed[file.lexically_normal()];
    hashed.stamp = file_stamp(file);
    hashed.sha256 = file_sha256(file);
    // Files of one name in two folders are listed as "model.safetensors" and "2-model.safetensors".
    std::string name = file.filename();
    for (int copy = 2; lock.files.contains(name) && lock.files[name] != hashed.sha256; ++copy)
      name = fmt::format("{}-{}", copy, file.filename().string());
    lock.files[name] = hashed.sha256;
    return hashed.sha256;
  }

  const Config& config_;
  std::optional<Pattern> port_;
};

// Adds a line for each file that a container reaches through a mount, unless the config has named that file already.
void add_mounted_files(const Config& config, CanonicalText& canonical) {
  const MountedFiles mounted = find_mounted_files(config);
  for (const Path& path : mounted.paths) {
    const auto covers = [&](const auto& known) {
      std::error_code absent;
      return fs::equivalent(known.first, path, absent) || fs::equivalent(known.first.parent_path(), path, absent);
    };
    if (!is_output(path) && std::ranges::none_of(canonical.lock.hashed, covers))
      canonical.add_line("mounted", encode(canonical.model(path)));
  }
  canonical.lock.covers_model = mounted.hold_the_model || config.source.values.contains("files");
}

}  // namespace

Strings changed_files(const ConfigLock& lock) {
  Strings names;
  for (const auto& [file, hashed] : lock.hashed) {
    if (file_stamp(file) != hashed.stamp && (!is_file(file) || file_sha256(file) != hashed.sha256))
      names.push_back(file.filename());
  }
  return names;
}

ConfigLock lock_config(const Config& config) {
  CanonicalText canonical(config);
  canonical.lock.canonical = "tokdyno config 1\n";
  canonical.add_line("engine", encode(config.engine));
  canonical.add_line("model", encode(canonical.model(config.model)));
  std::map<std::string, json::value> sorted;
  for (const auto& [key, value] : config.settings) {
    sorted[std::string(key)] = value.is_string() ? encode(canonical.word(plain_text(value))) : value;
  }
  for (const auto& [key, value] : sorted) canonical.add_line("settings." + key, value);
  for (const auto& [name, value] : config.env) {
    if (!names_a_secret(name)) canonical.add_line("env." + name, encode(canonical.word(value)));
  }
  if (!config.args.empty()) canonical.add_line("args", canonical.words(config.args));
  if (!config.command.empty()) {
    // A program is an engine build, which is recorded apart. A launch script is settings.
    const Path program = config.command.front();
    canonical.add_line("program", encode(is_script(program) ? canonical.word(program) : program.filename().string()));
    canonical.add_line("command", canonical.words(std::span(config.command).subspan(1)));
  }
  for (const std::string& file : config.files) canonical.add_line("file", encode(canonical.model(file)));
  add_mounted_files(config, canonical);
  if (config.gpus) canonical.add_line("gpus", encode(config.gpus));
  canonical.lock.hash = short_hash(canonical.lock.canonical);
  return canonical.lock;
}

}  // namespace tokdyno
