#include <ranges>

#include "checks/conditions.hpp"
#include "checks/requests.hpp"
#include "checks/sole_client.hpp"
#include "checks/witnesses.hpp"
#include "figures/stream_row.hpp"
#include "kinds/depth/kind.hpp"

namespace tokdyno {
namespace {

Windows test_windows(const BenchTest& test) {
  Windows windows;
  if (test.starts_ns.size() != test.samples_ns.size()) return windows;
  for (std::size_t i = 0; i < test.starts_ns.size(); ++i) {
    windows.push_back({test.starts_ns[i], test.starts_ns[i] + test.samples_ns[i]});
  }
  return merged(std::move(windows));
}

// A prompt test reads new text after the cached depth. Where the server does not say how much it reused, or reread
// the depth, the test is set against the generation test of the same round, which has the same prompt less that text.
class PromptTest {
 public:
  PromptTest(const Request& test, const Requests& generation_tests, std::int64_t depth, std::int64_t planned,
             bool leaves_out_overhead) {
    const Count read = uncached_tokens(test);
    if (truncated(test) || !prompt_time(test) || !test.server.prompt_tokens) return;
    const bool read_only_the_new_text = read && (*read <= planned * 5 / 4 || depth == 0);
    reuse_is_known = read_only_the_new_text;
    if (read && *read < planned * 3 / 4) {
      cached = true;
    } else if (read_only_the_new_text && (test.server.prompt_ns || !leaves_out_overhead)) {
      method = test.server.prompt_ns ? "the server's time for the uncached tokens"
                                     : "uncached tokens over the wait for the first token";
      tokens = read;
      rate = per_second(read, prompt_time(test));
    } else {
      method = "the extra tokens over the extra time, against the same prompt without them";
      const auto found = std::ranges::find(generation_tests, test.round, &Request::round);
      if (found == generation_tests.end()) return;
      const Request& base = **found;
      if (truncated(base) || !prompt_time(base) || !base.server.prompt_tokens) return;
      extra_tokens = *test.server.prompt_tokens - *base.server.prompt_tokens;
      extra_seconds = to_seconds(*prompt_time(test) - *prompt_time(base));
      cut = extra_tokens < planned * 2 / 3;
      if (!cut) rate = divide(extra_tokens, extra_seconds);
    }
  }

  std::string method;
  Figure rate;
  Count tokens;  // null unless the request's whole time went on them
  Count extra_tokens;
  Figure extra_seconds;
  bool reuse_is_known = false;
  bool cached = false;  // the server read far less than the new text
  bool cut = false;     // the new text added too few tokens
};

Figure writing_rate(const Request& request) {
  return long_enough(request) && !truncated(request) ? divide(1000, tpot_ms(request)) : std::nullopt;
}

class ServedLadder {
 public:
  ServedLadder(Run& run, const Raw& raw, LadderRules rules)
      : run_(run), raw_(raw), rules_(rules), settings_(decode<DepthSettings>(run.settings)) {}

  std::vector<DepthRow> derive() {
    const Requests timed = timed_requests(raw_);
    const Windows windows = windows_of(timed);
    const Traces traces(run_, raw_, windows);
    Requests answers;
    std::vector<DepthRow> rows;
    for (const std::int64_t depth : settings_.depths) {
      const Requests generation = requests_of(raw_, test_name(0, settings_.generated_tokens, depth));
      const Requests prompt = requests_of(raw_, test_name(settings_.prompt_tokens, 0, depth));
      if (!prompt.empty()) rows.push_back(prompt_row(prompt, generation, depth, traces));
      if (!generation.empty()) rows.push_back(generation_row(generation, depth, traces));
      answers.insert(answers.end(), generation.begin(), generation.end());
    }
    run_.checks = {check_succeeded(timed),
                   check_counts(timed),
                   check_intact(timed),
                   check_new_text(),
                   check_cap(timed),
                   check_sole_client(raw_, true),
                   check_answer_length(answers),
                   check_streamed(answers),
                   check_client_lag(timed),
                   check_thinking_off(answers, run_),
                   check_text(answers)};
    std::vector<RowEnergy> energies = energy_by_row(rows);
    const auto first_writing = std::ranges::find_if(rows, &DepthRow::generates) - rows.begin();
    if (rules_.has_one_energy_figure && first_writing < std::ssize(rows))
      energies = {energies[static_cast<std::size_t>(first_writing)]};
    derive_conditions(run_, raw_, traces, windows, energies);
    check_witnesses(run_, raw_);
    return rows;
  }

 private:
  DepthRow prompt_row(const Requests& requests, const Requests& generation, std::int64_t depth, const Traces& traces) {
    std::vector<PromptTest> tests;
    Count tokens = 0;
    std::string method;
    for (const Request* request : requests) {
      const PromptTest& test =
          tests.emplace_back(*request, generation, depth, settings_.prompt_tokens, rules_.leaves_out_overhead);
      if (test.extra_seconds && !test.reuse_is_known) by_difference_ = true;
      if (test.cut) ++cut_tests_;
      if (test.cached) ++cached_tests_;
      tokens = tokens && test.tokens ? Count(*tokens + *test.tokens) : std::nullopt;
      if (!test.method.empty()) method = test.method;
    }
    const std::string& name = requests.front()->row;
    Values rates = collect(tests, &PromptTest::rate);
    // A difference of two long, noisy times can be anything. It stands only if its repetitions agree.
    const Values extra = collect(tests, &PromptTest::extra_seconds);
    if (!extra.empty() && (std::ranges::min(extra) <= 0 || sd_of(extra) > *mean_of(extra) / 3)) {
      rates.clear();
      run_.unknown[name] = "the server does not show what it reused, and the new text's time was lost in the noise";
    }
    const Windows reading = tokens ? windows_of(requests) : Windows();
    return {speed_figures(name, std::move(rates)), traces.efficiency(reading, tokens), depth, method};
  }

