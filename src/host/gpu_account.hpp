#pragma once

#include <set>

#include "host/sensors/sensor.hpp"

namespace tokdyno {

// Adds up how long other processes worked on an engine's GPUs. For one thread at a time.
class GpuAccount {
 public:
  // The engine must be idle now.
  GpuAccount(const Sensors& sensors, const std::vector<int>& engine_pids);

  // Begins a new account, with no time counted.
  void open();
  // A driver remembers only the last few seconds, so call this at least that often.
  void read(const std::vector<int>& engine_pids);
  // How long other processes have worked on the most shared GPU since open(). It is null where no GPU of the engine's
  // showed it.
  [[nodiscard]] Count others_time() const { return others_time_; }
  // The other process that was last seen at work.
  [[nodiscard]] const MaybeText& last_neighbour() const { return neighbour_; }

 private:
  struct Card {
    std::shared_ptr<Sensor> sensor;
    bool holds_engine = false;
    std::set<int> idle_neighbours;  // they were there at the start, while the card did nothing
    std::vector<GpuProcess> listed;
    Nanos list_due = 0;
  };

  static void refresh_list(Card& card, const std::vector<int>& engine_pids);
  Figure share_by_work(const std::vector<GpuWork>& work, const std::vector<int>& engine_pids);
  Figure share_by_list(const Card& card, const std::vector<int>& engine_pids);

  std::vector<Card> cards_;
  Nanos read_until_ = 0;  // a wall time
  Count others_time_;
  MaybeText neighbour_;
};

}  // namespace tokdyno
