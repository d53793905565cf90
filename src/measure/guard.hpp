#pragma once

#include "engine/launch.hpp"
#include "host/cards.hpp"
#include "measure/target.hpp"
#include "os/clock.hpp"
#include "record/redact.hpp"

namespace tokdyno {

// One command's hold on the lab and the machine. The lock and the hosted model's stop last from one run to the next.
class Guard {
 public:
  explicit Guard(Options given, Clock& given_clock = real_clock());

  const Options options;
  const Lab lab;
  const UserSettings user;
  Clock& clock;                   // for every pause and deadline of the command
  Redactor redactor;              // it learns each config that the command launches
  bool keeps_warm = false;        // a launch does not wait for the GPU to cool
  bool shares_gpu = false;        // a launch does not wait for an empty GPU, or stop the hosted model
  bool claims_every_gpu = false;  // so that the lock is never let go between configs on different GPUs
  MaybeText batch;                // for Run::batch

  // Finds the target. For a model file, that may take a launch to see how much of it fits the GPU.
  Target resolve(const std::string& typed, Room room);
  // Finds what `typed` stands for, with the settings of --set.
  [[nodiscard]] Origin origin_of(const std::string& typed) const;
  Sensors& sensors();
  // Waits for the machine's lock, to measure a server that is already running. It leaves the hosted model alone.
  void claim_machine();
  // As claim_machine(), but first refuses a server at which nothing listens.
  void claim_for_server(const Endpoint& server);
  // Waits for the config's turn. A command with a time limit calls it before its clock starts.
  void claim_for(const Config& config);
  // Takes the plan's GPUs, waits until they are clean, and ties the plan to them.
  CardChoice clear_the_way(const Config& config, LaunchPlan& plan);
  // Ties the plan to its GPUs, and takes no lock.
  CardChoice tie_to_cards(const Config& config, LaunchPlan& plan);
  // Works out which GPUs a config gets, among those that its engine lists.
  CardChoice cards_for(const Config& config, const DeviceList& listed);

 private:
  void claim(const GpuChoice& gpus, bool stop_hosted);
  void claim_cards(const CardChoice& choice);

  std::optional<Sensors> sensors_;
  std::pair<GpuChoice, bool> claimed_;
  std::optional<Claim> claim_;
};

}  // namespace tokdyno
