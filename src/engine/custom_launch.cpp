#include "engine/custom_launch.hpp"

#include "base/pattern.hpp"
#include "engine/vllm_launch.hpp"
#include "os/child.hpp"
#include "os/files.hpp"

namespace tokdyno {
namespace {

void pin_custom(Config& config) {
  const TomlFile& source = config.source;
  for (const char* key : {"settings", "args", "binary"}) {
    if (source.values.contains(key))
      refuse("{}: a config with 'command' takes no '{}'. Put it all in the command.", source.place(key), key);
  }
  const auto has_port = [](const std::string& text) { return contains(text, kPortVariable); };
  const bool takes_port =
      std::ranges::any_of(config.command, has_port) ||
      std::ranges::any_of(config.env, [&](const auto& variable) { return has_port(variable.second); });
  if (config.url.empty() && !takes_port) {
    refuse("{}: say where the server listens, with 'url' or with ${{PORT}} in the command", source.place("command"));
  }
  const auto is_compose = [](const std::string& word) { return word == "compose" || word.ends_with("-compose"); };
  if (std::ranges::none_of(config.command, is_compose)) return;
  if (config.stop.empty())
    refuse("{}: containers outlive the command that starts them, so this config needs 'stop'", source.place("command"));
  // Compose reads files such as ".env", "compose.yaml" and "docker-compose.override.yml", though no argument names
  // them.
  const Pattern compose_file(R"(\A(\.env|(docker-)?compose(\.override)?\.ya?ml)\z)");
  for (const Path& file : list_folder(config.folder)) {
    if (compose_file.find(file.filename().string())) config.files.push_back(file);
  }
}

MaybeText first_line(const Strings& words, const std::optional<Environment>& variables) {
  const Output output = run_captured({.words = words, .variables = variables});
  return output.status == 0 ? if_any(split(output.text, '\n').front()) : std::nullopt;
}

void plan_custom(const Config& config, const Path& scratch, LaunchPlan& plan) {
  Strings& words = plan.command.words;
  words.insert(words.end(), config.command.begin() + 1, config.command.end());
  plan.sampling = vllm_sampling(config, words);

  const auto client = std::ranges::find_if(
      words, [](const Path& word) { return word.filename() == "docker" || word.filename() == "podman"; });
  const Strings docker = client == words.end() ? Strings{"docker"} : Strings(words.begin(), client + 1);
  const auto run = std::find(client, words.end(), "run");
  const bool runs_container = run != words.end() && std::find(client, run, "compose") == run;
  const Path id_file = scratch / "container-id";
  if (runs_container) {
    // Killing the client leaves its container running. By its id we remove ours, and never another of the same name.
    words.insert(run + 1, "--cidfile=" + id_file.string());
    Strings remove = docker;
    append(remove, {"rm", "-f"});
    plan.command.remove_command = {remove, id_file};
  }
  plan.prepare = [=, image = config.image, variables = plan.command.variables](const Endpoint& /*server*/,
                                                                               Launch& record) {
    Strings inspect = docker;
    if (runs_container) {
      append(inspect, {"inspect", "--format", "{{.Image}}", std::string(trim(read_if_present(id_file).value_or("")))});
    } else {
      append(inspect, {"image", "inspect", "--format", "{{.Id}}", image});
    }
    if (runs_container || !image.empty()) record.image_digest = first_line(inspect, variables);
  };
}

}  // namespace

const Launcher kCustomLauncher{
    .settings = [] { return std::vector<Setting>(); }, .pin = pin_custom, .plan = plan_custom};

}  // namespace tokdyno
