#include "engine/ollama_launch.hpp"

#include <cctype>

#include "base/pattern.hpp"
#include "engine/flag_reader.hpp"
#include "engine/llama_cpp_log.hpp"
#include "formats/gguf.hpp"
#include "os/file_hash.hpp"
#include "os/files.hpp"
#include "os/machine.hpp"
#include "os/system.hpp"

namespace tokdyno {
namespace {

// A "flag" here is a variable of the server, or an option of each request.
std::vector<Setting> ollama_settings() {
  using enum Setting::Type;
  return {
      {"context", count, nullptr, {"num_ctx", "OLLAMA_CONTEXT_LENGTH"}},
      {"slots", count, 1, {"OLLAMA_NUM_PARALLEL"}},
      {"gpu_layers", layers, "all", {"num_gpu"}},
      {"flash_attention", flag, true, {"OLLAMA_FLASH_ATTENTION"}},
      {"kv_type", text, "f16", {"OLLAMA_KV_CACHE_TYPE"}, nullptr, {"f16", "q8_0", "q4_0"}},
      {"batch", count, 512, {"num_batch"}},
      {"threads", count, nullptr, {"num_thread"}},
      {"mmap", flag, true, {"use_mmap"}},
  };
}

// The files of a model that Ollama knows by a name.
struct Tag {
  Path store;
  Path manifest;
  Path weights;
};

// Turns a name such as "qwen3:8b" into the place of its manifest, "registry.ollama.ai/library/qwen3/8b".
Path ollama_manifest_path(const std::string& name) {
  const auto slashes = std::ranges::count(name, '/');
  Path implied_prefix;
  if (slashes == 0) implied_prefix = "registry.ollama.ai/library";
  if (slashes == 1) implied_prefix = "registry.ollama.ai";
  const auto colon = name.rfind(':');
  const std::string version = colon == std::string::npos ? "latest" : name.substr(colon + 1);
  return implied_prefix / name.substr(0, colon) / version;
}

// Returns the folders in which Ollama may keep its models.
std::vector<Path> ollama_stores(const Config& config) {
  const auto named = config.env.contains("OLLAMA_MODELS") ? config.env.at("OLLAMA_MODELS") : env("OLLAMA_MODELS");
  if (named) return {Path(*named)};
  return {home_folder() / ".ollama/models", Path("/usr/share/ollama/.ollama/models")};
}

Tag find_tag(const Config& config) {
  const std::string& name = config.model;
  const Path relative = ollama_manifest_path(name);
  for (const Path& store : ollama_stores(config)) {
    const Path manifest = store / "manifests" / relative;
    const json::value content = try_parse_json(read_if_present(manifest).value_or("")).value_or(nullptr);
    for (const json::value& layer : list_at(content, "layers")) {
      if (!text_at(layer, "mediaType").ends_with(".model")) continue;
      return {store, manifest, store / "blobs" / replace_all(std::string(text_at(layer, "digest")), ":", "-")};
    }
  }
  refuse("{}: '{}' is neither a file nor a model that Ollama has here. Run `ollama pull {}`, or set OLLAMA_MODELS.",
         config.source.place("model"), name, name);
}

void pin_ollama(Config& config) {
  Path weights = config.model;
  if (!is_file(weights)) {
    // A tag can move. Its manifest lists the weights, template and parameters by their hashes.
    const Tag tag = find_tag(config);
    config.files.push_back(tag.manifest);
    weights = tag.weights;
  }
  preset(config, "context",
         std::min(kDefaultContext, read_gguf_header(weights).trained_context.value_or(kDefaultContext)));
  preset(config, "threads", usable_cores());
}

// A GGUF file goes into a store of this run's own, as a link: nothing is copied, and the user's store is not touched.
void import_file(const Config& config, const Path& store, LaunchPlan& plan) {
  const std::string digest = file_sha256(config.model);
  make_folder(store / "blobs");
  fs::create_symlink(fs::absolute(config.model), store / "blobs" / ("sha256-" + digest));
  plan.model = lower(Path(config.model).stem().string());
  std::ranges::replace_if(
      plan.model, [](unsigned char c) { return std::isalnum(c) == 0 && c != '.' && c != '_'; }, '-');
  plan.prepare = [digest, name = plan.model](const Endpoint& server, Launch& /*record*/) {
    const json::object request{
        {"model", name}, {"files", json::object{{"model.gguf", "sha256:" + digest}}}, {"stream", false}};
    const HttpReply reply = fetch(server.call("/api/create", dump(request)));
    if (reply.status != 200)
      fail("Ollama could not import the model: {}", reply.problem.empty() ? error_message(reply.body) : reply.problem);
  };
}

void plan_ollama(const Config& config, const Path& scratch, LaunchPlan& plan) {
  const bool from_file = is_file(config.model);
  const Tag tag = from_file ? Tag{.store = scratch / "ollama", .weights = config.model} : find_tag(config);
  plan.model = config.model;
  if (from_file) import_file(config, tag.store, plan);
  plan.record.kept_on_cpu = layers_on_cpu(config, read_gguf_header(tag.weights).layers);

  Environment variables{{"OLLAMA_KEEP_ALIVE", "-1"},
                        {"OLLAMA_MAX_LOADED_MODELS", "1"},
                        {"OLLAMA_NOPRUNE", "1"},
                        {"OLLAMA_NO_CLOUD", "1"}};
  json::object options;
  for (const Setting& setting : ollama_settings()) {
    const json::value& value = at(config.settings, setting.key);
    if (value.is_null()) continue;  // a trial leaves it to Ollama
    if (setting.flags[0].starts_with("OLLAMA_")) {
      variables[setting.flags[0]] = plain_text(value);
    } else {
      options[setting.flags[0]] = value == "all" ? json::value(999) : value;
    }
  }
  plan.pinned = {{"options", options}, {"keep_alive", -1}};
  plan.record.request_fields = {{"model", plan.model}, {"options", options}};
  for (const auto& [name, value] : variables) plan.record.env[name] = value;
  variables["OLLAMA_HOST"] = plan.url.authority();
  variables["OLLAMA_MODELS"] = tag.store;
  for (const auto& [name, value] : variables) (*plan.command.variables)[name] = value;
  plan.command.words.emplace_back("serve");
  append(plan.command.words, config.args);
}

// Ollama loads a model on a request that has no prompt.
json::object read_ollama_choices(const LaunchPlan& plan, const Endpoint& server, const Path& log) {
  json::object request = plan.pinned;
  request["model"] = plan.model;
  const HttpReply reply = fetch(server.call("/api/generate", dump(request)));
  if (reply.status != 200)
    fail("Ollama could not load the model: {}", reply.problem.empty() ? error_message(reply.body) : reply.problem);
  const json::value running = server.ask("/api/ps");
  const json::value& model = at(running, "models.0");
  const std::string text = read_if_present(log).value_or("");
  json::object chosen;
  merge(chosen, {{"context", at(model, "context_length")},
                 {"flash_attention", at(read_chosen_settings(text), "flash_attention")}});
  const std::int64_t on_gpu = integer_at(model, "size_vram").value_or(0);
  const auto offloaded = Pattern(R"(offloaded (\d+)/\d+ layers to GPU)").find(text);
  if (on_gpu == 0) {
    chosen["gpu_layers"] = 0;
  } else if (on_gpu >= integer_at(model, "size")) {
    chosen["gpu_layers"] = "all";
  } else if (offloaded) {
    chosen["gpu_layers"] = *to_integer((*offloaded)[1]);
  }
  return chosen;
}

// Ollama's settings are in the variables before the command.
bool adopt_ollama(const Strings& words, Config& config) {
  if (Path(words[0]).filename() != "ollama") return false;
  if (words.size() < 3 || words[1] != "run") refuse("name Ollama's model: tokdyno init -- ollama run MODEL");
  config.model = words[2];
  for (const Setting& setting : ollama_settings()) {
    const auto variable = config.env.extract(setting.flags.back());
    if (variable) FlagReader(config, ollama_settings(), Strings{variable.key(), variable.mapped()}).read_all();
  }
  return true;
}

}  // namespace

const Launcher kOllamaLauncher{.programs = {{"ollama", "Ollama configs"}},
                               .settings = ollama_settings,
                               .pin = pin_ollama,
                               .plan = plan_ollama,
                               .adopt = adopt_ollama,
                               .list_devices = [](const Command& /*program*/) { return DeviceList{.can_fit = true}; },
                               .read_placement = read_placement,
                               .read_choices = read_ollama_choices,
                               .automatic_settings = {"context", "flash_attention"},
                               .variable_prefix = "OLLAMA_",
                               .kept_variables = {"OLLAMA_MODELS"},
                               .has_a_model_store = true};

}  // namespace tokdyno
