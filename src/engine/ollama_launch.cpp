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

void create_model(const Endpoint& server, const json::object& request) {
  const HttpReply reply = fetch(server.call("/api/create", dump(request)));
  if (reply.status != 200)
    fail("Ollama could not import the model: {}", reply.problem.empty() ? error_message(reply.body) : reply.problem);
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
    create_model(server,
                 {{"model", name}, {"files", json::object{{"model.gguf", "sha256:" + digest}}}, {"stream", false}});
  };
}

// Puts a model into a store of our own, as links, so that it can be changed there. Returns that store.
Path link_tag(const Tag& tag, const Path& store) {
  const std::string manifest = read_file(tag.manifest, kMiB);
  write_atomically(store / fs::relative(tag.manifest, tag.store), manifest);
  make_folder(store / "blobs");
  const json::value content = parse_json(manifest, tag.manifest.string());
  json::array layers = list_at(content, "layers");
  layers.push_back(at(content, "config"));
  for (const json::value& layer : layers) {
    const Path blob = Path("blobs") / replace_all(std::string(text_at(layer, "digest")), ":", "-");
    if (!is_file(store / blob)) fs::create_symlink(fs::absolute(tag.store / blob), store / blob);
  }
  return store;
}

// Makes the options a part of the model, so that they hold for any client.
void build_options_in(const json::object& options, LaunchPlan& plan) {
  plan.prepare = [import = plan.prepare, options, name = plan.model](const Endpoint& server, Launch& record) {
    if (import) import(server, record);
    create_model(server, {{"model", name}, {"from", name}, {"parameters", options}, {"stream", false}});
  };
}

void plan_ollama(const Config& config, const Path& scratch, LaunchPlan& plan) {
  const bool from_file = is_file(config.model);
  Tag tag = from_file ? Tag{.store = scratch / "ollama", .weights = config.model} : find_tag(config);
  plan.model = config.model;
  if (from_file) import_file(config, tag.store, plan);
  if (!from_file && config.is_for_real_use) tag.store = link_tag(tag, scratch / "ollama");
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
  if (config.is_for_real_use) build_options_in(options, plan);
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

std::string ollama_modelfile(const Config& pinned) {
  if (!pinned.command.empty() || is_folder(pinned.model) || !launcher_of(pinned).has_setting("gpu_layers"))
    refuse("only a config of llama.cpp or Ollama that has settings can become a Modelfile");
  json::object left = pinned.settings;
  const auto take = [&](std::string_view key) {
    json::value value = at(left, key);
    left.erase(key);
    return value;
  };
  // These four are llama.cpp's settings, under Ollama's names and in its terms.
  const bool is_shared_out = launcher_of(pinned).slots_share_context && take("kv_unified") != true;
  if (is_shared_out) left["context"] = *integer_at(left, "context") / *integer_at(left, "slots");
  if (left.contains("micro_batch")) left["batch"] = take("micro_batch");
  if (left.contains("kv_type_k") && at(left, "kv_type_k") == at(left, "kv_type_v")) {
    take("kv_type_v");
    left["kv_type"] = take("kv_type_k");
  }
  if (const json::value mode = take("load_mode"); !mode.is_null() && mode != "auto")
    left["mmap"] = contains(plain_text(mode), "mmap");

  std::string text = fmt::format("FROM {}\n", contains(pinned.model, " ") ? '"' + pinned.model + '"' : pinned.model);
  Strings variables;
  for (const Setting& setting : ollama_settings()) {
    const json::value value = take(setting.key);
    if (value.is_null()) continue;
    if (setting.flags[0].starts_with("OLLAMA_")) {
      variables.push_back(fmt::format("{}={}", setting.flags[0], plain_text(value)));
    } else {
      text += fmt::format("PARAMETER {} {}\n", setting.flags[0], setting_text(value));
    }
  }
  for (const char* key : {"temperature", "top_p", "top_k", "min_p"}) {
    if (left.contains(key)) text += fmt::format("PARAMETER {} {}\n", key, plain_text(take(key)));
  }
  text += fmt::format("# Start the Ollama server with: {}\n", join(variables, " "));
  Strings lost = pinned.args;
  for (const auto& [key, value] : left) {
    if (value != 0 && (key != "batch_threads" || value != at(pinned.settings, "threads"))) lost.emplace_back(key);
  }
  return lost.empty() ? text : text + fmt::format("# Ollama has no form of: {}\n", printable(join(lost, " ")));
}

}  // namespace tokdyno
