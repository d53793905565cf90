// The checks of checks/requests.hpp that judge the server's token counts.

#include <numeric>

#include "checks/requests.hpp"

namespace tokdyno {
namespace {

// Whether the server counted fewer tokens than the answer must have had.
bool is_undercounted(const Request& request) {
  constexpr std::int64_t kTokensOfSlack = 2;
  const std::int64_t tokens = streamed_tokens(request).value_or(0) + kTokensOfSlack;
  const std::int64_t chunks = std::ssize(request.chunk_ns);
  // A proxy that sends one character at a time makes more chunks than there were tokens.
  const bool whole_tokens = std::reduce(request.chunk_characters.begin(), request.chunk_characters.end()) >= 2 * chunks;
  // A loop may repeat one very long token, such as a row of dashes.
  const bool too_much_text = !request.degenerate && tokens < request.least_answer_tokens;
  const bool too_many_chunks = whole_tokens && 10 * tokens < 9 * chunks;
  return too_much_text || too_many_chunks;
}

// Whether the server counted more tokens than both the chunks and the text can hold. Under speculation, one chunk holds
// several tokens.
bool is_overcounted(const Request& request) {
  constexpr std::int64_t kTokensOfSlack = 4;
  const std::int64_t tokens = streamed_tokens(request).value_or(0) - kTokensOfSlack;
  return request.most_answer_tokens && 2 * tokens > 3 * std::ssize(request.chunk_ns) &&
         tokens > *request.most_answer_tokens;
}

// Whether the server's count of the prompt is over its tokenizer's by more than a tenth and 16 tokens.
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
    const Request& first = *over.front();
    const std::int64_t tokens = std::max<std::int64_t>(generated(first), std::ssize(first.chunk_ns));
    return {"cap_obeyed", Verdict::fail,
            fmt::format("{} passed the limit: one had {} tokens where {} were allowed. The server or a proxy "
                        "ignores max_tokens, or counts wrongly.",
                        share_of(over, requests, "answer"), tokens, first.max_tokens)};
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
  const auto is_mostly_short = [](const Requests& row) { return 2 * only(row, long_enough).size() < row.size(); };
  const bool a_row_is_mostly_short = std::ranges::any_of(grouped(known, &Request::row), is_mostly_short);
  const std::string finding =
      fmt::format("{} had under {} tokens, too few to time. ", share_of(brief, known, "answer"), kLongEnough);
  if (!a_row_is_mostly_short) return {"answer_length", Verdict::warn, finding + "The decode speed leaves them out."};
  const bool limit_is_too_low = brief.front()->max_tokens < kLongEnough;
  return {"answer_length", Verdict::fail,
          finding + (limit_is_too_low ? "Raise --max-tokens." : "Use prompts that draw longer answers.")};
}

}  // namespace tokdyno
