#include "engine/vllm_launch.hpp"

#include "engine/flag_reader.hpp"
#include "os/files.hpp"
#include "os/system.hpp"

namespace tokdyno {
namespace {

std::vector<Setting> vllm_settings() {
  using enum Setting::Type;
  return {
      {.key = "context", .type = count, .flags = {"--max-model-len"}, .may_be_auto = true},
      {.key = "slots", .type = count, .preset = 16, .flags = {"--max-num-seqs"}, .may_be_auto = true},
      {.key = "batch", .type = count, .preset = 2048, .flags = {"--max-num-batched-tokens"}, .may_be_auto = true},
      {.key = "gpu_memory_share",
       .type = number,
       .preset = 0.9,
       .flags = {"--gpu-memory-utilization"},
       .may_be_auto = true},
      {"kv_cache_bytes", count, nullptr, {"--kv-cache-memory-bytes"}},
      {"kv_type", text, "auto", {"--kv-cache-dtype"}},
      {"prefix_caching", flag, true, {"--enable-prefix-caching", "--no-enable-prefix-caching"}},
      {"tensor_parallel", count, 1, {"--tensor-parallel-size", "-tp"}},
      {"dtype", text, nullptr, {"--dtype"}},
      {"speculative_config", text, nullptr, {"--speculative-config"}},
      {"generation_overrides", text, nullptr, {"--override-generation-config"}},
      {"chat_template_file", file, nullptr, {"--chat-template"}},
  };
}

// The model's folder: the one named, or its download in the Hugging Face cache. Empty if there is none.
Path model_folder(const std::string& model) {
  if (model.empty() || is_folder(model)) return model;
  const Path repository = hub_cache_of(model);
  const std::string revision(trim(read_if_present(repository / "refs/main").value_or("")));
  return revision.empty() ? Path() : repository / "snapshots" / revision;
}

json::value json_in(const Path& folder, const char* name) {
  return folder.empty() ? nullptr : try_parse_json(read_if_present(folder / name).value_or("")).value_or(nullptr);
}

void pin_vllm(Config& config) {
  const Path folder = model_folder(config.model);
  if (folder.empty() && !is_file(config.model)) {
    refuse(
        "{}: '{}' is neither a folder nor in the Hugging Face cache, so it cannot be hashed. Run `hf download {}` "
        "first.",
        config.source.place("model"), config.model, config.model);
  }
  if (!folder.empty() && !is_file(folder / "config.json") && !is_file(folder / "params.json"))
    refuse("{}: {} is not a model's folder: it has no config.json", config.source.place("model"), folder.string());
  if (!folder.empty() && folder != config.model) config.files.push_back(folder);
  const json::value model = json_in(folder, "config.json");
  const Count trained =
      std::max(integer_at(model, "max_position_embeddings"), integer_at(model, "text_config.max_position_embeddings"));
  preset(config, "context", std::min(kDefaultContext, trained.value_or(kDefaultContext)));
  // One image of Gemma 4 is longer than the preset batch, so vLLM would refuse to start.
  if (text_at(model, "model_type").starts_with("gemma4")) preset(config, "batch", "auto");
}

// vLLM sizes its batch by the GPU and the model. A command leaves the other three to it as well.
void suggest_vllm_settings(Config& config, bool is_a_command) {
  preset(config, "batch", "auto");
  if (!is_a_command) return;
  for (const char* key : {"context", "slots", "gpu_memory_share"}) preset(config, key, "auto");
}

void plan_vllm(const Config& config, const Path& /*scratch*/, LaunchPlan& plan) {
  Strings& words = plan.command.words;
  words.emplace_back("serve");
  // Newer versions list their options only on request; older ones refuse the request and print them with the error.
  Help help(plan.command, {"--help=all"});
  if (help.spelling({"--max-model-len"}).empty()) help = Help(plan.command, {"--help"});
  words.push_back(config.model);
  for (const Setting& setting : vllm_settings()) {
    const json::value* value = config.settings.if_contains(setting.key);
    const bool is_left_to_vllm = value == nullptr || (setting.may_be_auto && *value == "auto");
    const std::string flag = is_left_to_vllm ? "" : flag_for(setting, config, help);
    if (flag.empty()) continue;
    words.push_back(*value == false ? setting.flags[1] : flag);
    if (!value->is_bool()) words.push_back(plain_text(*value));
  }
  // Without this flag, vLLM does not count cached tokens.
  if (!help.spelling({"--enable-prompt-tokens-details"}).empty()) words.emplace_back("--enable-prompt-tokens-details");
  append(words, config.args);
  append(words, {"--host", plan.url.host, "--port", std::string(kPortVariable)});
  // The files that were hashed are the ones that run.
  plan.command.variables->insert({{"HF_HUB_OFFLINE", "1"}, {"VLLM_NO_USAGE_STATS", "1"}});
  plan.sampling = vllm_sampling(config, words);
}

std::string value_of(const Strings& command, const std::string& flag) {
  for (std::size_t i = 0; i < command.size(); ++i) {
    if (command[i].starts_with(flag + "=")) return command[i].substr(flag.size() + 1);
    if (command[i] == flag && i + 1 < command.size()) return command[i + 1];
  }
  return "";
}

bool adopt_vllm(const Strings& words, Config& config) {
  if (Path(words[0]).filename() != "vllm" || words.size() < 2 || words[1] != "serve") return false;
  // vLLM also takes underscores in a flag's name.
  Strings flags(words.begin() + 2, words.end());
  for (std::string& word : flags) {
    const auto name_end = static_cast<std::ptrdiff_t>(std::min(word.find_first_of("=."), word.size()));
    if (word.starts_with("--")) std::replace(word.begin(), word.begin() + name_end, '_', '-');
  }
  const auto is_set_by_tokdyno = [](const std::string& flag) { return flag == "--enable-prompt-tokens-details"; };
  FlagReader(config, vllm_settings(), flags).read_all(is_set_by_tokdyno);
  return true;
}

}  // namespace

const Launcher kVllmLauncher{.programs = {{"vllm", "vLLM configs"}},
                             .settings = vllm_settings,
                             .pin = pin_vllm,
                             .plan = plan_vllm,
                             .adopt = adopt_vllm,
                             .suggest = suggest_vllm_settings,
                             .variable_prefix = "VLLM_",
                             .takes_a_folder = true};

json::object vllm_sampling(const Config& config, const Strings& command) {
  const std::string source = value_of(command, "--generation-config");
  const bool is_the_models_own = source.empty() || source == "auto";
  Path folder;
  if (source != "vllm") folder = model_folder(is_the_models_own ? config.model : source);
  const json::value defaults = json_in(folder, "generation_config.json");
  const json::value overrides = try_parse_json(value_of(command, "--override-generation-config")).value_or(nullptr);

  json::object sampling;
  for (const json::value& layer : {defaults, overrides}) {
    for (const char* key : {"temperature", "top_p", "top_k", "min_p", "repetition_penalty", "max_new_tokens"}) {
      if (const Figure value = number_at(layer, key)) sampling[key] = *value;
    }
  }
  return sampling;
}

}  // namespace tokdyno
