#include "measure/guard.hpp"

#include "base/keys.hpp"
#include "engine/connect.hpp"
#include "host/clean_start.hpp"
#include "measure/sweep.hpp"
#include "record/command_words.hpp"

namespace tokdyno {
namespace {

constexpr Nanos kLeastHostedPatience = 20 * kSecond;

}  // namespace

Guard::Guard(Options given, Clock& given_clock)
    : options(std::move(given)), lab(Lab::locate(options.lab)), user(read_user_settings()), clock(given_clock) {
  remember_key(options.key);
  remember_keys_in(options.extra_body, "");
}

Sensors& Guard::sensors() {
  if (!sensors_) sensors_ = find_sensors();
  return *sensors_;
}

void Guard::claim(const GpuChoice& gpus, bool stop_hosted) {
  const std::pair wanted(stop_hosted ? std::nullopt : gpus, stop_hosted);
  if (claim_ && claimed_ == wanted) return;
  claim_.emplace(gpus, stop_hosted ? user.hosted : std::nullopt,
                 std::max(kLeastHostedPatience, from_seconds(user.clean_start.timeout_s)));
  claimed_ = wanted;
}

void Guard::claim_machine() { claim(std::nullopt, false); }

void Guard::claim_for_server(const Endpoint& server) {
  // A dead server is refused before the wait, unless it may be the hosted model, which another tokdyno has stopped.
  if (!claim_ && !user.hosted) require_a_listener(server);
  claim_machine();
}

Target Guard::resolve(const std::string& typed, Room room) { return open_target(*this, origin_of(typed), room); }

Origin Guard::origin_of(const std::string& typed) const {
  const std::vector<json::object> combinations = combinations_of(options.sweep);
  if (names_several_models(options.model)) refuse("this command takes one --model. `tokdyno bench` takes several.");
  if (combinations.size() > 1) refuse("this command takes one value for each --set. `tokdyno bench` takes several.");
  return with_overrides(find_origin(typed, options, lab), combinations.front());
}

void Guard::claim_cards(const CardChoice& choice) {
  const bool needs_every_gpu = shares_gpu || claims_every_gpu;
  const bool stop_hosted = user.hosted && !shares_gpu;
  claim(needs_every_gpu ? std::nullopt : choice.claimed, stop_hosted);
}

void Guard::claim_for(const Config& config) { claim_cards(cards_for(config, devices_of(config))); }

CardChoice Guard::cards_for(const Config& config, const DeviceList& listed) {
  try {
    return choose_cards(list_cards(sensors(), listed.devices, config.env), config.gpus, config.env);
  } catch (const BadInput& error) {
    refuse("{}: {}", config.source.place("gpus"), error.what());
  }
}

CardChoice Guard::tie_to_cards(const Config& config, LaunchPlan& plan) {
  CardChoice choice = cards_for(config, plan.listed);
  for (const auto& [name, value] : choice.variables) (*plan.command.variables)[name] = value;
  if (choice.device_names && plan.device_flags) append(plan.command.words, plan.device_flags(*choice.device_names));
  if (plan.own_devices) choice.keep_to(*plan.own_devices);
  if (at(config.settings, "gpu_layers") == 0) choice.used.clear();
  for (const std::int64_t number : choice.used) plan.record.devices.push_back(*choice.card(number).device);
  return choice;
}

CardChoice Guard::clear_the_way(const Config& config, LaunchPlan& plan) {
  CardChoice choice = tie_to_cards(config, plan);
  claim_cards(choice);
  plan.command.holds = claim_->token();
  if (shares_gpu) {
    plan.record.start_warnings = Strings{"A running server shared the machine."};
  } else {
    plan.record.start_warnings = await_clean_gpus(sensors(), choice.claimed, user.clean_start, !keeps_warm, clock);
  }
  return choice;
}

}  // namespace tokdyno
