#include "checks/server_timing.hpp"

#include <tuple>

#include "checks/requests.hpp"

namespace tokdyno {
namespace {

constexpr const char* kBufferRemedy = "Turn off buffering in any proxy (nginx: proxy_buffering off).";
// A difference of less than this over a whole answer is the scheduler's doing.
constexpr double kLeastDifferenceMs = 25;
constexpr std::int64_t kShortAnswerTokens = 16;

Check nothing_to_compare() {
  return {"server_timing", Verdict::unknown, "There was nothing to set the arrival times against."};
}

double decode_span_ms(const Request& request) { return to_ms(request.chunk_ns.back() - request.chunk_ns.front()); }

// Compares the arrival times of one row's answers with the server's own timings, which each answer must have.
Check against_the_servers_clock(const Requests& answers) {
  const double ours = *mean_of(values_of(answers, tpot_ms));
  const double theirs = *mean_of(values_of(answers, server_tpot_ms));
  const double tokens = *mean_of(values_of(answers, streamed_tokens));
  const std::string both =
      fmt::format("In '{}' a token arrived every {:.3g} ms, and the server says that it made one every {:.3g} ms.",
                  answers.front()->row, ours, theirs);
  if (ours < 0.9 * theirs && (theirs - ours) * tokens > kLeastDifferenceMs)
    return {"server_timing", Verdict::fail, fmt::format("{} Something holds tokens back. {}", both, kBufferRemedy)};

  const Requests too_early = only(answers, [](const Request& request) {
    const double servers_prompt_ms = in_ms(request.server.prompt_ns).value_or(0);
    return to_ms(request.chunk_ns.front()) < 0.8 * servers_prompt_ms - kLeastDifferenceMs;
  });
  if (!too_early.empty()) {
    return {"server_timing", Verdict::fail,
            "A first token arrived before the server had read the prompt, so something else sent it. Measure the "
            "engine itself, with no proxy."};
  }
  // A server's clock leaves out its own sending, which counts for a model of a thousand tokens a second.
  const double extra_ms = ours - theirs;
  if (extra_ms > std::max(0.1 * theirs, 0.5) && extra_ms * tokens > kLeastDifferenceMs) {
    const bool is_far_slower = extra_ms > std::max(0.5 * theirs, 2.0);
    return {"server_timing", is_far_slower ? Verdict::fail : Verdict::warn,
            both + " A proxy, the network or the server's own overhead sets the pace, and not the model."};
  }
  return {"server_timing", Verdict::pass, "The server's own clock agrees with the arrival of its tokens."};
}

// The run's shortest answers, whose first token no proxy can hold back for long.
struct ShortAnswers {
  Requests to_new_prompts;
  const Request* to_a_repeated_prompt = nullptr;
};

ShortAnswers short_answers(const Raw& raw) {
  ShortAnswers found;
  for (const Request& request : raw.requests) {
    if (!request.ok() || request.max_tokens > kShortAnswerTokens || request.label == kSwitchedOff) continue;
    if (request.row == kCacheProbe && request.label == "repeat") {
      found.to_a_repeated_prompt = &request;
    } else {
      found.to_new_prompts.push_back(&request);
    }
  }
  return found;
}

double first_wait_ms(const Request& request) { return to_ms(request.chunk_ns.front()); }

// The longest that the first token of `request` should take, going by one short answer, with a wide margin.
double longest_wait_by(const Request& request, const Request& reference, const Request* repeated) {
  constexpr double kMargin = 2;
  constexpr double kSchedulerMs = 15;
  const double ratio_of_bytes = divide(request.prompt_bytes, reference.prompt_bytes).value_or(1);
  const double prompt_ratio =
      divide(request.server.prompt_tokens, reference.server.prompt_tokens).value_or(ratio_of_bytes);
  // Attention makes a long prompt slower for each token.
  constexpr double kGrowthExponent = 1.3;
  const double by_whole_wait =
      kMargin * first_wait_ms(reference) * std::pow(std::max(1.0, prompt_ratio), kGrowthExponent);
  if (repeated == nullptr || prompt_ratio >= 1) return kSchedulerMs + by_whole_wait;

  // A shorter prompt takes the fixed part of a wait, which a repeated prompt shows, and its share of the rest. Some
  // engines read a short prompt no sooner than a long one, but none takes much longer to read a token than to write
  // one.
  const double its_share = kMargin * first_wait_ms(reference) * prompt_ratio;
  const double at_writing_speed = 4 * *tpot_ms(request) * static_cast<double>(request.server.prompt_tokens.value_or(0));
  const double by_parts = kMargin * first_wait_ms(*repeated) + std::max(its_share, at_writing_speed);
  return kSchedulerMs + std::min(by_whole_wait, by_parts);
}

double longest_likely_wait_ms(const Request& request, const ShortAnswers& references) {
  return std::ranges::min(values_of(references.to_new_prompts, [&](const Request& reference) {
    return longest_wait_by(request, reference, references.to_a_repeated_prompt);
  }));
}

// For a server that reports no timings: fails where most long answers began far later than the short ones predict.
Check against_short_answers(const Requests& answers, const ShortAnswers& references) {
  const Requests held = only(answers, [&](const Request& request) {
    const double reasoning_ms = 2 * *tpot_ms(request) * static_cast<double>(unstreamed_tokens(request));
    const double unexplained_ms =
        to_ms(request.chunk_ns.front()) - reasoning_ms - longest_likely_wait_ms(request, references);
    return unexplained_ms > decode_span_ms(request) / 2;
  });
  if (2 * held.size() <= answers.size()) {
    // Where the short answers had far shorter prompts, the likely wait is too loose a bound to prove anything.
    const Requests doubtful = only(answers, [&](const Request& request) {
      const double wait_ms = to_ms(request.chunk_ns.front());
      return wait_ms > decode_span_ms(request) / 2 && longest_likely_wait_ms(request, references) > 10 * wait_ms;
    });
    if (2 * doubtful.size() > answers.size()) return nothing_to_compare();
    return {"server_timing", Verdict::pass,
            "The server reports no timings. Long answers began as soon as short ones, so none was held back."};
  }
  return {"server_timing", Verdict::fail,
          fmt::format("In '{}', {} began late and then came in a rush: one after {:.0f} ms and within {:.0f} ms, where "
                      "a short answer begins far sooner. Something holds tokens back and replays them. {}",
                      held.front()->row, share_of(held, answers, "answer"), to_ms(held.front()->chunk_ns.front()),
                      decode_span_ms(*held.front()), kBufferRemedy)};
}

}  // namespace

Check check_server_timing(const Requests& requests, const Raw& raw) {
  const Requests answers =
      only(requests, [](const Request& request) { return long_enough(request) && tpot_ms(request); });
  const ShortAnswers references = short_answers(raw);
  std::vector<Check> by_row;
  for (const Requests& row : grouped(answers, &Request::row)) {
    if (only(row, server_tpot_ms).size() == row.size()) {
      by_row.push_back(against_the_servers_clock(row));
    } else if (!references.to_new_prompts.empty() && row.front()->row != kColdModel) {
      by_row.push_back(against_short_answers(row, references));
    }
  }
  if (by_row.empty()) return nothing_to_compare();
  // A failure, else a warning, outweighs a row that could not be judged.
  const auto weight = [](const Check& check) {
    return std::tuple(check.result == Verdict::fail, check.result == Verdict::warn, check.result == Verdict::unknown);
  };
  return std::ranges::max(by_row, {}, weight);
}

}  // namespace tokdyno
