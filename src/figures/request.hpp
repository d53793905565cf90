#pragma once

#include "figures/stats.hpp"
#include "record/raw.hpp"

// The figures of one request. Each is null for a request that failed.
namespace tokdyno {

using Requests = std::vector<const Request*>;

inline constexpr std::int64_t kLongEnough = 32;  // tokens

// Returns the requests of one row, less any that was set aside and sent again.
Requests requests_of(const Raw& raw, std::string_view row);
// Returns the requests that feed some row: all but the warm-up, the cache probes and those that were set aside.
Requests timed_requests(const Raw& raw);

// The requests that share a value of `key`, such as a row, in the order of first appearance.
template <class Key>
std::vector<Requests> grouped(const Requests& requests, Key Request::* key) {
  std::vector<Requests> groups;
  std::map<Key, std::size_t> places;
  for (const Request* request : requests) {
    const auto [place, fresh] = places.try_emplace(request->*key, groups.size());
    if (fresh) groups.emplace_back();
    groups[place->second].push_back(request);
  }
  return groups;
}

template <class Keep>
Requests only(Requests requests, Keep keep) {
  std::erase_if(requests, [&](const Request* request) { return !std::invoke(keep, *request); });
  return requests;
}

// The known values of `get`.
template <class Get>
Values values_of(const Requests& requests, Get get) {
  return collect(requests, [&](const Request* request) { return std::invoke(get, *request); });
}

// Adds up one of the server's counts. The total is null unless every request has that count.
Count total_of(const Requests& requests, Count ServerCounts::* count);

// The time from which a request's waits count. In an open loop that is the planned send, and not the real one.
Nanos start_of(const Request& request);
Figure waited_ms(const Request& request, const Count& since_sent);
Figure ttft_ms(const Request& request);
Figure last_token_ms(const Request& request);

// Reasoning that the server counted and never sent.
std::int64_t unstreamed_tokens(const Request& request);
// The tokens that the chunks hold: the server's count, less unstreamed reasoning and a stop token that has no chunk.
Count streamed_tokens(const Request& request);
// Whether, with this many tokens in the answer, the mean chunk has one and a half or more.
bool chunks_hold_several_tokens(const Request& request, std::int64_t tokens);
// How many chunks came with the first: at its very time, or too soon after it to have been made in between.
std::int64_t opening_chunks(const Request& request);

struct FirstChunk {
  std::int64_t tokens = 1;
  bool estimated = false;
};
// The tokens that came at the first chunk's time, and so took none of the time after it.
FirstChunk first_chunk(const Request& request);
// (last chunk − first chunk) ÷ (streamed tokens − tokens in the first chunk).
Figure tpot_ms(const Request& request);
Figure server_tpot_ms(const Request& request);
// Whether the answer has enough tokens for its decode speed to be timed.
bool long_enough(const Request& request);
// Whether the server counted too few tokens for the whole prompt.
bool truncated(const Request& request);

// The server's time for the prompt, else the wait for the first token.
Count prompt_time(const Request& request);
// The prompt tokens that the server had to read. They are unknown where it does not say how much was cached.
Count uncached_tokens(const Request& request);

}  // namespace tokdyno
