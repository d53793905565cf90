#include "workflow/hub.hpp"

#include <algorithm>

#include "base/console.hpp"
#include "base/hash.hpp"
#include "base/interrupt.hpp"
#include "base/pattern.hpp"
#include "base/process.hpp"
#include "formats/gguf.hpp"
#include "net/url.hpp"
#include "record/hardware.hpp"

namespace tokdyno {
namespace {

struct HubName {
  std::string repository;
  std::string revision;
  std::string wanted;  // a file or a quantisation
};

struct HubFile {
  std::string path;
  std::int64_t bytes = 0;
  std::string sha256;  // small files have none
};

std::optional<HubName> parse_hub_name(const std::string& typed) {
  const auto parts = Pattern(R"(\A(?:hf:(?://)?|(?:https://)?(?:huggingface\.co|hf\.co)/)?(\w[\w.-]*/\w[\w.-]*))"
                             R"((?:/(?:blob|resolve|tree)/([\w.-]+))?(?:[:/]([\w./+-]+))?/?(?:\?.*)?\z)")
                         .find(typed);
  if (!parts || (*parts)[1].ends_with(".gguf")) return std::nullopt;
  return HubName{(*parts)[1], (*parts)[2].empty() ? "main" : (*parts)[2], (*parts)[3]};
}

std::string hub_url(const std::string& path) {
  return env("HF_ENDPOINT").value_or("https://huggingface.co") + "/" + path;
}

// The token goes by the environment and a pipe, since any user can read a command line.
Command curl(const Strings& arguments) {
  if (!find_program("curl")) refuse("downloads need the curl program. Install it.");
  Command command{.words = {"/bin/sh", "-c",
                            R"(printf '%s' "${HF_TOKEN:+Authorization: Bearer $HF_TOKEN}" | curl -H @- "$@")", "curl",
                            "--silent", "--show-error", "--fail", "--location", "--connect-timeout", "30",
                            "--speed-limit", "1", "--speed-time", "120"}};
  command.words.insert(command.words.end(), arguments.begin(), arguments.end());
  return command;
}

std::vector<HubFile> list_files(const HubName& name) {
  const Output reply = run_captured(
      curl({hub_url(fmt::format("api/models/{}/tree/{}?recursive=true", name.repository, name.revision))}));
  if (reply.status != 0) {
    refuse("cannot list {} on Hugging Face: {}. Check the name; a gated model needs HF_TOKEN.", name.repository,
           excerpt(reply.text));
  }
  std::vector<HubFile> files;
  const json::value listing = parse_json(reply.text, "the hub's reply");
  for (const json::value& entry : list_at(listing, "")) {
    const std::string path(text_at(entry, "path"));
    if (text_at(entry, "type") != "file" || path.starts_with('/') || contains(path, "..")) continue;
    files.push_back({path, integer_at(entry, "size").value_or(0), std::string(text_at(entry, "lfs.oid"))});
  }
  return files;
}

std::vector<HubFile> choose_gguf(const HubName& name, std::vector<HubFile> files) {
  Strings models;
  for (const HubFile& file : files) {
    if (file.path.ends_with(".gguf") && gguf_parts(file.path).front() == file.path && !contains(file.path, "mmproj"))
      models.push_back(file.path);
  }
  if (models.empty()) refuse("{} has no GGUF file. Name a repository that has, or add --engine vllm.", name.repository);
  const Pattern wanted(fmt::format(R"((?i)(^|[-./_])\Q{}\E(-\d{{5}}-of-\d{{5}})?(\.gguf)?$)",
                                   name.wanted.empty() ? "Q4_K_M" : name.wanted));
  Strings fitting = models;
  if (models.size() > 1 || !name.wanted.empty())
    std::erase_if(fitting, [&](const std::string& path) { return !wanted.find(path); });
  if (fitting.size() != 1) {
    refuse("choose one file of {0}, as {0}:QUANT or {0}/FILE:\n  {1}", name.repository,
           join(fitting.empty() ? models : fitting, "\n  "));
  }
  const auto parts = gguf_parts(fitting.front());
  std::erase_if(files, [&](const HubFile& file) { return std::ranges::count(parts, Path(file.path)) == 0; });
  return files;
}

std::int64_t bytes_so_far(const Path& file) {
  return is_file(file) ? static_cast<std::int64_t>(fs::file_size(file)) : 0;
}

void transfer(const std::string& url, const HubFile& file, const Path& partial) {
  const std::int64_t missing = file.bytes - bytes_so_far(partial);
  if (std::cmp_less(fs::space(partial.parent_path()).available, missing)) {
    refuse("{} needs {} more, and {} has too little free", file.path, format_bytes(missing),
           partial.parent_path().string());
  }
  say(fmt::format("{} {} ({}).", missing < file.bytes ? "Resuming" : "Downloading", file.path,
                  format_bytes(file.bytes)));
  const Path log = partial.string() + ".log";
  std::optional<int> status;
  for (Child child(curl({"--continue-at", "-", "--output", partial, url}), open_log(log).get());
       !(status = child.status()); wait_for(50 * kMillisecond)) {
    show_progress(
        fmt::format("{}: {} of {}", file.path, format_bytes(bytes_so_far(partial)), format_bytes(file.bytes)));
  }
  show_progress("");
  const std::string complaint = read_if_present(log).value_or("");
  fs::remove(log);
  if (status != 0)
    fail("the download of {} stopped: {}. The same command goes on from there.", file.path, excerpt(complaint));
}

void download(const HubName& name, const HubFile& file, const Path& folder) {
  const Path target = folder / file.path;
  const auto is_whole = [&](const Path& copy) {
    return is_file(copy) && bytes_so_far(copy) == file.bytes &&
           (file.sha256.empty() || file_sha256(copy) == file.sha256);
  };
  if (is_whole(target)) return;
  make_folder(target.parent_path());
  const Path partial = target.string() + ".part";
  if (!is_file(partial) || bytes_so_far(partial) < file.bytes) {
    transfer(hub_url(fmt::format("{}/resolve/{}/{}", name.repository, name.revision,
                                 replace_all(percent_encode(file.path), "%2F", "/"))),
             file, partial);
  }
  if (!is_whole(partial)) {
    fs::remove(partial);
    fail("{} does not match the hub's checksum, and was removed. Run the command again.", file.path);
  }
  fs::rename(partial, target);
}

}  // namespace

bool is_hub_name(const std::string& typed) { return parse_hub_name(typed).has_value(); }

Path download_model(const std::string& typed, bool whole_repository) {
  const HubName name = parse_hub_name(typed).value();
  std::vector<HubFile> files = list_files(name);
  if (whole_repository) {
    std::erase_if(files, [](const HubFile& file) {
      const std::string ending = Path(file.path).extension();
      return contains(file.path, "/") ||
             !contains(" .safetensors .json .txt .model .jinja .tiktoken ", " " + ending + " ");
    });
  } else {
    files = choose_gguf(name, std::move(files));
  }
  const Path folder = cache_folder() / "models" / name.repository;
  for (const HubFile& file : files) download(name, file, folder);
  return whole_repository ? folder : gguf_parts(folder / files.front().path).front();
}

}  // namespace tokdyno