  static DepthRow generation_row(const Requests& requests, std::int64_t depth, const Traces& traces) {
    const Requests good = only(requests, writing_rate);
    Windows decoding;
    std::int64_t tokens = 0;
    for (const Request* request : good) {
      decoding.push_back({request->sent_ns + request->chunk_ns.front(), request->sent_ns + request->chunk_ns.back()});
      tokens += *streamed_tokens(*request) - first_chunk(*request).tokens;
    }
    Values rates = values_of(good, writing_rate);
    const Values context_tokens = values_of(good, [](const Request& request) { return request.server.prompt_tokens; });
    return {speed_figures(requests.front()->row, std::move(rates)),
            traces.efficiency(decoding, tokens),
            depth,
            "the stream's time per token",
            mean_of(context_tokens),
            accepted_per_step(good)};
  }

  [[nodiscard]] Check check_intact(const Requests& timed) const {
    if (cut_tests_ == 0) return check_prompts_intact(timed, run_.server);
    return {"prompt_intact", Verdict::fail,
            fmt::format("The server truncated the prompt of {}. Give it a longer context, or use lesser --depths.",
                        counted(cut_tests_, "test"))};
  }

  [[nodiscard]] Check check_new_text() const {
    if (cached_tests_ > 0) {
      return {"cold_cache", Verdict::fail,
              fmt::format("In {} the server read far less than the new text: it took it from its cache, or cut it. "
                          "Turn off cache reuse across changed prefixes, and check its context.",
                          counted(cached_tests_, "prompt test"))};
    }
    if (by_difference_)
      return {"cold_cache", Verdict::unknown,
              "Each test's text began uniquely, but the server's counts do not show that it read that text alone."};
    return {"cold_cache", Verdict::pass, "The server reused only the depth, and read each test's own text."};
  }

  Run& run_;
  const Raw& raw_;
  LadderRules rules_;
  DepthSettings settings_;
  std::int64_t cached_tests_ = 0;
  std::int64_t cut_tests_ = 0;
  bool by_difference_ = false;
};

}  // namespace

SpeedFigures speed_figures(std::string name, Values rates) {
  return {std::move(name), mean_of(rates), sd_of(rates), std::move(rates)};
}

SpeedFigures speed_figures(const BenchTest& test) {
  const std::int64_t tokens = test.prompt_tokens + test.generated_tokens;
  Values rates = collect(test.samples_ns, [&](Nanos time) { return per_second(tokens, time); });
  return speed_figures(test_name(test.prompt_tokens, test.generated_tokens, test.depth), std::move(rates));
}

std::vector<DepthRow> derive_served_ladder(Run& run, const Raw& raw, LadderRules rules) {
  return ServedLadder(run, raw, rules).derive();
}

LadderRates rates_so_far(const Raw& raw, const DepthSettings& settings, std::int64_t depth, LadderRules rules) {
  const Requests writing = requests_of(raw, test_name(0, settings.generated_tokens, depth));
  const auto reading_rate = [&](const Request& test) {
    return PromptTest(test, writing, depth, settings.prompt_tokens, rules.leaves_out_overhead).rate;
  };
  return {.reading = values_of(requests_of(raw, test_name(settings.prompt_tokens, 0, depth)), reading_rate),
          .writing = values_of(writing, writing_rate)};
}

Windows derive_bench_tests(Run& run, const Raw& raw) {
  Windows timed;
  auto tests = raw.tests | std::views::filter(std::not_fn(&BenchTest::sent_again));
  for (const BenchTest& test : tests) std::ranges::copy(test_windows(test), std::back_inserter(timed));
  timed = merged(std::move(timed));
  const Traces traces(run, raw, timed);
  std::vector<DepthRow> rows;
  for (const BenchTest& test : tests) {
    const std::int64_t tokens = (test.prompt_tokens + test.generated_tokens) * std::ssize(test.samples_ns);
    rows.push_back({speed_figures(test), traces.efficiency(test_windows(test), tokens), test.depth, "llama-bench"});
  }
  derive_conditions(run, raw, traces, timed, energy_by_row(rows));
  check_witnesses(run, raw);
  run.results.set(std::move(rows));
  return timed;
}

void derive_depth(Run& run, const Raw& raw) {
  const auto settings = decode<DepthSettings>(run.settings);
  if (settings.via == "server") {
    run.results.set(derive_served_ladder(run, raw, {}));
  } else {
    derive_bench_tests(run, raw);
  }
  for (const DepthRow& row : rows_of<DepthRow>(run)) {
    if (!row.tok_s) run.unknown.try_emplace(row.name, "none of its requests passed the checks");
  }
  for (const std::int64_t depth : settings.skipped_depths) {
    run.unknown[fmt::format("d{}", depth)] = "it does not fit the context";
  }
}

}  // namespace tokdyno
