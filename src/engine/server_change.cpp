#include "engine/server_change.hpp"

#include "engine/engine_kind.hpp"

namespace tokdyno {
namespace {

// A server may say less of a model that it has put aside.
template <class Fact>
bool both_known_and_differ(const std::optional<Fact>& before, const std::optional<Fact>& after) {
  return before && after && before != after;
}

}  // namespace

MaybeText find_server_change(const Engine& engine) {
  const ServerInfo& before = engine.info;
  Endpoint endpoint = engine.endpoint();
  endpoint.silence = std::min(endpoint.silence, 2 * kSecond);
  Probe probe(endpoint);
  if (probe.models_reply().fault != NetFault::none || probe.models_reply().status >= 500) return std::nullopt;
  const auto fresh = engine.kind->make(probe);

  const std::vector<ServedModel> served = fresh->models();
  const auto is_ours = [&](const ServedModel& model) { return fresh->knows(model, before.model); };
  if (!served.empty() && fresh->lists_every_model() && std::ranges::none_of(served, is_ours))
    return "the server changed its model";
  fresh->info.model = before.model;
  try {
    fresh->describe();
  } catch (const BadInput&) {
    return std::nullopt;  // the server behind a proxy has gone
  }
  const ServerInfo& after = fresh->info;
  // Ollama's size includes the cache, so its digest decides.
  const bool has_digest = before.digest.has_value();
  if (both_known_and_differ(before.digest, after.digest) ||
      (!has_digest && both_known_and_differ(before.model_bytes, after.model_bytes)))
    return "the server changed its model";
  const bool other_sampling = !before.sampling.empty() && !after.sampling.empty() && before.sampling != after.sampling;
  if (both_known_and_differ(before.version, after.version) || both_known_and_differ(before.context, after.context) ||
      both_known_and_differ(before.slots, after.slots) || other_sampling)
    return "the server came back with another version, context or sampling";
  return std::nullopt;
}

}  // namespace tokdyno
