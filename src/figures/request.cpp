#include "figures/request.hpp"

#include <numeric>

namespace tokdyno {
namespace {

// No engine decodes one stream at 50,000 tok/s: such chunks were held back somewhere and let go together.
constexpr double kFastestTpotMs = 0.02;

// Whether the server's count of `tokens` ends in a stop token, which has no text and so no chunk.
bool counts_a_stop_token(const Request& request, std::int64_t tokens) {
  const auto& times = request.chunk_ns;
  if (request.method < 2 || request.finish_reason == "length" || tokens <= std::ssize(times) || times.size() < 2)
    return false;
  if (!chunks_hold_several_tokens(request, tokens)) return true;
  // A stop token in the last bundle shares that bundle's time. One that came later took a step of its own.
  const Nanos step = (times.back() - times.front()) / (std::ssize(times) - 1);
  return request.total_ns - times.back() > step / 2;
}

}  // namespace

Requests requests_of(const Raw& raw, std::string_view row) {
  Requests found;
  for (const Request& request : raw.requests) {
    if (request.row == row && !request.sent_again) found.push_back(&request);
  }
  return found;
}

Requests timed_requests(const Raw& raw) {
  Requests found;
  for (const Request& request : raw.requests) {
    if (request.row != kWarmUp && request.row != kCacheProbe && !request.sent_again) found.push_back(&request);
  }
  return found;
}

Count total_of(const Requests& requests, Count ServerCounts::* count) {
  if (requests.empty()) return std::nullopt;
  std::int64_t total = 0;
  for (const Request* request : requests) {
    if (!(request->server.*count)) return std::nullopt;
    total += *(request->server.*count);
  }
  return total;
}

Nanos start_of(const Request& request) { return request.planned_ns.value_or(request.sent_ns); }

Figure waited_ms(const Request& request, const Count& since_sent) {
  return request.ok() && since_sent ? Figure(to_ms(*since_sent + request.sent_ns - start_of(request))) : std::nullopt;
}

Figure ttft_ms(const Request& request) {
  return request.chunk_ns.empty() ? std::nullopt : waited_ms(request, request.chunk_ns.front());
}

Figure last_token_ms(const Request& request) {
  return request.chunk_ns.empty() ? std::nullopt : waited_ms(request, request.chunk_ns.back());
}

std::int64_t unstreamed_tokens(const Request& request) {
  const std::int64_t reasoning = request.first_thinking_ns ? 0 : request.server.reasoning_tokens.value_or(0);
  // Some servers count reasoning beside the completion. Then the rest would be too few for the chunks.
  const std::int64_t rest = request.server.completion_tokens.value_or(0) - reasoning;
  return 5 * rest >= 4 * std::ssize(request.chunk_ns) ? reasoning : 0;
}

Count streamed_tokens(const Request& request) {
  if (!request.server.completion_tokens) return std::nullopt;
  const std::int64_t tokens = *request.server.completion_tokens - unstreamed_tokens(request);
  return counts_a_stop_token(request, tokens) ? tokens - 1 : tokens;
}

bool chunks_hold_several_tokens(const Request& request, std::int64_t tokens) {
  return 2 * tokens >= 3 * std::ssize(request.chunk_ns);
}

std::int64_t opening_chunks(const Request& request) {
  const auto& times = request.chunk_ns;
  if (times.size() < 2) return std::ssize(times);
  const Nanos mean_gap = (times.back() - times.front()) / (std::ssize(times) - 1);
  const Nanos too_soon = request.method < 2 ? 0 : mean_gap / 10;
  std::size_t count = 1;
  while (count < times.size() && times[count] - times[count - 1] <= too_soon) ++count;
  return static_cast<std::int64_t>(count);
}

FirstChunk first_chunk(const Request& request) {
  const auto& times = request.chunk_ns;
  const auto& sizes = request.chunk_characters;
  if (times.empty()) return {};
  const std::int64_t together = opening_chunks(request);
  if (together == 1 && request.server.first_chunk_tokens && unstreamed_tokens(request) == 0)
    return {*request.server.first_chunk_tokens};
  const std::int64_t tokens = streamed_tokens(request).value_or(0);
  if (!chunks_hold_several_tokens(request, tokens)) return {together};

  const double opening_characters = std::accumulate(sizes.begin(), sizes.begin() + together, 0.0);
  const double all_characters = std::accumulate(sizes.begin(), sizes.end(), 0.0);
  const double share = divide(opening_characters, all_characters).value_or(0);
  const std::int64_t estimate = std::lround(share * static_cast<double>(tokens));
  return {.tokens = std::max(together, estimate), .estimated = true};
}

Figure tpot_ms(const Request& request) {
  if (!request.ok() || request.chunk_ns.empty() || !request.server.completion_tokens) return std::nullopt;
  const Figure tpot = divide(to_ms(request.chunk_ns.back() - request.chunk_ns.front()),
                             *streamed_tokens(request) - first_chunk(request).tokens);
  return tpot >= kFastestTpotMs ? tpot : std::nullopt;
}

Figure server_tpot_ms(const Request& request) {
  if (!request.ok() || request.server.decode_ns <= 0) return std::nullopt;
  return divide(in_ms(request.server.decode_ns), request.server.completion_tokens.value_or(0) - 1);
}

bool long_enough(const Request& request) {
  return request.ok() && request.server.completion_tokens.value_or(0) - unstreamed_tokens(request) >= kLongEnough;
}

bool truncated(const Request& request) {
  if (!request.ok() || !request.server.prompt_tokens) return false;
  // A template that holds the date may differ by a token or two between the count and the request.
  constexpr std::int64_t kSlackOfACount = 4;
  constexpr std::int64_t kSlackOfAnEstimate = 16;
  const std::int64_t counted_tokens = *request.server.prompt_tokens;
  if (request.expected_prompt_tokens) return counted_tokens < *request.expected_prompt_tokens - kSlackOfACount;
  return counted_tokens < request.least_prompt_tokens - kSlackOfAnEstimate;
}

Count prompt_time(const Request& request) {
  if (!request.ok()) return std::nullopt;
  if (request.server.prompt_ns) return request.server.prompt_ns;
  return request.chunk_ns.empty() ? std::nullopt : Count(request.chunk_ns.front());
}

Count uncached_tokens(const Request& request) {
  const ServerCounts& server = request.server;
  if (!request.ok() || !server.prompt_tokens || !server.cached_tokens) return std::nullopt;
  return *server.prompt_tokens - *server.cached_tokens;
}

}  // namespace tokdyno
