#include "kinds/ab/measure.hpp"

#include "checks/disturbance.hpp"
#include "checks/requests.hpp"
#include "kinds/ab/kind.hpp"
#include "kinds/ab/results.hpp"
#include "measure/conversation.hpp"
#include "measure/prompts.hpp"
#include "measure/protocol.hpp"
#include "os/interrupt.hpp"

namespace tokdyno {
namespace {

constexpr std::int64_t kAbAnswerTokens = 128;
constexpr Nanos kSteadyFor = 20 * kSecond;

bool toss_a_coin() { return random_hex(1) < "8"; }

// Makes one A/B run. Each turn has a Recording of its own, whose requests then join those of the whole run.
class AbRunner {
 public:
  AbRunner(Guard& guard, const Target& a, const Target& b, const AbOptions& options)
      : guard_(guard),
        targets_{&a, &b},
        options_(options),
        whole_(guard, a, kAb),
        deadline_(guard.clock, from_seconds(options.seconds)) {}

  Outcome run() {
    Run& run = whole_.run;
    run.protocol = "ab/1";
    run.settings = {{"precision", options_.precision},
                    {"stop_by", options_.stop_by},
                    {"prompt_tokens", encode(options_.prompt_tokens)}};
    note_departures(run, guard_.options, kAbAnswerTokens, 1);
    whole_.watch_only(std::ranges::any_of(
        targets_, [](const Target* target) { return target->config || is_on_this_machine(*target->url); }));
    // A side that cannot start is an error, and makes no run.
    for (const std::size_t side : {0U, 1U}) take_turn(side, Timing::untimed);
    const Run& a = *first_turns_[0];
    const Run& b = *first_turns_[1];
    run.server.model = fmt::format("{} against {}", published_name(title_of(b)), published_name(title_of(a)));
    run.server.engine = a.server.engine;

    const auto take_all_turns = [&] {
      warm_up();
      while (take_block() && needs_another_block()) {
      }
    };
    const auto note_the_turns = [&] {
      merge(run.settings, {{"order", order_}, {"sides", json::array{run_to_json(a), run_to_json(b)}}});
    };
    return whole_.finish(take_all_turns, note_the_turns);
  }

 private:
  enum class Timing { untimed, timed };

  // Takes untimed turns until the hottest GPU has gained no more than a degree in a while, or until a quarter of the
  // time has gone.
  void warm_up() {
    const Deadline limit(guard_.clock, deadline_.time_left() / 4);
    Deadline steady(guard_.clock, kSteadyFor);
    Count celsius = whole_.hottest_gpu();
    while (celsius && !steady.has_passed()) {
      const bool out_of_time = limit.has_passed();
      whole_.run.settings["steady"] = !out_of_time;
      if (out_of_time) break;
      if (const Count hottest = whole_.hottest_gpu(); hottest > *celsius + 1) {
        celsius = hottest;
        steady = Deadline(guard_.clock, kSteadyFor);
      }
      show_progress(fmt::format("Warming the GPU: {} °C", *celsius));
      take_turn(order_.size() % 2, Timing::untimed);
    }
    // The first block must begin at a turn whose number is a multiple of four.
    while (order_.size() % kTurnsInABlock != 0) order_ += '-';
  }

  // Returns false where the run has to end before the block does.
  bool take_block() {
    ++blocks_;
    // Of every two blocks, one is ABBA and one is BAAB. A coin decides which comes first.
    const bool begins_a_pair = blocks_ % 2 == 1;
    b_goes_first_ = begins_a_pair ? toss_a_coin() : !b_goes_first_;
    const std::size_t outer = b_goes_first_ ? 1 : 0;
    const std::size_t inner = 1 - outer;
    for (const std::size_t side : {outer, inner, inner, outer}) {
      if (last_turn_took_.at(side) > deadline_.time_left() || !whole_.run.changes.empty()) return false;
      take_turn(side, Timing::timed);
    }
    return true;
  }

  bool needs_another_block() {
    const auto ratio = ab_ratio_so_far(whole_.raw, options_.stop_by);
    if (!ratio) {
      if (blocks_ >= 8) throw Abandoned("In eight blocks, no prompt was answered at length by both sides.");
      return true;
    }
    show_progress(
        fmt::format("Block {}: B ÷ A is about {}", blocks_, format_ratio(ratio->estimate, ratio->low, ratio->high)));
    const Figure& gate = options_.least_ratio;
    const bool gate_is_undecided = gate && ratio->low < gate && ratio->high >= gate;
    return !ratio->within(options_.precision) || gate_is_undecided;
  }

