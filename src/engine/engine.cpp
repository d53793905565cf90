#include "engine/engine.hpp"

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

}  // namespace tokdyno
