#include "kinds/bench/measure.hpp"

#include "base/scope_exit.hpp"
#include "figures/request.hpp"
#include "kinds/bench/kind.hpp"
#include "kinds/bench/time_forecast.hpp"
#include "kinds/depth/ladder_prompts.hpp"

namespace tokdyno {
namespace {

// A point is known well enough once its 95% interval is within this share of it.
constexpr double kGoodMargin = 0.02;
constexpr int kUsualRounds = 3;
constexpr int kFewestRounds = 2;  // where time is short
constexpr int kMostRounds = 40;
constexpr double kSecondsForAPoint = 8;
// Sensors lag, so the energy figure needs this much generating.
constexpr double kSecondsForEnergy = 5.2;
constexpr double kSecondsForAnAnswer = 1.2;
constexpr std::int64_t kShortestAnswer = 36;
constexpr std::int64_t kShortPromptTokens = 128;
constexpr std::int64_t kLeastStep = 1024;

bool is_known_well(const Values& rates) {
  const auto interval = interval_of_mean(rates);
  return interval && interval->high <= *mean_of(rates) * (1 + kGoodMargin);
}

class BenchRunner {
 public:
  BenchRunner(Recording& recording, Conversation& talk, DepthSettings settings, const Figure& budget_s)
      : recording_(recording),
        talk_(talk),
        budget_s_(budget_s),
        settings_(std::move(settings)),
        wanted_(std::exchange(settings_.depths, {})),
        prompts_(talk, settings_, std::nullopt) {}

  void run() {
    size_the_tests();
    for (const std::int64_t depth : wanted_) {
      const std::int64_t reachable = approach(depth);
      // A point that is not much deeper than the last one says nothing new.
      const bool is_worth_it = reachable == depth || reachable >= std::max(kLeastStep, 2 * sampled_depth_);
      if (is_worth_it && !sample(reachable)) {
        if (settings_.depths.empty())
          throw Abandoned("The server refused the first depth: " + recording_.raw.requests.back().error);
        settings_.skipped_depths.insert_range(settings_.skipped_depths.begin(), wanted_from(depth));
        break;
      }
      if (reachable < depth) {
        too_slow_ = wanted_from(depth);
        break;
      }
    }
    store_settings();
  }

  // How long this model's run will still take.
  [[nodiscard]] double seconds_left() const {
    double planned = 0;
    std::int64_t from = settings_.depths.empty() ? 0 : sampled_depth_;
    for (const std::int64_t depth : wanted_) {
      if (points_done_ > 0 && depth <= sampled_depth_) continue;
      planned += forecast_.for_a_point(from, depth, kUsualRounds);
      from = depth;
    }
    const double since_last_point = seconds_since(last_point_ended_);
    return std::max(1.0, std::min(planned - since_last_point, budget_left()));
  }

 private:
  [[nodiscard]] double seconds_since(Nanos time) const { return to_seconds(recording_.clock().now() - time); }
  [[nodiscard]] double budget_left() const { return budget_s_ ? *budget_s_ - seconds_since(began_) : 1e9; }

  [[nodiscard]] std::vector<std::int64_t> wanted_from(std::int64_t depth) const {
    return {std::ranges::find(wanted_, depth), wanted_.end()};
  }

  void store_settings() {
    merge(recording_.run.settings, encode(settings_).as_object());
    merge(recording_.run.settings, encode(BenchSettings{too_slow_, budget_s_}).as_object());
  }

  // Warms the engine up, and makes the tests shorter where it is slow.
  void size_the_tests() {
    constexpr double kLongestWarmUpSeconds = 4;
    constexpr double kLongestPromptSeconds = 15;
    talk_.pace.begin_phase("Warming up", 0);
    const auto time_a_prompt = [&](std::int64_t tokens) {
      const Request& request = prompts_.warm_up(tokens);
      forecast_.seconds_per_token = to_seconds(prompt_time(request).value_or(0)) / static_cast<double>(tokens);
    };
    time_a_prompt(kShortPromptTokens);
    const double whole_prompt_seconds = forecast_.to_read(0, settings_.prompt_tokens);
    // A GPU prepares its kernels for each size of batch when it first meets that size.
    // That may also be all that made the first prompt slow, so a slow one is tried again.
    if (whole_prompt_seconds > kLongestWarmUpSeconds) time_a_prompt(kShortPromptTokens);
    if (forecast_.to_read(0, settings_.prompt_tokens) < kLongestWarmUpSeconds) time_a_prompt(settings_.prompt_tokens);
    if (budget_s_ && forecast_.to_read(0, settings_.prompt_tokens) > kLongestPromptSeconds)
      settings_.prompt_tokens = kShortPromptTokens;

    const double writing_speed = talk_.pace.tok_s().value_or(0);
    if (!recording_.options().max_tokens) {
      const std::int64_t tokens = std::llround(std::min(writing_speed, 1e6) * kSecondsForAnAnswer);
      settings_.generated_tokens = std::clamp(tokens, kShortestAnswer, settings_.generated_tokens);
    }
    forecast_.round_seconds =
        forecast_.to_read(0, settings_.prompt_tokens) + divide(settings_.generated_tokens, writing_speed).value_or(0);
    last_point_ended_ = recording_.clock().now();
    store_settings();
  }

