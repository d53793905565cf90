#include "figures/cache.hpp"

namespace tokdyno {
namespace {

// Two unique openings can share their first few characters by chance.
constexpr std::int64_t kChanceTokens = 8;
constexpr std::int64_t kLongestUnprobedTemplate = 96;

bool far_faster(double ms, double cold_ms) { return ms < cold_ms / 3 && cold_ms - ms > 20; }

Figure prompt_ms(const Request& request) { return in_ms(prompt_time(request)); }

}  // namespace

CacheEvidence::CacheEvidence(const ServerInfo& server, const Raw& raw) : has_switch_(server.cache_switch) {
  const Requests probes = requests_of(raw, kCacheProbe);
  const Requests fresh = only(probes, [](const Request& probe) { return probe.label == "new"; });
  const Requests repeats = only(probes, [](const Request& probe) { return probe.label == "repeat"; });
  if (fresh.empty() || repeats.empty()) return;
  template_tokens_ = fresh.front()->server.cached_tokens;
  count_works_ = repeats.front()->server.cached_tokens > template_tokens_.value_or(0);
  // The probe needs two new prompts, so that one slow request cannot pass for a cache.
  const Values cold = values_of(fresh, prompt_ms);
  const Figure repeated = prompt_ms(*repeats.front());
  if (cold.size() >= 2 && repeated && far_faster(*repeated, std::ranges::min(cold))) {
    cold_ms_ = std::ranges::min(cold);
    probe_bytes_ = fresh.front()->prompt_bytes;
  }
}

bool CacheEvidence::hit_by_count(const Request& request) const {
  const std::int64_t cached = request.server.cached_tokens.value_or(0);
  if (!request.ok() || cached <= 0) return false;
  if (has_switch_) return true;
  // Only the template's opening may be reused: all of our own text must have been read.
  const Count uncached = uncached_tokens(request);
  return cached > template_tokens_.value_or(kLongestUnprobedTemplate) + kChanceTokens ||
         (uncached && *uncached < request.least_prompt_tokens);
}

bool CacheEvidence::hit_by_time(const Request& request) const {
  const Figure ms = prompt_ms(request);
  if (count_works_ || !cold_ms_ || !ms) return false;
  // A cold prompt takes at least its share of the probe's time, and a longer one at least all of it.
  return far_faster(*ms, *cold_ms_ * std::min(1.0, divide(request.prompt_bytes, probe_bytes_).value_or(0)));
}

Check CacheEvidence::check(const Requests& requests) const {
  const Requests ok = only(requests, &Request::ok);
  const Requests hits = only(ok, [&](const Request& request) { return was_hit(request); });
  if (!hits.empty()) {
    const Request& hit = *hits.front();
    const std::string evidence =
        hit_by_count(hit)
            ? fmt::format("{} of its {} prompt tokens were cached", *hit.server.cached_tokens,
                          hit.server.prompt_tokens.value_or(0))
            : fmt::format("its prompt took {:.0f} ms, where a new one takes {:.0f} ms", *prompt_ms(hit), *cold_ms_);
    return {
        "cold_cache", Verdict::fail,
        fmt::format("{} of {} came from the prompt cache; in the first, {}. Turn the server's prompt cache off, and "
                    "check that no proxy strips request fields.",
                    hits.size(), counted(std::ssize(ok), "request"), evidence)};
  }
  const std::string method =
      has_switch_ ? "The cache was switched off for each request" : "Each prompt began with unique text";
  if (ok.empty()) return {"cold_cache", Verdict::unknown, "No request succeeded."};
  if (!count_works_) {
    return {"cold_cache", Verdict::unknown,
            method +
                ", but the server showed no cached tokens even for a repeated prompt, so its counts prove nothing." +
                (cold_ms_ ? " No request was as fast as a cache hit." : "")};
  }
  const Values cached = values_of(ok, [](const Request& request) { return request.server.cached_tokens; });
  const double most = cached.empty() ? 0 : std::ranges::max(cached);
  std::string reuse = "None were reused.";
  if (most > 0) reuse = fmt::format("Up to {} tokens of the chat template's opening were reused.", most);
  return {"cold_cache", Verdict::pass,
          method + ", and a repeated prompt proved that the server counts cached tokens. " + reuse};
}

}  // namespace tokdyno
