#include "checks/steadiness.hpp"

namespace tokdyno {
namespace {

constexpr double kVeryDifferent = 1.5;
constexpr double kLeastStallMs = 500;
// Work that differs by less than this in all is within the scheduler's noise.
constexpr double kLeastSpeedGapMs = 150;
// Each answer is set against this many others of about its size.
constexpr std::ptrdiff_t kNeighboursCompared = 32;

Check unsteady(const std::string& finding) {
  return {"steady", Verdict::warn,
          finding +
              " The figures include that. If it is not the config's own doing, look for other work on the "
              "server's machine, or for heat, and run again."};
}

// The longest wait between two chunks, where it stands far out and is a tenth of the answer's time.
Figure stall_ms(const Request& request) {
  Values gaps;
  for (std::size_t i = 1; i < request.chunk_ns.size(); ++i)
    gaps.push_back(to_ms(request.chunk_ns[i] - request.chunk_ns[i - 1]));
  if (gaps.size() < 2) return std::nullopt;
  const double longest = std::ranges::max(gaps);
  const double span = to_ms(request.chunk_ns.back() - request.chunk_ns.front());
  const double usual = (span - longest) / static_cast<double>(gaps.size() - 1);
  return longest > std::max({kLeastStallMs, 15 * usual, span / 10}) ? Figure(longest) : std::nullopt;
}

// A token's cost grows with the context before it.
double mean_context(const Request* request) {
  return static_cast<double>(request->server.prompt_tokens.value_or(0)) +
         static_cast<double>(*request->server.completion_tokens) / 2;
}

bool may_be_speculative(const Request& request) {
  return request.server.accepted_drafts || (request.after && request.after->accepted_drafts > 0) ||
         chunks_hold_several_tokens(request, *streamed_tokens(request));
}

// Describes the first two answers of about the same size that ran at very different speeds, if there are any.
MaybeText find_uneven_speeds(Requests answers) {
  std::ranges::stable_sort(answers, {}, mean_context);
  for (auto first = answers.begin(); first != answers.end(); ++first) {
    const auto end = first + std::min(kNeighboursCompared, answers.end() - first);
    const double largest_comparable_context = 1.15 * mean_context(*first) + 64;
    for (auto second = first + 1; second != end; ++second) {
      if (mean_context(*second) > largest_comparable_context) break;
      const auto [quick, slow] = std::minmax({*tpot_ms(**first), *tpot_ms(**second)});
      const auto tokens = static_cast<double>(std::min(*streamed_tokens(**first), *streamed_tokens(**second)));
      if (slow > kVeryDifferent * quick && (slow - quick) * tokens > kLeastSpeedGapMs)
        return fmt::format("Answers of the same size ran at {:.1f} and at {:.1f} tok/s.", 1000 / quick, 1000 / slow);
    }
  }
  return std::nullopt;
}

}  // namespace

Check check_steady(const Requests& requests, const ServerInfo& server) {
  const Requests answers =
      only(requests, [](const Request& request) { return long_enough(request) && tpot_ms(request); });
  if (answers.empty()) return {"steady", Verdict::unknown, "No answer was long enough to tell."};
  if (const Requests stalled = only(answers, stall_ms); !stalled.empty()) {
    return unsteady(fmt::format("An answer in '{}' stalled for {:.1f} s between two tokens.", stalled.front()->row,
                                *stall_ms(*stalled.front()) / 1000));
  }
  if (server.speculative == true || !only(answers, may_be_speculative).empty())
    return {"steady", Verdict::pass, "No answer stalled. Under speculation, speeds differ with the text."};
  if (const MaybeText finding = find_uneven_speeds(answers)) return unsteady(*finding);
  return {"steady", Verdict::pass, "No answer stalled, and none ran much slower than another of its size."};
}

Check check_steady(const std::deque<BenchTest>& tests) {
  bool repeated = false;
  for (const BenchTest& test : tests) {
    if (test.sent_again || test.samples_ns.size() < 2) continue;
    repeated = true;
    const auto [quick, slow] = std::ranges::minmax(test.samples_ns);
    if (divide(slow, quick) > kVeryDifferent && to_ms(slow - quick) > kLeastSpeedGapMs) {
      return unsteady(fmt::format("Repetitions of {} took from {:.2f} to {:.2f} s.",
                                  test_name(test.prompt_tokens, test.generated_tokens, test.depth), to_seconds(quick),
                                  to_seconds(slow)));
    }
  }
  if (!repeated) return {"steady", Verdict::unknown, "No test was repeated."};
  return {"steady", Verdict::pass, "No repetition ran much slower than another of its test."};
}

}  // namespace tokdyno
