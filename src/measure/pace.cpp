#include "measure/pace.hpp"

#include "figures/request.hpp"
#include "os/console.hpp"

namespace tokdyno {

void Pace::plan(std::int64_t requests, std::int64_t max_tokens, std::int64_t prompt_tokens, Nanos pauses) {
  planned_ = requests;
  done_ = 0;
  max_tokens_ = max_tokens;
  prompt_tokens_left_ = prompt_tokens;
  pauses_ = pauses;
}

void Pace::begin_phase(std::string name, std::int64_t requests) {
  phase_ = std::move(name);
  phase_requests_ = requests;
  phase_done_ = 0;
  if (requests > 0 && !progress_is_live()) say(fmt::format("{}: {}", phase_, counted(requests, "request")));
  show();
}

void Pace::note(const Request& request) {
  last_ended_ = clock_.now();
  ++phase_done_;
  if (phase_requests_ > 0) ++done_;
  if (!request.ok() || !request.server.completion_tokens) return;
  if (const Figure tpot = tpot_ms(request)) {
    tokens_ += *request.server.completion_tokens;
    decoding_ += from_ms(*tpot) * *request.server.completion_tokens;
  }
  if (phase_requests_ > 0) shares_.push_back(divide(request.server.completion_tokens, request.max_tokens).value_or(1));
  // The first request may have waited for the model to load.
  if (request.label != "wake") last_wait_ = request.chunk_ns.front();
  if (const Count read = uncached_tokens(request); read >= 100) {
    prompt_tok_s_ = per_second(read, prompt_time(request));
    prompt_tokens_left_ = std::max<std::int64_t>(0, prompt_tokens_left_ - *read);
    if (prompt_tokens_left_ > 0) last_wait_ = 0;
  }
}

Figure Pace::seconds_left() const {
  const Figure answer = divide(static_cast<double>(max_tokens_) * mean_of(shares_).value_or(1), tok_s());
  if (!answer || done_ >= planned_) return std::nullopt;
  const double each = *answer + to_seconds(last_wait_ + pauses_ / planned_);
  const double for_prompts = divide(prompt_tokens_left_, prompt_tok_s_).value_or(0);
  const double spent_on_this_one = std::min(each, to_seconds(clock_.now() - last_ended_));
  return static_cast<double>(planned_ - done_) * each + for_prompts - spent_on_this_one;
}

void Pace::show() const {
  if (quiet) return;
  std::string line = prefix + phase_;
  if (phase_requests_ > 0) line += fmt::format(" {}/{}", std::min(phase_done_ + 1, phase_requests_), phase_requests_);
  if (const Figure speed = tok_s()) line += fmt::format(" · about {:.1f} tok/s", *speed);
  if (const Figure left = job_seconds_left ? job_seconds_left() : seconds_left())
    line += fmt::format(" · {} left", format_duration(std::ceil(*left)));
  show_progress(std::move(line));
}

void Pace::announce() const {
  const Figure left = seconds_left();
  if (!left) return;
  say(fmt::format("Provisional speed: {:.1f} tok/s. At that speed the run will take about {}.", *tok_s(),
                  format_duration(std::ceil(*left))));
}

}  // namespace tokdyno
