#include "setup/adopt_command.hpp"

#include "base/pattern.hpp"
#include "engine/launch.hpp"

namespace tokdyno {
namespace {

// The port on this machine that a command names.
std::string url_in(const Strings& words) {
  const auto port =
      Pattern(R"((?:^| )(?:(?:-p|--publish)[ =](?:[\d.]+:)?(\d+):\d+|--port[ =](\d+)))").find(join(words, " "));
  return port ? "http://127.0.0.1:" + (*port)[1] + (*port)[2] : "";
}

}  // namespace

Config config_from_command(Strings words) {
  Config config;
  if (words.front() == "env") words.erase(words.begin());
  while (!words.empty()) {
    const auto assignment = Pattern(R"(\A([A-Za-z_]\w*)=(.*)\z)").find(words.front());
    if (!assignment) break;
    config.env[(*assignment)[1]] = (*assignment)[2];
    words.erase(words.begin());
  }
  if (words.empty()) refuse("give the launch command after --");
  for (const EngineKind* kind : launchable_engines()) {
    if (kind->launcher->adopt == nullptr || !kind->launcher->adopt(words, config)) continue;
    if (config.model.empty()) refuse("the command names no model");
    config.engine = kind->name;
    if (contains(words[0], "/")) config.binary = words[0];
    return config;
  }
  config.engine = kCustomEngine;
  config.url = url_in(words);
  config.command = std::move(words);
  return config;
}

}  // namespace tokdyno
