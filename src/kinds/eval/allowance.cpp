#include "kinds/eval/allowance.hpp"

#include "kinds/chat/kind.hpp"
#include "kinds/chat/results.hpp"
#include "kinds/depth/kind.hpp"

namespace tokdyno {
namespace {

void add_point(SpeedCurve& curve, std::int64_t depth, const Figure& tok_s) {
  if (tok_s > 0) curve.push_back({depth, *tok_s});
}

// Where the server does not time its prompts, the wait for the first token stands in.
Figure chat_prompt_speed(const ChatRow& pass) {
  if (pass.prompt_tok_s || !pass.ttft_ms) return pass.prompt_tok_s;
  return divide(divide(pass.prompt_tokens, pass.ok), pass.ttft_ms->mean / 1000);
}

// Noise can make a deeper step of the ladder the faster one.
double fastest_from(const SpeedCurve& curve, std::int64_t depth) {
  double fastest = speed_at(curve, depth);
  for (const SpeedPoint& point : curve) {
    if (point.depth > depth) fastest = std::max(fastest, point.tok_s);
  }
  return fastest;
}

}  // namespace

double speed_at(const SpeedCurve& curve, std::int64_t depth) {
  const auto above = std::ranges::upper_bound(curve, depth, {}, &SpeedPoint::depth);
  if (above == curve.begin()) return above->tok_s;
  const SpeedPoint& below = *std::prev(above);
  if (above == curve.end()) return below.tok_s;
  return below.tok_s + (above->tok_s - below.tok_s) * *divide(depth - below.depth, above->depth - below.depth);
}

std::optional<Speeds> speeds_of(const Run& run) {
  Speeds speeds{run.id, family_of(run), run.throttled};
  if (is_of_kind(run, kDepth)) {
    for (const DepthRow& test : rows_of<DepthRow>(run))
      add_point(test.reads_a_prompt() ? speeds.prompt : speeds.generation, test.depth, test.tok_s);
  } else if (is_of_kind(run, kChat)) {
    const ChatRow* pass = find_pass(run, kDefaultPass);
    if (pass == nullptr) return std::nullopt;
    add_point(speeds.prompt, 0, chat_prompt_speed(*pass));
    add_point(speeds.generation, 0, pass->decode_tok_s);
  }
  if (run.status != Status::valid || speeds.prompt.empty() || speeds.generation.empty()) return std::nullopt;
  for (SpeedCurve* curve : {&speeds.prompt, &speeds.generation}) std::ranges::sort(*curve, {}, &SpeedPoint::depth);
  return speeds;
}

double Ledger::seconds_to_read(std::int64_t prompt, std::int64_t cached) const {
  const std::int64_t free_tokens = is_first_request_ ? 0 : std::min(cached, prompt);
  return static_cast<double>(prompt - free_tokens) / speed_at(speeds_.prompt, prompt);
}

std::int64_t Ledger::tokens_in(std::int64_t prompt, double seconds, double tok_s) const {
  const auto tokens = static_cast<std::int64_t>(std::clamp(std::floor(seconds * tok_s), 0.0, 2e9));
  return context_ ? std::min(tokens, std::max<std::int64_t>(0, *context_ - prompt)) : tokens;
}

std::int64_t Ledger::allowance(std::int64_t prompt, std::int64_t cached) const {
  return tokens_in(prompt, seconds_left_ - seconds_to_read(prompt, cached), speed_at(speeds_.generation, prompt));
}

std::int64_t Ledger::most(std::int64_t least_prompt) const {
  const double least_reading =
      is_first_request_ ? static_cast<double>(least_prompt) / fastest_from(speeds_.prompt, least_prompt) : 0;
  return tokens_in(least_prompt, seconds_left_ - least_reading, fastest_from(speeds_.generation, least_prompt));
}

void Ledger::charge(const MeteredStep& step) {
  const std::int64_t cached = step.cached_tokens.value_or(0);
  const std::int64_t allowed = allowance(step.prompt_tokens, cached);
  if (!step.finished || allowed == 0 || step.output_tokens > allowed) spent_ = true;
  const double writing = static_cast<double>(step.output_tokens) / speed_at(speeds_.generation, step.prompt_tokens);
  seconds_left_ = spent_ ? 0 : seconds_left_ - seconds_to_read(step.prompt_tokens, cached) - writing;
  is_first_request_ = false;
}

}  // namespace tokdyno
