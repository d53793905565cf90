#include "kinds/latency/measure.hpp"

#include "base/hash.hpp"
#include "formats/power_log.hpp"
#include "kinds/latency/kind.hpp"
#include "kinds/latency/results.hpp"
#include "measure/conversation.hpp"
#include "measure/prose.hpp"
#include "measure/protocol.hpp"
#include "os/interrupt.hpp"

namespace tokdyno {
namespace {

constexpr std::int64_t kLatencyTokens = 128;
constexpr std::int64_t kLatencyContext = 4096;
constexpr Nanos kMeterPatience = 15 * kSecond;

// Keeps the readings around the run. A meter that is still writing is given time to pass the run's end.
void attach_power_log(Recording& recording, const Path& file) {
  const Nanos end = wall_now();
  const Nanos origin = end - (now() - recording.origin());
  std::vector<PowerReading> readings = read_power_log(file);
  const auto meter_is_catching_up = [&] {
    return !readings.empty() && readings.back().wall < end && wall_now() - readings.back().wall < kMeterPatience;
  };
  while (meter_is_catching_up() && !interrupted()) {
    sleep_for(500 * kMillisecond);
    readings = read_power_log(file);
  }
  for (const auto& [wall, watts] : readings) {
    if (wall >= origin - kMeterPatience && wall <= end + kMeterPatience)
      recording.raw.wall.push_back({wall - origin, std::llround(watts * 1000)});
  }
}

// Each trial takes the conditions in turn, so that heat and background work fall on all alike.
class Trials {
 public:
  Trials(Recording& recording, Engine& engine, const LatencyOptions& options, Ask ask)
      : recording_(recording), engine_(engine), options_(options), ask_(std::move(ask)), talk_(recording, engine) {
    talk_.thinking = Thinking::as_served;
    talk_.prompts_are_private = options.prompt.has_value();
  }

  void run() {
    talk_.wake(ask_);
    talk_.pace.plan(kConditions * options_.runs, ask_.max_tokens, 0, kConditions * kIdleWindow * options_.runs);
    talk_.pace.announce();
    for (std::int64_t round = 0; round < recording_.options().warmup.value_or(0); ++round)
      talk_.send(ask_, {.row = std::string(kWarmUp)});
    talk_.probe_cache(ask_);
    for (int trial = 0; trial < options_.runs; ++trial) {
      talk_.pace.begin_phase(fmt::format("Trial {} of {}", trial + 1, options_.runs), kConditions);
      // Either way the server has just read the prompt, so the next request repeats it.
      if (!try_cold(trial)) talk_.send(ask_, {.row = std::string(kWarmUp), .label = "prime"});
      time_one(kSamePrompt, trial);
      time_one(kNewPrompt, trial);
    }
    if (options_.unload_after) unload();
  }

 private:
  static constexpr std::int64_t kConditions = 3;  // a cold model, the same prompt, and a new prompt

  MaybeText unload() { return engine_.unload(recording_.options().timeout, recording_.clock()); }

  // Unloads the model and times a request. Returns false if the model cannot be unloaded, or the request fails.
  bool try_cold(int trial) {
    json::object& settings = recording_.run.settings;
    if (settings.contains("cold_skipped")) return false;
    if (const MaybeText obstacle = unload()) {
      settings["cold_skipped"] = *obstacle;
      return false;
    }
    const bool ok = time_one(kColdModel, trial);
    recording_.look_for_engine();
    return ok;
  }

  // Rests first, so that the idle memory can be read.
  Ask prepare(std::string_view condition) {
    recording_.clock().wait(kIdleWindow);
    talk_.read_counters();
    if (condition == kColdModel) recording_.look_for_engine();
    Ask ask = ask_;
    if (condition == kNewPrompt) ask.messages.front().content.insert(0, unique_opening());
    return ask;
  }

  bool time_one(std::string_view condition, int trial) {
    const Request about{.row = std::string(condition), .round = trial};
    // A disturbed cold request is not sent again, since a second try would find the model loaded.
    const bool cold = condition == kColdModel;
    const Request& request =
        cold ? talk_.send(prepare(condition), about) : talk_.measure([&] { return prepare(condition); }, about);
    if (cold) talk_.repeats.name_culprit(request.machine);
    if (options_.on_request) options_.on_request(request, engine_.info.model);
    return request.ok();
  }

  Recording& recording_;
  Engine& engine_;
  const LatencyOptions& options_;
  Ask ask_;
  Conversation talk_;
};

}  // namespace

Outcome measure_latency(Guard& guard, const Target& target, const LatencyOptions& latency) {
  const std::string prompt =
      latency.prompt.value_or(prose(2000, 0) + "\n\nContinue this history of the town, at length.");
  const Ask ask{.messages = {{"user", prompt}},
                .max_tokens = guard.options.max_tokens.value_or(kLatencyTokens),
                .sampling = Sampling{.temperature = 0, .seed = 42},
                .single_prompt = true,
                .context = kLatencyContext};
  Recording recording(guard, target, kLatency);
  Run& run = recording.run;
  run.protocol = "latency/1";
  run.settings = {{"prompt_sha256", sha256(prompt)},
                  {"prompt_characters", count_characters(prompt)},
                  {"sampling", encode(ask.sampling)}};
  if (latency.prompt) run.departures.emplace_back("own prompt");
  if (!latency.power_log.empty()) run.settings["power_log"] = true;
  note_departures(run, guard.options, kLatencyTokens, 0);

  Trials trials(recording, recording.serve(latency.model), latency, ask);
  const auto read_the_power_log = [&] {
    try {
      if (!latency.power_log.empty()) attach_power_log(recording, latency.power_log);
    } catch (const BadInput& error) {
      say(fmt::format("The power log was not used: {}", error.what()));
    }
  };
  return recording.finish([&] { trials.run(); }, read_the_power_log);
}

}  // namespace tokdyno
