#pragma once

#include "figures/energy.hpp"

namespace tokdyno {

// The protocol families of the two ladders.
inline constexpr std::string_view kServedLadder = "depth-server";
inline constexpr std::string_view kBenchLadder = "depth-llama-bench";

struct DepthSettings {
  std::string via;  // "llama-bench" or "server"
  std::int64_t prompt_tokens = 512;
  std::int64_t generated_tokens = 128;
  std::vector<std::int64_t> depths;
  std::vector<std::int64_t> skipped_depths;  // they do not fit the context
  int repeat = 5;
  double pause_s = 3;
  MaybeText text_sha256;
};
BOOST_DESCRIBE_STRUCT(DepthSettings, (),
                      (via, prompt_tokens, generated_tokens, depths, skipped_depths, repeat, pause_s, text_sha256))

// One test, under llama-bench's name for it: "pp512" reads a prompt, and "tg128 @ d4096" generates at a depth.
struct SpeedFigures {
  std::string name;
  Figure tok_s;  // the mean of the repetitions' rates
  Figure tok_s_sd;
  Values samples_tok_s;

  [[nodiscard]] bool reads_a_prompt() const { return name.starts_with("pp"); }
  [[nodiscard]] bool generates() const { return name.starts_with("tg"); }
};
BOOST_DESCRIBE_STRUCT(SpeedFigures, (), (name, tok_s, tok_s_sd, samples_tok_s))

SpeedFigures speed_figures(std::string name, Values rates);
SpeedFigures speed_figures(const BenchTest& test);

struct DepthRow : SpeedFigures, Efficiency {
  std::int64_t depth = 0;
  std::string method;
  Figure context_tokens;  // the depth as the server counted it
  Figure accepted_per_step;
};
BOOST_DESCRIBE_STRUCT(DepthRow, (SpeedFigures, Efficiency), (depth, method, context_tokens, accepted_per_step))

// Gives the run a row for each of llama-bench's tests, and its checks. Returns when the tests were timed.
Windows derive_bench_tests(Run& run, const Raw& raw);

// Where `bench` derives a served ladder otherwise than `depth` does.
struct LadderRules {
  // Where the server gives no time for a prompt, the wait of a short question is taken off that of the new text.
  bool leaves_out_overhead = false;
  // Only the energy of generating at the first depth is shown, and so checked.
  bool has_one_energy_figure = false;
};
// Gives the run the checks of a served ladder, and returns a row for each test.
std::vector<DepthRow> derive_served_ladder(Run& run, const Raw& raw, LadderRules rules);

// The speed of each round at one depth, in tokens a second.
struct LadderRates {
  Values reading;
  Values writing;
};
LadderRates rates_so_far(const Raw& raw, const DepthSettings& settings, std::int64_t depth, LadderRules rules);

}  // namespace tokdyno
