#include "kinds/load/measure.hpp"

#include "kinds/load/kind.hpp"
#include "measure/prose.hpp"
#include "measure/protocol.hpp"
#include "measure/sizer.hpp"

namespace tokdyno {
namespace {

constexpr std::int64_t kLoadPromptTokens = 256;
constexpr std::int64_t kSpareFiles = 32;
// In an open loop each connection is made this long before its request is due.
constexpr Nanos kConnectAhead = 100 * kMillisecond;
// The text of this many requests of each level is kept.
constexpr std::int64_t kTranscribed = 8;
// By default a level has four requests for each stream, or 30 seconds of requests, and at least eight.
constexpr std::int64_t kRequestsForEachStream = 4;
constexpr double kOpenLoopSeconds = 30;
constexpr std::int64_t kLeastLevelRequests = 8;

struct LevelPlan {
  std::string name;
  std::int64_t streams = 0;  // 0 in an open loop
  double rate = 0;
  std::int64_t requests = 0;
};

std::vector<LevelPlan> plan_levels(const LoadOptions& load) {
  std::vector<LevelPlan> levels;
  for (const double rate : std::set(load.rates.begin(), load.rates.end())) {
    const auto usual = std::max<std::int64_t>(kLeastLevelRequests, std::llround(kOpenLoopSeconds * rate));
    levels.push_back({.name = fmt::format("r{:g}", rate), .rate = rate, .requests = load.requests.value_or(usual)});
  }
  if (!load.rates.empty()) return levels;
  for (const std::int64_t streams : std::set(load.concurrency.begin(), load.concurrency.end())) {
    if (load.requests && *load.requests < streams)
      say(fmt::format("Level c{0} gets {0} requests, one for each stream.", streams));
    const std::int64_t usual = std::max(kLeastLevelRequests, kRequestsForEachStream * streams);
    const std::int64_t requests = std::max(streams, load.requests.value_or(usual));
    levels.push_back({.name = fmt::format("c{}", streams), .streams = streams, .requests = requests});
  }
  return levels;
}

MaybeText file_shortage(const LevelPlan& level) {
  const std::int64_t limit = raise_open_file_limit();
  if (level.streams + kSpareFiles <= limit) return std::nullopt;
  return fmt::format("{} streams need {} open files, and the limit is {}. Raise it with ulimit -n.", level.streams,
                     level.streams + kSpareFiles, limit);
}

// Plays one level to its end.
class LevelPlayer {
 public:
  LevelPlayer(Recording& recording, Conversation& talk, const LevelPlan& plan, std::function<Ask()> next_ask)
      : recording_(recording), talk_(talk), plan_(plan), next_ask_(std::move(next_ask)) {}

  void play() {
    if (!progress_is_live()) say(fmt::format("{}: {}", plan_.name, counted(plan_.requests, "request")));
    const std::optional<Activity> before = talk_.read_counters();
    const std::size_t first = recording_.raw.requests.size();
    loop_.on_tick([this] { show(); });
    if (plan_.streams > 0) loop_.allow_naps();
    for (std::int64_t stream = 0; stream < plan_.streams; ++stream) refill();
    began_ = now() + kConnectAhead;
    if (plan_.streams == 0) start_on_schedule();
    loop_.run();
    recording_.raw.requests[first].before = before;
    recording_.raw.requests.back().after = talk_.read_counters();
  }

 private:
  void refill() {
    loop_.when_idle([this] { start_next(std::nullopt); });
  }

  void start_next(Count planned) {
    if (started_ == plan_.requests || given_up_) return;
    const Ask ask = next_ask_();
    // A sample is enough to show the text, and writing them all would hold up the streams.
    const auto kept = started_ < kTranscribed ? std::optional(ask) : std::nullopt;
    ++started_;
    talk_.start(loop_, ask, {.row = plan_.name, .planned_ns = planned},
                [this, kept](Request& request, Answer&& answer) {
                  ++ended_;
                  if (kept) talk_.keep_private(*kept, request, answer);
                  if (is_slow_failure(request)) given_up_ = true;
                  if (plan_.streams > 0) refill();
                });
  }

  [[nodiscard]] Nanos due(std::int64_t index) const {
    return began_ + from_seconds(static_cast<double>(index) / plan_.rate);
  }

  // Starts each request when it is due, even if earlier ones are unanswered, so that a slow server cannot slow its own
  // load.
  void start_on_schedule() {
    start_next(due(started_) - recording_.origin());
    if (started_ < plan_.requests && !given_up_)
      loop_.at(due(started_) - kConnectAhead, [this] { start_on_schedule(); });
  }

