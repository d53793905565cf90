#include "measure/ab.hpp"

#include "analysis/ab.hpp"
#include "analysis/checks.hpp"
#include "analysis/disturbance.hpp"
#include "base/console.hpp"
#include "base/hash.hpp"
#include "base/interrupt.hpp"
#include "measure/chat.hpp"
#include "measure/conversation.hpp"
#include "measure/prose.hpp"

namespace tokdyno {
namespace {

constexpr std::int64_t kAbAnswerTokens = 128;
constexpr Nanos kSteadyFor = 20 * kSecond;

class Duel {
 public:
  Duel(Guard& guard, const Target& a, const Target& b, const AbOptions& options)
      : guard_(guard),
        targets_{&a, &b},
        options_(options),
        outer_(guard, a, "ab"),
        deadline_(now() + from_seconds(options.seconds)) {}

  Outcome run() {
    Run& run = outer_.run;
    run.protocol = "ab/1";
    run.settings = {{"precision", options_.precision},
                    {"stop_by", options_.stop_by},
                    {"prompt_tokens", encode(options_.prompt_tokens)}};
    note_departures(run, guard_.options, kAbAnswerTokens, 1);
    outer_.watch_only(std::ranges::any_of(
        targets_, [](const Target* target) { return target->config || is_on_this_machine(*target->url); }));
    // A side that cannot start is an error, and no run.
    for (const std::size_t side : {0U, 1U}) take_turn(side, false);
    const auto name_of_side = [this](std::size_t side) {
      return published_name(title_of(decode<Run>(sides_.at(side))));
    };
    run.server.model = fmt::format("{} against {}", name_of_side(1), name_of_side(0));
    run.server.engine = text_at(sides_[0], "server.engine");
    return outer_.finish(
        [&] {
          warm_up();
          while (take_block()) {
          }
        },
        [&] { merge(run.settings, {{"order", order_}, {"sides", json::array(sides_.begin(), sides_.end())}}); });
  }

 private:
  // Until the hottest GPU has gained no more than a degree in a while, or a quarter of the time has gone.
  void warm_up() {
    const Nanos limit = now() + (deadline_ - now()) / 4;
    Count base = outer_.hottest_gpu();
    for (Nanos since = now(); base && now() - since < kSteadyFor; take_turn(order_.size() % 2, false)) {
      outer_.run.settings["steady"] = now() < limit;
      if (now() >= limit) break;
      if (outer_.hottest_gpu() > *base + 1) std::tie(base, since) = std::pair(outer_.hottest_gpu(), now());
      show_progress(fmt::format("Warming the GPU: {} °C", base.value_or(0)));
    }
    order_.resize((order_.size() + kTurnsInABlock - 1) / kTurnsInABlock * kTurnsInABlock, '-');
  }

  bool take_block() {
    // Each order once in every two blocks, by the toss of a coin.
    first_ = ++blocks_ % 2 == 1 ? std::size_t{random_hex(1) < "8"} : 1 - first_;
    for (const std::size_t side : {first_, 1 - first_, 1 - first_, first_}) {
      if (now() + last_turn_.at(side) > deadline_ || !outer_.run.changes.empty()) return false;
      take_turn(side, true);
    }
    const auto ratio = ab_ratio_so_far(outer_.raw, options_.stop_by);
    if (ratio)
      show_progress(fmt::format("Block {}: B ÷ A is about {:.3f}{}", blocks_, ratio->estimate,
                                ratio->low ? fmt::format(" ({:.3f}–{:.3f})", *ratio->low, *ratio->high) : ""));
    if (!ratio && blocks_ >= 8) throw Abandoned("In eight blocks, no prompt was answered at length by both sides.");
    if (!ratio || !ratio->within(options_.precision)) return true;
    return options_.least_ratio && ratio->low < options_.least_ratio && ratio->high >= options_.least_ratio;
  }