  // Returns the deepest depth, up to `depth`, that there is time to sample. Where that is in doubt, it has the server
  // read the context in steps that double, and times each.
  std::int64_t approach(std::int64_t depth) {
    if (settings_.depths.empty()) return depth;
    while (true) {
      const double caution = forecast_.knows_the_growth ? 1.5 : 4;
      if (caution * forecast_.for_a_point(read_depth_, depth, kFewestRounds) < budget_left()) return depth;
      const std::int64_t step = std::min(depth, std::max(kLeastStep, 2 * read_depth_));
      if (forecast_.for_a_point(read_depth_, step, kFewestRounds) > budget_left()) return read_depth_;
      if (step == depth) return depth;
      talk_.pace.begin_phase(fmt::format("Filling the context to {}", counted(step, "token")), 0);
      const Nanos began = recording_.clock().now();
      if (!prompts_.read_as_far_as(step).ok()) return read_depth_;
      note_read(step, began);
    }
  }

  void note_read(std::int64_t depth, Nanos began) {
    if (depth - read_depth_ >= kLeastStep / 2 && !forecast_.rereads_the_context)
      forecast_.note_reading(read_depth_, depth, seconds_since(began));
    read_depth_ = depth;
  }

  // Times both tests at a depth, until they are known well enough. Returns false if the server refuses that depth.
  bool sample(std::int64_t depth) {
    const Nanos fill_began = recording_.clock().now();
    const Request* repeated = prompts_.go_to(depth);
    if (repeated == nullptr) return false;
    const double repeat_seconds = to_seconds(prompt_time(*repeated).value_or(0));
    if (depth >= kLeastStep)
      forecast_.rereads_the_context = repeat_seconds > 0.6 * forecast_.seconds_per_token * static_cast<double>(depth);
    note_read(depth, fill_began);
    settings_.depths.push_back(depth);
    store_settings();

    talk_.pace.begin_phase(fmt::format("Measuring at a depth of {}", format_depth(depth)), 0);
    const Nanos began = recording_.clock().now();
    double writing_seconds = 0;
    for (int rounds = 1; true; ++rounds) {
      const bool could_read = prompts_.time_reading(rounds - 1).ok();
      const Request& writing = prompts_.time_writing(rounds - 1);
      if (!could_read || !writing.ok()) break;
      writing_seconds += to_seconds(writing.chunk_ns.back() - writing.chunk_ns.front());
      const double round_seconds = seconds_since(began) / rounds;
      if (depth == 0) forecast_.round_seconds = round_seconds;
      if (!wants_another_round(depth, rounds, round_seconds, writing_seconds)) break;
    }
    const Figure reading_speed = mean_of(rates_so_far(recording_.raw, settings_, depth, kBenchRules).reading);
    if (depth == 0 && reading_speed) forecast_.seconds_per_token = 1 / *reading_speed;
    sampled_depth_ = depth;
    ++points_done_;
    last_point_ended_ = recording_.clock().now();
    return true;
  }

  [[nodiscard]] bool wants_another_round(std::int64_t depth, int rounds, double round_seconds,
                                         double writing_seconds) const {
    if (rounds < kFewestRounds) return true;
    if (rounds >= kMostRounds || round_seconds > budget_left()) return false;
    if (rounds < kUsualRounds) return true;
    const bool has_a_gpu_sensor =
        recording_.run.hardware && std::ranges::any_of(recording_.run.hardware->gpus, &Gpu::has_sensor);
    if (points_done_ == 0 && has_a_gpu_sensor && writing_seconds < kSecondsForEnergy) return true;
    const LadderRates rates = rates_so_far(recording_.raw, settings_, depth, kBenchRules);
    const bool has_time = (rounds + 1) * round_seconds <= kSecondsForAPoint;
    return has_time && !(is_known_well(rates.reading) && is_known_well(rates.writing));
  }

  Recording& recording_;
  Conversation& talk_;
  const Figure budget_s_;
  const Nanos began_ = recording_.clock().now();
  DepthSettings settings_;  // its depths are those that have been sampled
  const std::vector<std::int64_t> wanted_;
  LadderPrompts prompts_;
  TimeForecast forecast_;
  std::vector<std::int64_t> too_slow_;
  std::int64_t read_depth_ = 0;
  std::int64_t sampled_depth_ = 0;
  int points_done_ = 0;
  Nanos last_point_ended_ = began_;
};

}  // namespace

Outcome measure_bench(Guard& guard, const Target& target, const BenchOptions& options, const BenchOutlook& outlook) {
  Recording recording(guard, target, kBench);
  Engine& engine = recording.serve();
  Conversation talk(recording, engine);
  talk.pace.prefix = outlook.prefix;
  // Ollama's own context is often too short for any depth, and a request may ask for a longer one.
  if (target.url) talk.context = room_for_depth(guard.options, options.ladder).context;
  Run& run = recording.run;
  run.protocol = "bench/1";
  run.settings = {{"via", "server"}, {"depths", json::array()}};
  if (target.url && engine.swaps_models()) run.settings["was_loaded"] = engine.is_loaded();
  return recording.finish([&] {
    talk.wake({});
    DepthSettings settings = plan_ladder(run, guard.options, options.ladder, "server", engine.info.context);
    run.protocol = "bench/1";
    BenchRunner runner(recording, talk, std::move(settings), options.budget_s);
    talk.pace.job_seconds_left = [&] { return runner.seconds_left() + outlook.later_seconds; };
    const ScopeExit forget_the_runner([&] { talk.pace.job_seconds_left = nullptr; });
    runner.run();
  });
}

}  // namespace tokdyno
