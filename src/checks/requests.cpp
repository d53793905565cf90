#include "checks/requests.hpp"

#include <numeric>

namespace tokdyno {
namespace {

Check nothing_to_check(const char* name) { return {name, Verdict::unknown, "No request succeeded."}; }

std::string_view remedy_for(const Request& request) {
  switch (request.fault) {
    case Fault::silent:
      return "If it is only slow, raise --timeout.";
    case Fault::no_descriptors:
      return "Raise the limit on open files (ulimit -n).";
    case Fault::cut:
      if (request.degenerate) return "The answer was looping, and Ollama ends one that repeats a token 30 times.";
      [[fallthrough]];
    case Fault::unreachable:
      return "The server may have crashed or run out of memory: see its log.";
    case Fault::malformed:
      return "Check that the URL leads to the engine itself, not to a proxy's page.";
    case Fault::endless:
      return "The server ignores the token limit, or never finishes: see its log.";
    case Fault::empty:
      return "Check the model's chat template.";
    default:
      return contains(lower(request.error), "context") ? "Give the server a longer context, or use shorter prompts."
                                                       : "See the server's log.";
  }
}

// How much of the request's figures our own lateness may have made up, from 0 to 1.
double doubt_share(const Request& request) {
  if (!request.ok() || request.chunk_ns.empty()) return 0;
  const Nanos first = request.reads.first_chunk_doubt_ns;
  const Nanos last = request.reads.last_chunk_doubt_ns;
  const Nanos span = request.chunk_ns.back() - request.chunk_ns.front();
  const double of_wait = divide(first, request.chunk_ns.front()).value_or(0);
  // A late first chunk still gives the right speed, since the tokens that shared its read are left out.
  const double of_span = long_enough(request) ? divide(last, span).value_or(0) : 0;
  return std::min(1.0, std::max(of_wait, of_span));
}

// Many chunks came at the first one's time, and not because we read late: the first was held back for the others.
bool began_with_a_block(const Request& request) {
  const auto together = opening_chunks(request);
  return together > 8 && request.reads.first_chunk_doubt_ns == 0 &&
         tpot_ms(request).value_or(0) * static_cast<double>(together) > 15;
}

// Whether the server counted fewer tokens than the answer must have had.
bool is_undercounted(const Request& request) {
  const std::int64_t tokens = streamed_tokens(request).value_or(0);
  const std::int64_t chunks = std::ssize(request.chunk_ns);
  // A proxy that sends one character at a time makes more chunks than there were tokens.
  const bool whole_tokens = std::reduce(request.chunk_characters.begin(), request.chunk_characters.end()) >= 2 * chunks;
  // A loop may repeat one very long token, such as a row of dashes.
  const bool too_much_text = !request.degenerate && tokens + 2 < request.least_answer_tokens;
  return too_much_text || (whole_tokens && 10 * (tokens + 2) < 9 * chunks);
}

// Whether it counted more than both the chunks and the text can hold. Under speculation a chunk holds several.
bool is_overcounted(const Request& request) {
  const std::int64_t tokens = streamed_tokens(request).value_or(0) - 4;
  return request.most_answer_tokens && 2 * tokens > 3 * std::ssize(request.chunk_ns) &&
         tokens > *request.most_answer_tokens;
}

bool has_inflated_prompt(const Request& request) {
  return request.expected_prompt_tokens &&
         request.server.prompt_tokens > *request.expected_prompt_tokens * 11 / 10 + 16;
}

Check check_counts_against_text(const Requests& counted_ones) {
  const auto failure = [&](const Requests& some, const std::string& evidence) {
    return Check{"token_counts", Verdict::fail,
                 fmt::format("The server's token counts do not fit {}: {}. Speeds made from them would be wrong. "
                             "Measure the engine itself, with no proxy, and with reasoning streamed or off.",
                             share_of(some, counted_ones, "request"), evidence)};
  };
  const Requests judged = only(counted_ones, [](const Request& request) { return request.method >= 2; });
  const Requests misfits =
      only(judged, [](const Request& request) { return is_undercounted(request) || is_overcounted(request); });
  // One answer may be odd text, such as a foreign script. A miscount shows in many, or is beyond doubt.
  const Requests gross = only(misfits, [](const Request& request) {
    return streamed_tokens(request) > 2 * request.most_answer_tokens.value_or(0) || is_undercounted(request);
  });
  if (!gross.empty() || 3 * misfits.size() > judged.size()) {
    const Request& first = *misfits.front();
    return failure(misfits, fmt::format("it counted {} for an answer of {} characters in {}", *streamed_tokens(first),
                                        std::reduce(first.chunk_characters.begin(), first.chunk_characters.end()),
                                        counted(std::ssize(first.chunk_ns), "chunk")));
  }
  if (const Requests inflated = only(judged, has_inflated_prompt); !inflated.empty()) {
    return failure(inflated,
                   fmt::format("it counted {} for a prompt of which its tokenizer makes {}",
                               *inflated.front()->server.prompt_tokens, *inflated.front()->expected_prompt_tokens));
  }
  return {"token_counts", Verdict::pass,
          judged.empty() ? "The server counted every prompt and answer."
                         : "The server counted every prompt and answer, and its counts fit the text and the chunks."};
}

}  // namespace

std::string share_of(const Requests& some, const Requests& all, std::string_view noun) {
  return fmt::format("{} of {}", some.size(), counted(std::ssize(all), noun));
}

std::string explain_failure(const Request& request) {
  std::string_view cause = request.error;
  while (cause.ends_with('.')) cause.remove_suffix(1);
  return fmt::format("{}. {}", cause, remedy_for(request));
}

Check check_succeeded(const Requests& requests) {
  const Requests failed = only(requests, std::not_fn(&Request::ok));
  if (requests.empty()) return {"requests_ok", Verdict::unknown, "No request was timed."};
  if (failed.empty())
    return {"requests_ok", Verdict::pass, "All " + counted(std::ssize(requests), "request") + " succeeded."};
  return {"requests_ok", Verdict::fail,
          fmt::format("{} failed; the first because {}", share_of(failed, requests, "request"),
                      explain_failure(*failed.front()))};
}

Check check_counts(const Requests& requests) {
  const Requests ok = only(requests, &Request::ok);
  if (ok.empty()) return nothing_to_check("token_counts");
  const Requests lacking = only(
      ok, [](const Request& request) { return !request.server.completion_tokens || !request.server.prompt_tokens; });
  if (lacking.empty()) return check_counts_against_text(ok);
  return {"token_counts", Verdict::fail,
          fmt::format("The server gave no token counts for {}, and chunks are not tokens. Use a version that supports "
                      "stream_options.include_usage.",
                      share_of(lacking, ok, "request"))};
}

Check check_prompts_intact(const Requests& requests, const ServerInfo& server) {
  const Requests known =
      only(requests, [](const Request& request) { return request.ok() && request.server.prompt_tokens; });
  if (known.empty()) return {"prompt_intact", Verdict::unknown, "The server counted no prompt."};
  if (const Requests cut = only(known, truncated); !cut.empty()) {
    const Request& first = *cut.front();
    return {"prompt_intact", Verdict::fail,
            fmt::format("The server truncated {}: it counted {} tokens of one that has {}{}. Give it a longer context.",
                        share_of(cut, known, "prompt"), *first.server.prompt_tokens,
                        first.expected_prompt_tokens ? "" : "at least ",
                        first.expected_prompt_tokens.value_or(first.least_prompt_tokens))};
  }
  const bool exact =
      std::ranges::all_of(known, [](const Request* request) { return request->expected_prompt_tokens.has_value(); });
  if (exact) return {"prompt_intact", Verdict::pass, "Each prompt's count matches the server's tokenizer."};
  if (server.refuses_long_prompts)
    return {"prompt_intact", Verdict::pass, "The server was told to refuse a prompt, not to cut it."};
  return {"prompt_intact", known.front()->method < 2 ? Verdict::pass : Verdict::unknown,
          "Each prompt's count is plausible for its text, but the server offers no tokenizer: a cut of under a third "
          "can go unseen."};
}

Check check_cap(const Requests& requests) {
  const auto generated = [](const Request& request) { return request.server.completion_tokens.value_or(0); };
  const Requests over = only(requests, [&](const Request& request) {
    return generated(request) > request.max_tokens ||
           (request.fault == Fault::endless && std::ssize(request.chunk_ns) > request.max_tokens);
  });
  if (!over.empty()) {
    return {
        "cap_obeyed", Verdict::fail,
        fmt::format(
            "{} passed the limit: one had {} tokens where {} were allowed. The server or a proxy ignores max_tokens.",
            share_of(over, requests, "answer"),
            std::max<std::int64_t>(generated(*over.front()), std::ssize(over.front()->chunk_ns)),
            over.front()->max_tokens)};
  }
  const Requests known =
      only(requests, [](const Request& request) { return request.ok() && request.server.completion_tokens; });
  if (known.empty()) return {"cap_obeyed", Verdict::unknown, "The server counted no answer."};
  const Requests under = only(known, [&](const Request& request) {
    return request.finish_reason == "length" && generated(request) < request.max_tokens - 1;
  });
  if (under.empty()) return {"cap_obeyed", Verdict::pass, "No answer passed the token limit."};
  return {
      "cap_obeyed", Verdict::warn,
      fmt::format(
          "The server ended {} early, one at {} of {} tokens. Its context is full, or it has a lower limit of its own.",
          share_of(under, known, "answer"), generated(*under.front()), under.front()->max_tokens)};
}

Check check_answer_length(const Requests& requests) {
  const Requests known =
      only(requests, [](const Request& request) { return request.ok() && request.server.completion_tokens; });
  if (known.empty()) return {"answer_length", Verdict::unknown, "The server counted no answer."};
  const Requests brief = only(known, std::not_fn(long_enough));
  if (brief.empty())
    return {"answer_length", Verdict::pass, fmt::format("Every answer had {} tokens or more.", kLongEnough)};
  std::map<std::string, int> balance;
  for (const Request* request : known) balance[request->row] += long_enough(*request) ? 1 : -1;
  const bool a_row_is_mostly_short = std::ranges::any_of(balance, [](const auto& row) { return row.second < 0; });
  const std::string finding =
      fmt::format("{} had under {} tokens, too few to time. ", share_of(brief, known, "answer"), kLongEnough);
  if (!a_row_is_mostly_short) return {"answer_length", Verdict::warn, finding + "The decode speed leaves them out."};
  const bool limit_is_too_low = brief.front()->max_tokens < kLongEnough;
  return {"answer_length", Verdict::fail,
          finding + (limit_is_too_low ? "Raise --max-tokens." : "Use prompts that draw longer answers.")};
}

Check check_streamed(const Requests& requests) {
  const Requests candidates = only(requests, long_enough);
  if (candidates.empty()) return {"streamed", Verdict::unknown, "No answer was long enough to tell."};
  const Requests at_once = only(candidates, [](const Request& request) { return !tpot_ms(request); });
  // One such answer can be a hiccup on either side. A buffer does it every time.
  const Requests in_blocks = only(candidates, began_with_a_block);
  if (!at_once.empty() || 2 * in_blocks.size() > candidates.size()) {
    return {"streamed", Verdict::fail,
            fmt::format("{} arrived {}, so their times are not the model's. Turn off buffering in any proxy (nginx: "
                        "proxy_buffering off).",
                        share_of(at_once.empty() ? in_blocks : at_once, candidates, "answer"),
                        at_once.empty() ? "in blocks" : "all at once")};
  }
  const Requests estimated = only(candidates, [](const Request& request) { return first_chunk(request).estimated; });
  return {"streamed", Verdict::pass,
          estimated.empty()
              ? "The answers arrived a token at a time."
              : fmt::format(
                    "In {}, chunks held several tokens; those in the first were estimated from its share of the text.",
                    share_of(estimated, candidates, "answer"))};
}

Check check_client_lag(const Requests& requests) {
  const Requests ok = only(requests, &Request::ok);
  if (ok.empty()) return nothing_to_check("client_lag");
  std::int64_t chunks = 0;
  Reads all;
  for (const Request* request : ok) {
    chunks += std::ssize(request->chunk_ns);
    all.shared_late += request->reads.shared_late;
    all.kernel_stamps &= request->reads.kernel_stamps;
    all.longest_lag_ns = std::max(all.longest_lag_ns, request->reads.longest_lag_ns);
  }
  const double doubt = mean_of(values_of(ok, doubt_share)).value_or(0);
  // A small lag is as likely to be a burst from the server that we happened to read late.
  const bool spoiled = doubt > 0.05 && all.longest_lag_ns > 20 * kMillisecond;
  if (spoiled || doubt > 0.01 || all.shared_late * 20 > chunks) {
    return {"client_lag", spoiled ? Verdict::fail : Verdict::warn,
            fmt::format("tokdyno itself fell behind, by up to {:.0f} ms: {} of {} chunks shared a late read, and the "
                        "figures may be "
                        "off by {:.1f}%. Leave it a free core, or run it on another machine.",
                        to_ms(all.longest_lag_ns), all.shared_late, chunks, 100 * doubt)};
  }
  if (!all.kernel_stamps) {
    return {"client_lag", Verdict::unknown,
            "The kernel did not stamp every packet, so some times include tokdyno's wait to be scheduled."};
  }
  return {"client_lag", Verdict::pass,
          fmt::format("Arrival times are the kernel's; {} of {} chunks shared a late read.", all.shared_late, chunks)};
}

Check check_thinking_off(const Requests& requests, Run& run) {
  const Requests ok = only(requests, &Request::ok);
  if (ok.empty()) return nothing_to_check("thinking_off");
  const Requests thought =
      only(ok, [](const Request& request) { return request.first_thinking_ns || unstreamed_tokens(request) > 0; });
  if (thought.empty()) return {"thinking_off", Verdict::pass, "No answer held thinking."};
  run.tags.emplace_back("thinking");
  return {"thinking_off", Verdict::warn,
          fmt::format("Thinking stayed on in {}. Its tokens are timed like any others, so the first token is not the "
                      "start of the answer.",
                      share_of(thought, ok, "answer"))};
}

Check check_text(const Requests& requests) {
  const Requests ok = only(requests, &Request::ok);
  if (ok.empty()) return nothing_to_check("sound_text");
  const Requests bad = only(ok, &Request::degenerate);
  if (bad.empty()) return {"sound_text", Verdict::pass, "No answer looped or fell apart."};
  const std::string& sample = bad.front()->sample;
  return {"sound_text", Verdict::warn,
          fmt::format(
              "{} looped or fell apart{}. Small models do that; in a large one, suspect a setting such as the KV type. "
              "Loops also flatter speculation.",
              share_of(bad, ok, "answer"),
              sample.empty() ? " (the text is in the run's private folder)" : ": \"" + sample + "\"")};
}

}  // namespace tokdyno