  void show() const {
    std::string line =
        fmt::format("{}: {}/{} done, {} in flight", plan_.name, ended_, plan_.requests, started_ - ended_);
    if (ended_ >= std::max<std::int64_t>(1, plan_.streams) && now() > began_) {
      const double seconds_left = to_seconds(now() - began_) * *divide(plan_.requests - ended_, ended_);
      line += fmt::format(" · {} left", format_duration(std::ceil(seconds_left)));
    }
    show_progress(std::move(line));
  }

  Recording& recording_;
  Conversation& talk_;
  const LevelPlan& plan_;
  std::function<Ask()> next_ask_;
  Loop loop_;
  Nanos began_ = 0;
  std::int64_t started_ = 0;
  std::int64_t ended_ = 0;
  bool given_up_ = false;
};

// Returns false where no later level can run.
bool play_level(Recording& recording, Conversation& talk, const LevelPlan& plan, const std::function<Ask()>& next_ask) {
  LoadLevel& level = recording.raw.levels.emplace_back(LoadLevel{.name = plan.name, .problem = file_shortage(plan)});
  if (level.problem) return true;
  level.problem = "It was interrupted.";  // This stays only if play() throws.
  recording.end_warm_up();
  Witness* witness = recording.witness();
  if (witness != nullptr) witness->begin();
  const Nanos cpu_before = thread_cpu_time();
  LevelPlayer(recording, talk, plan, next_ask).play();
  level.client_cpu_ns = thread_cpu_time() - cpu_before;
  if (witness != nullptr) level.machine = witness->end();
  talk.repeats.name_culprit(level.machine);
  level.problem.reset();
  try {
    if (!recording.raw.requests.back().ok()) recording.require_engine_alive();
  } catch (const Abandoned& death) {
    level.problem = death.what();
  }
  return !level.problem;
}

}  // namespace

Room room_for_load(const Options& options, const LoadOptions& load) {
  const std::int64_t tokens =
      load.prompt_tokens.value_or(kLoadPromptTokens) + options.max_tokens.value_or(kLoadAnswerTokens);
  // llama-server takes at most 256 slots. Requests past the slots wait in its queue.
  return {.context = std::max<std::int64_t>(2048, (tokens * 5 / 4 + 511) / 256 * 256),
          .slots = load.rates.empty() ? std::min<std::int64_t>(256, std::ranges::max(load.concurrency)) : 16};
}

Outcome measure_load(Guard& guard, const Target& target, const LoadOptions& load) {
  const std::vector<LevelPlan> levels = plan_levels(load);
  if (const MaybeText shortage = file_shortage(levels.front())) refuse("{}", *shortage);
  const std::int64_t prompt_tokens = load.prompt_tokens.value_or(kLoadPromptTokens);
  Recording recording(guard, target, kLoad);
  Run& run = recording.run;
  run.protocol = "load/1";
  run.settings = {{"prompt_tokens", prompt_tokens},
                  {"requests", encode(load.requests)},
                  {"goal", encode(load.goal)},
                  {"sampling", encode(kDefaultSampling)}};
  if (prompt_tokens != kLoadPromptTokens) run.departures.push_back("prompts of " + counted(prompt_tokens, "token"));
  if (load.requests) run.departures.push_back(counted(*load.requests, "request") + " a level");
  note_departures(run, guard.options, kLoadAnswerTokens, 1);

  Conversation talk(recording, recording.serve());
  std::uint64_t seed = 0;
  const auto build = [&](std::size_t bytes) {
    // Each request has a different text, as if from a different user.
    ++seed;
    return talk.cold({.messages = {{"user", prose(bytes, seed) + "\n\nContinue this text at length."}},
                      .max_tokens = guard.options.max_tokens.value_or(kLoadAnswerTokens),
                      .sampling = kDefaultSampling,
                      .fixed_length = true});
  };
  return recording.finish([&] {
    talk.wake({.sampling = kDefaultSampling});
    const Sizer sizer(talk, build);
    const std::size_t bytes = sizer.bytes_for(prompt_tokens - sizer.overhead());
    for (std::int64_t round = 0; round < guard.options.warmup.value_or(1); ++round)
      talk.send(build(bytes), {.row = std::string(kWarmUp)});
    talk.probe_cache({});
    for (const LevelPlan& level : levels) {
      if (!play_level(recording, talk, level, [&] { return build(bytes); })) break;
    }
  });
}

}  // namespace tokdyno
