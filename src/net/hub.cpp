#include "net/hub.hpp"

#include "base/pattern.hpp"
#include "base/text.hpp"
#include "formats/gguf.hpp"
#include "formats/json.hpp"
#include "net/download.hpp"
#include "os/system.hpp"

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
  // Matches "OWNER/NAME:Q4_K_M", "hf://OWNER/NAME/a.gguf" or "https://huggingface.co/OWNER/NAME/blob/main/a.gguf".
  enum Group : std::size_t { kRepository = 1, kRevision, kWanted };
  const auto parts = Pattern(R"(\A(?:hf:(?://)?|(?:https://)?(?:huggingface\.co|hf\.co)/)?(\w[\w.-]*/\w[\w.-]*))"
                             R"((?:/(?:blob|resolve|tree)/([\w.-]+))?(?:[:/]([\w./+-]+))?/?(?:\?.*)?\z)")
                         .find(typed);
  if (!parts || (*parts)[kRepository].ends_with(".gguf")) return std::nullopt;
  const std::string& revision = (*parts)[kRevision];
  return HubName{(*parts)[kRepository], revision.empty() ? "main" : revision, (*parts)[kWanted]};
}

std::vector<HubFile> list_files(const HubName& name) {
  const Output reply =
      fetch_from_hub(fmt::format("api/models/{}/tree/{}?recursive=true", name.repository, name.revision));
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

// Returns the parts of the one GGUF model that the name means, and refuses a name that means none or several.
std::vector<HubFile> choose_gguf(const HubName& name, std::vector<HubFile> files) {
  Strings models;
  for (const HubFile& file : files) {
    if (file.path.ends_with(".gguf") && gguf_parts(file.path).front() == file.path && !contains(file.path, "mmproj"))
      models.push_back(file.path);
  }
  if (models.empty()) refuse("{} has no GGUF file. Name a repository that has, or add --engine vllm.", name.repository);
  // For "Q4_K_M", this matches "a-Q4_K_M.gguf" and "a.q4_k_m-00001-of-00003.gguf".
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
  for (const HubFile& file : files)
    download(hub_file(name.repository, name.revision, file.path, file.bytes, file.sha256), folder / file.path);
  return whole_repository ? folder : gguf_parts(folder / files.front().path).front();
}

}  // namespace tokdyno