  // Once both sides have started, a fault of either keeps the blocks that are done, and the log of that turn.
  void take_turn(std::size_t side, Timing timing) {
    Recording turn(guard_, *targets_[side], kAb);
    const Nanos began = guard_.clock.now();
    try {
      play_turn(turn, side, timing == Timing::timed);
    } catch (const Interrupted&) {
      throw;
    } catch (const EngineDidNotStart& error) {
      if (!first_turns_[side]) throw;
      abandon(turn, side, error.fault.summary);
    } catch (const std::runtime_error& error) {
      if (!first_turns_[side]) throw;
      abandon(turn, side, error.what());
    }
    if (timing == Timing::timed) last_turn_took_.at(side) = guard_.clock.now() - began;
  }

  [[noreturn]] void abandon(const Recording& turn, std::size_t side, std::string_view cause) {
    whole_.run.settings["failed_side"] = kAbSides.at(side);
    std::error_code no_log;
    fs::rename(turn.private_file("engine.log"), whole_.private_file("engine.log"), no_log);
    throw Abandoned(fmt::format("{} failed, so the comparison stopped: {}", upper(kAbSides.at(side)), cause));
  }

  void play_turn(Recording& turn, std::size_t side, bool timed) {
    const bool is_first = !first_turns_[side];
    turn.samples_sensors = false;
    turn.quiet = !is_first;
    Conversation talk(turn, turn.serve(side == 1 ? options_.model_b : ""));
    guard_.keeps_warm = true;
    talk.pace.quiet = true;
    // A URL's server is woken too, since it may have put this model aside for the other.
    talk.wake({.sampling = kDefaultSampling});
    if (is_first) talk.probe_cache({});
    const MaybeText failure = send_prompts(talk, timed ? kAbSides.at(side) : kWarmUp);

    turn.look_for_changes();
    const Run record = turn.release();
    if (is_first) first_turns_[side] = record;
    note_changes(record, *first_turns_[side]);
    for (Request& request : turn.raw.requests) {
      request.round = static_cast<int>(order_.size());
      request.sent_ns += turn.origin() - whole_.origin();
      whole_.raw.requests.push_back(std::move(request));
    }
    order_ += kAbSides.at(side);
    if (failure) fail("{}", *failure);
  }

  // Sends the prompts of this block. Returns why a timed request failed, if one did.
  MaybeText send_prompts(Conversation& talk, std::string_view row) {
    // A launch costs time, so a turn that launches its engine gets more prompts.
    const std::size_t prompts = targets_[0]->config || targets_[1]->config ? 2 : 1;
    MaybeText failure;
    for (std::size_t i = 0; i < prompts; ++i) {
      const std::size_t number = blocks_ * prompts + i;
      Sampling sampling = kDefaultSampling;
      sampling.seed = number;
      const Ask ask{.messages = numbered_prompt(number, options_.prompt_tokens),
                    .max_tokens = guard_.options.max_tokens.value_or(kAbAnswerTokens),
                    .sampling = sampling};
      const Request& request =
          talk.send(talk.cold(ask), {.row = std::string(row), .label = fmt::format("prompt {}", number)});
      if (row == kWarmUp) continue;
      if (!request.ok()) failure = explain_failure(request);
      if (is_disturbed(request.machine) && !culprit_named_) {
        talk.repeats.name_culprit(request.machine);
        culprit_named_ = true;
      }
    }
    return failure;
  }

  // Each turn meets its server anew, so each is set against its side's first turn.
  void note_changes(const Run& turn, const Run& first_turn) {
    for (const std::string& change : turn.changes) whole_.note_change(change);
    if (turn.server.model != first_turn.server.model || turn.server.digest != first_turn.server.digest)
      whole_.note_change("the server changed its model");
    if (turn.engine_build != first_turn.engine_build) whole_.note_change("the engine's build changed");
  }

  Guard& guard_;
  std::array<const Target*, 2> targets_;
  const AbOptions& options_;
  Recording whole_;
  Deadline deadline_;
  std::array<std::optional<Run>, 2> first_turns_;
  std::array<Nanos, 2> last_turn_took_{};
  std::string order_;
  std::size_t blocks_ = 0;
  bool b_goes_first_ = false;
  bool culprit_named_ = false;
};

}  // namespace

Outcome measure_ab(Guard& guard, const Target& a, const Target& b, const AbOptions& options) {
  // A launch waits for an empty GPU, which a running server would never give it.
  guard.shares_gpu = (a.url && is_on_this_machine(*a.url)) || (b.url && is_on_this_machine(*b.url));
  if (guard.shares_gpu) guard.claim_machine();
  guard.claims_every_gpu = a.config && b.config && a.config->gpus != b.config->gpus;
  for (const Target* target : {&a, &b}) {
    if (target->config) guard.claim_for(*target->config);
  }
  say(fmt::format("Taking turns until the ratio is known to {:g}%, for at most {}.", 100 * options.precision,
                  format_duration(options.seconds)));
  return AbRunner(guard, a, b, options).run();
}

}  // namespace tokdyno
