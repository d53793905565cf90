#include "engine/llama_swap_file.hpp"

#include <yaml-cpp/yaml.h>

#include <array>
#include <ranges>

#include "base/pattern.hpp"
#include "engine/launch.hpp"
#include "os/files.hpp"
#include "os/system.hpp"

namespace tokdyno {
namespace {

using SwapMacros = std::vector<std::pair<std::string, std::string>>;

void add_swap_macros(const YAML::Node& node, SwapMacros& macros) {
  if (!node || !node.IsMap()) return;
  for (const auto& macro : node) {
    const auto name = macro.first.as<std::string>();
    const auto same = std::ranges::find(macros, name, &SwapMacros::value_type::first);
    if (same != macros.end()) {
      same->second = macro.second.as<std::string>("");
    } else {
      macros.emplace_back(name, macro.second.as<std::string>(""));
    }
  }
}

// A macro may use those before it, so the last is replaced first. ${PORT} stays, since tokdyno has the same variable.
std::string expand_swap_macros(std::string text, const SwapMacros& macros) {
  for (const auto& [name, value] : macros | std::views::reverse) {
    text = replace_all(std::move(text), fmt::format("${{{}}}", name), value);
    if (std::ssize(text) > kMiB) refuse("its macros make a text of over 1 MiB");
  }
  static const Pattern variable(R"(\$\{env\.(\w+)\})");
  Strings seen;
  for (auto found = variable.find(text); found && !std::ranges::contains(seen, (*found)[1]);
       found = variable.find(text)) {
    const MaybeText value = env((*found)[1]);
    if (!value) refuse("the variable {} is not set", (*found)[1]);
    seen.push_back((*found)[1]);
    text = replace_all(std::move(text), (*found)[0], *value);
  }
  return text;
}

// Splits a command as llama-swap does: by a shell's quotes, with comment lines and line continuations left out.
Strings swap_command_words(const std::string& command) {
  static const Pattern not_words(R"(^[ \t]*#[^\n]*|\\[ \t]*$)");
  static const Pattern word(R"re(\A\s*((?:[^\s'"\\]|\\.|'[^']*'|"(?:[^"\\]|\\.)*")+))re");
  static const Pattern piece(R"re(\A(?:'([^']*)'|"((?:[^"\\]|\\.)*)"|\\(.)|([^'"\\]+)))re");
  static const Pattern escape(R"re(\\(["\\$`]))re");
  const std::string text = not_words.replace(command, " ");
  std::string_view rest = text;
  Strings words;
  while (const auto found = word.find(rest)) {
    rest.remove_prefix(found->front().size());
    std::string& plain = words.emplace_back();
    std::string_view pieces = (*found)[1];
    while (const auto part = piece.find(pieces)) {
      pieces.remove_prefix(part->front().size());
      plain += (*part)[1] + escape.replace((*part)[2], "$1") + (*part)[3] + (*part)[4];
    }
  }
  if (!trim(rest).empty()) refuse("a quote in its cmd is not closed");
  if (words.empty()) refuse("it has no cmd");
  return words;
}

SwapEntry read_swap_entry(const std::string& id, const YAML::Node& model, SwapMacros macros, const Path& file) {
  macros.insert(macros.begin(), {"MODEL_ID", id});
  add_swap_macros(model["macros"], macros);
  const auto expanded = [&](const YAML::Node& node) { return expand_swap_macros(node.as<std::string>(""), macros); };
  Config config{.name = id,
                .engine = std::string(kCustomEngine),
                .command = swap_command_words(expanded(model["cmd"])),
                .url = expanded(model["proxy"]),
                .folder = fs::absolute(file).parent_path(),
                .source = {.places = {{"", fmt::format("{}: {}", file.string(), id)}}}};
  // A command that needs the process's id stops what tokdyno stops by itself.
  if (const std::string stop = expanded(model["cmdStop"]); !contains(stop, "${PID}")) config.stop = stop;
  for (const YAML::Node& item : model["env"]) {
    const std::string assignment = expanded(item);
    const auto equals = assignment.find('=');
    if (equals != std::string::npos) config.env[assignment.substr(0, equals)] = assignment.substr(equals + 1);
  }
  const auto has_flag = [&](const char* flag) { return std::ranges::contains(config.command, flag); };
  const bool is_for_chat =
      std::ranges::none_of(std::array{"--embedding", "--embeddings", "--rerank", "--reranking"}, has_flag);
  return {std::move(config), is_for_chat};
}

}  // namespace

std::vector<SwapEntry> read_llama_swap_file(const Path& file) {
  const std::string text = read_utf8(file, 4 * kMiB);
  std::vector<SwapEntry> entries;
  try {
    const YAML::Node root = YAML::Load(text);
    if (!root.IsMap() || !root["models"] || !root["models"].IsMap())
      refuse("{} is not a llama-swap config: it has no 'models'", file.string());
    SwapMacros macros;
    add_swap_macros(root["macros"], macros);
    for (const auto& model : root["models"]) {
      const auto id = model.first.as<std::string>();
      try {
        entries.push_back(read_swap_entry(id, model.second, macros, file));
      } catch (const BadInput& error) {
        refuse("{}:{}: the model '{}': {}", file.string(), model.first.Mark().line + 1, excerpt(id), error.what());
      }
    }
  } catch (const YAML::Exception& error) {
    refuse("{}:{}: {}", file.string(), error.mark.line + 1, error.msg);
  }
  return entries;
}

std::string llama_swap_entry(const Config& config) {
  Strings words;
  for (const std::string& word : config.command) words.push_back(word == kPortVariable ? word : shell_quote(word));
  YAML::Node model;
  model["cmd"] = join(words, " ");
  if (!config.url.empty()) model["proxy"] = config.url;
  if (!config.stop.empty()) model["cmdStop"] = config.stop;
  for (const auto& [variable, value] : config.env) model["env"].push_back(fmt::format("{}={}", variable, value));
  YAML::Node root;
  root["models"][config.name] = model;
  return YAML::Dump(root) + "\n";
}

}  // namespace tokdyno
