#pragma once

#include "figures/request.hpp"
#include "record/run.hpp"

namespace tokdyno {

// Judges, from a run's cache probes, whether requests that should have been cold were served from a prompt cache.
class CacheEvidence {
 public:
  CacheEvidence(const ServerInfo& server, const Raw& raw);

  [[nodiscard]] bool was_hit(const Request& request) const { return hit_by_count(request) || hit_by_time(request); }
  // Whether the probes could have shown a hit, and the request was none.
  [[nodiscard]] bool proves_it_cold(const Request& request) const {
    return request.ok() && (count_works_ || cold_ms_) && !was_hit(request);
  }
  [[nodiscard]] Check check(const Requests& requests) const;

 private:
  [[nodiscard]] bool hit_by_count(const Request& request) const;
  [[nodiscard]] bool hit_by_time(const Request& request) const;

  bool has_switch_;
  bool count_works_ = false;
  Count template_tokens_;
  // The probe's times, where they show that a hit can be told by its speed.
  Figure cold_ms_;
  std::int64_t probe_bytes_ = 0;
};

}  // namespace tokdyno
