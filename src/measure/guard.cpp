#include "measure/guard.hpp"

#include "base/keys.hpp"
#include "host/clean_start.hpp"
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

void Guard::claim_for(const Config& config) {
  const bool needs_every_gpu = shares_gpu || claims_every_gpu;
  const bool stop_hosted = user.hosted && !shares_gpu;
  claim(needs_every_gpu ? std::nullopt : config.gpus, stop_hosted);
}

void Guard::select_gpus(const Config& config, Environment& variables) {
  if (!config.gpus) return;
  std::map<std::string, Strings> chosen{{"CUDA_VISIBLE_DEVICES", {}}, {"ROCR_VISIBLE_DEVICES", {}}};
  for (const std::int64_t index : *config.gpus) {
    if (index < 0 || index >= std::ssize(sensors().all) || !sensors().all[static_cast<std::size_t>(index)]->gpu) {
      refuse("{}: this machine has no GPU {}. `tokdyno doctor` lists its GPUs.", config.source.place("gpus"), index);
    }
    // A GPU is named by its UUID where there is one, since CUDA numbers the cards in another order.
    for (const auto& [name, value] : sensors().all[static_cast<std::size_t>(index)]->selector)
      chosen[name].push_back(value);
  }
  for (const auto& [name, values] : chosen) variables[name] = values.empty() ? "-1" : join(values, ",");
}

void Guard::clear_the_way(const Config& config, LaunchPlan& plan) {
  select_gpus(config, *plan.command.variables);
  claim_for(config);
  plan.command.holds = claim_->token();
  if (shares_gpu) {
    plan.record.start_warnings = Strings{"A running server shared the machine."};
  } else {
    plan.record.start_warnings = await_clean_gpus(sensors(), config.gpus, user.clean_start, !keeps_warm, clock);
  }
}

}  // namespace tokdyno
