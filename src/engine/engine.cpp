#include "engine/engine.hpp"

#include "os/console.hpp"
#include "os/descriptor.hpp"

namespace tokdyno {

HttpCall Engine::call(const Ask& ask) const {
  json::object fields = body(ask);
  for (const std::string& field : info.refused_fields) fields.erase(field);
  merge(fields, pinned);
  merge(fields, ask.extra);
  return endpoint_.call(path(ask), dump(fields));
}

bool Engine::is_loaded() {
  return std::ranges::any_of(models(),
                             [&](const ServedModel& model) { return model.loaded && knows(model, info.model); });
}

void Engine::refresh() {
  describe();
  if (distrusts_cache_switch_) info.cache_switch = false;
}

void Engine::distrust_cache_switch() {
  distrusts_cache_switch_ = true;
  info.cache_switch = false;
}

MaybeText Engine::unload(Nanos patience, Clock& clock) {
  if (!request_unload()) return "this server has no way to unload its model";
  const Deadline deadline(clock, std::min(patience, 30 * kSecond));
  const Deadline worth_telling(clock, 2 * kSecond);
  bool told = false;
  // A server that lists nothing at all has confirmed nothing.
  while (is_loaded() || models().empty()) {
    if (worth_telling.has_passed() && !told) {
      say(fmt::format("Waiting up to {} for the server to unload the model.",
                      format_duration(to_seconds(deadline.time_left()))));
      told = true;
    }
    if (deadline.has_passed()) return "the model stayed loaded after a request to unload it";
    clock.wait(20 * kMillisecond);
  }
  return std::nullopt;
}

bool Engine::is_for_chat(const ServedModel& model) {
  const std::string name = lower(Path(model.name).filename().string());
  return !contains(name, "embed") && !contains(name, "rerank");
}

}  // namespace tokdyno