  // Once both sides have started, a fault of either keeps the blocks that are done, and that turn's log.
  void take_turn(std::size_t side, bool timed) {
    Recording turn(guard_, *targets_[side], "ab");
    try {
      const Nanos began = now();
      play_turn(turn, side, timed);
      if (timed) last_turn_.at(side) = now() - began;
    } catch (const Interrupted&) {
      throw;
    } catch (const std::runtime_error& error) {
      if (sides_[side].is_null()) throw;
      outer_.run.settings["failed_side"] = kAbRows.at(side);
      std::error_code no_log;
      fs::rename(turn.private_file("engine.log"), outer_.private_file("engine.log"), no_log);
      const std::string_view cause = error.what();
      throw Abandoned(fmt::format("{} failed, so the comparison stopped: {}", "AB"[side],
                                  cause.substr(0, cause.find(" Its last lines"))));
    }
  }

  void play_turn(Recording& turn, std::size_t side, bool timed) {
    const bool first = sides_[side].is_null();
    turn.samples_sensors = false;
    turn.quiet = !first;
    Conversation talk(turn, turn.serve(side == 1 ? options_.model_b : ""));
    guard_.keeps_warm = true;
    talk.pace.quiet = true;
    // Also for a URL, whose server may have put this model aside for the other.
    talk.wake({.sampling = kDefaultSampling});
    if (first) talk.probe_cache({});
    std::string failure;
    // A launch costs time, so it gets more prompts.
    const std::size_t prompts = targets_[0]->config || targets_[1]->config ? 2 : 1;
    for (std::size_t i = 0; i < prompts; ++i) {
      const std::size_t number = blocks_ * prompts + i;
      Sampling sampling = kDefaultSampling;
      sampling.seed = number;
      const Request& request = talk.send(
          talk.cold({.messages = numbered_prompt(number, options_.prompt_tokens),
                     .max_tokens = guard_.options.max_tokens.value_or(kAbAnswerTokens),
                     .sampling = sampling}),
          {.row = timed ? kAbRows.at(side) : std::string(kWarmUp), .label = fmt::format("prompt {}", number)});
      if (timed && !request.ok()) failure = explain_failure(request);
      if (timed && is_disturbed(request.machine) && !std::exchange(culprit_named_, true))
        talk.repeats.name_culprit(request.machine);
    }
    turn.look_for_changes();
    const Run record = turn.release();
    if (first) sides_[side] = run_to_json(record);
    note_changes(record, side);
    for (Request& request : turn.raw.requests) {
      request.round = static_cast<int>(order_.size());
      request.sent_ns += turn.origin() - outer_.origin();
      outer_.raw.requests.push_back(std::move(request));
    }
    order_ += kAbRows.at(side);
    if (!failure.empty()) fail("{}", failure);
  }

  // Each turn meets its server anew, so each is set against its side's first.
  void note_changes(const Run& turn, std::size_t side) {
    const auto first = decode<Run>(sides_[side]);
    Strings changes = turn.changes;
    if (turn.server.model != first.server.model || turn.server.digest != first.server.digest)
      changes.emplace_back("the server changed its model");
    if (turn.engine_build != first.engine_build) changes.emplace_back("the engine's build changed");
    for (const std::string& change : changes) outer_.note_change(change);
  }

  Guard& guard_;
  std::array<const Target*, 2> targets_;
  const AbOptions& options_;
  Recording outer_;
  Nanos deadline_;
  std::array<json::value, 2> sides_;
  std::array<Nanos, 2> last_turn_{};  // how long each side's took
  std::string order_;
  std::size_t blocks_ = 0;
  std::size_t first_ = 0;
  bool culprit_named_ = false;
};

}  // namespace

Messages numbered_prompt(std::size_t number, const Count& prompt_tokens) {
  static const Prompts prompts = standard_prompts();
  if (!prompt_tokens) return prompts[number % prompts.size()].messages;
  return {
      {"user", prose(static_cast<std::size_t>(*prompt_tokens) * 4, number + 1) + "\n\nContinue this essay at length."}};
}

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
  return Duel(guard, a, b, options).run();
}

}  // namespace tokdyno
