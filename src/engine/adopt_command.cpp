#include "engine/adopt_command.hpp"

#include "base/pattern.hpp"
#include "engine/launch.hpp"

namespace tokdyno {
namespace {

// Returns the local URL for the port that a command names, or "" if it names none.
std::string url_in(const Strings& words) {
  // The pattern matches Docker's "-p 8080:80" or "--publish=127.0.0.1:8080:80", and a server's "--port 8080".
  const auto found =
      Pattern(R"((?:^| )(?:(?:-p|--publish)[ =](?:[\d.]+:)?(\d+):\d+|--port[ =](\d+)))").find(join(words, " "));
  if (!found) return "";
  const std::string published_port = (*found)[1];
  const std::string server_port = (*found)[2];
  return "http://127.0.0.1:" + (published_port.empty() ? server_port : published_port);
}

}  // namespace

Config config_from_command(Strings words) {
  Config config;
  if (words.front() == "env") words.erase(words.begin());
  while (!words.empty()) {
    const auto assignment = Pattern(R"(\A([A-Za-z_]\w*)=(.*)\z)").find(words.front());
    if (!assignment) break;
    const std::string variable = (*assignment)[1];
    const std::string value = (*assignment)[2];
    config.env[variable] = value;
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
