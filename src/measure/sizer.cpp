#include "measure/sizer.hpp"

namespace tokdyno {
namespace {

constexpr std::size_t kSampleBytes = 1000;

}  // namespace

Sizer::Sizer(Conversation& talk, const Builder& build) : talk_(talk) {
  talk.pace.begin_phase("Sizing the prompts", 0);
  const Count bare = measure(build(0));
  const Count filled = measure(build(kSampleBytes));
  // Where the server counts nothing, the usual figure for English stays, and the run's checks say so.
  if (!bare || filled <= bare) return;
  overhead_ = *bare;
  bytes_per_token_ = *divide(kSampleBytes, *filled - *bare);
}

Count Sizer::measure(Ask ask) {
  const Count tokens = talk_.count_prompt(ask);
  exact_ = tokens.has_value();
  if (exact_) return tokens;
  ask.max_tokens = 4;
  const Request& request = talk_.send(ask, {.row = std::string(kWarmUp), .label = "sizing"});
  if (!request.ok()) failure_ = &request;
  return request.server.prompt_tokens;
}

std::size_t Sizer::bytes_for(std::int64_t tokens) const {
  return static_cast<std::size_t>(static_cast<double>(std::max<std::int64_t>(0, tokens)) * bytes_per_token_);
}

std::optional<std::size_t> Sizer::fit(const Builder& build, std::int64_t tokens) {
  if (tokens <= overhead_) return 0;
  // From below, since a prompt that is too long may be refused.
  std::size_t bytes = bytes_for((tokens - overhead_) * 19 / 20);
  constexpr int kMostAttempts = 6;
  const std::int64_t tolerance = std::max<std::int64_t>(2, tokens / 200);
  std::size_t last_bytes = 0;
  Count last_count;
  for (int attempt = 0; attempt < kMostAttempts; ++attempt) {
    const Count got = measure(build(bytes));
    // More text that makes no more tokens shows that the server cuts the prompt here.
    if (got && got == last_count && bytes > last_bytes) return last_bytes;
    last_bytes = bytes;
    last_count = got;
    const bool was_refused = !got && failure_ != nullptr && failure_->http_status / 100 == 4;
    if (was_refused) return std::nullopt;
    // Far too few tokens mean that the server cut the prompt. More text would hide that; the run's check will show it.
    const bool is_far_too_few = !exact_ && got < tokens * 3 / 4;
    if (is_far_too_few || *got <= overhead_) break;
    if (std::abs(*got - tokens) <= tolerance) break;
    bytes_per_token_ = *divide(bytes, *got - overhead_);
    bytes = bytes_for(tokens - overhead_);
  }
  return bytes;
}

}  // namespace tokdyno
