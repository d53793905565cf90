#include "host/gpu_account.hpp"

#include "os/process_info.hpp"
#include "os/time.hpp"

namespace tokdyno {
namespace {

// A driver shares a GPU's time out evenly between two processes that both want it.
constexpr double kShareOfARival = 0.5;
constexpr std::int64_t kLeastBusyPercentOfARival = 30;

bool is_among(int pid, const std::vector<int>& pids) { return std::ranges::count(pids, pid) > 0; }

}  // namespace

GpuAccount::GpuAccount(const Sensors& sensors, const std::vector<int>& engine_pids) {
  for (const auto& sensor : sensors.all) {
    if (!sensor->gpu) continue;
    cards_.push_back({sensor});
    Card& card = cards_.back();
    refresh_list(card, engine_pids);
    const Count busy = ask_sensor(sensor, [](Sensor& gpu) { return gpu.read(false).busy_percent; }).value_or(Count());
    if (busy >= kLeastBusyPercentOfARival) continue;
    for (const GpuProcess& process : card.listed) card.idle_neighbours.insert(process.pid);
  }
}

// Listing AMD's processes walks all of /proc, so a list is kept for as long as holds its cost to 0.1% of a core.
void GpuAccount::refresh_list(Card& card, const std::vector<int>& engine_pids) {
  if (now() < card.list_due) return;
  const auto list = [](Sensor& gpu) {
    const Nanos began = thread_cpu_time();
    auto processes = gpu.processes({}).value_or(std::vector<GpuProcess>());
    return std::pair(std::move(processes), thread_cpu_time() - began);
  };
  auto [listed, cost] = ask_sensor(card.sensor, list).value_or(std::pair<std::vector<GpuProcess>, Nanos>());
  card.listed = std::move(listed);
  card.holds_engine |=
      std::ranges::any_of(card.listed, [&](const GpuProcess& process) { return is_among(process.pid, engine_pids); });
  card.list_due = now() + std::min(10 * kSecond, 1000 * cost);
}

void GpuAccount::open() {
  read_until_ = wall_now();
  others_time_.reset();
}

Figure GpuAccount::share_by_work(const std::vector<GpuWork>& work, const std::vector<int>& engine_pids) {
  if (work.empty()) return std::nullopt;  // the driver took no sample in so short a time
  double total = 0;
  double most = 0;
  for (const auto& [pid, share] : work) {
    if (is_among(pid, engine_pids)) continue;
    total += share;
    if (share > most) neighbour_ = describe_process(pid);
    most = std::max(most, share);
  }
  return total;
}

// Where the driver does not say who worked, a compute process that is new, or that was at work before, is assumed to be
// working.
Figure GpuAccount::share_by_list(const Card& card, const std::vector<int>& engine_pids) {
  Figure share = 0;
  for (const GpuProcess& process : card.listed) {
    if (is_among(process.pid, engine_pids) || process.is_desktop()) continue;
    if (!card.idle_neighbours.contains(process.pid)) {
      neighbour_ = describe_process(process.pid);
      return kShareOfARival;
    }
    share.reset();  // it may have woken since
  }
  return share;
}

void GpuAccount::read(const std::vector<int>& engine_pids) {
  const Nanos since = read_until_;
  read_until_ = wall_now();
  Figure most_shared;
  for (Card& card : cards_) {
    if (!card.holds_engine) refresh_list(card, engine_pids);
    if (!card.holds_engine) continue;
    const auto answer = ask_sensor(card.sensor, [since](Sensor& gpu) { return gpu.work_since(since); });
    if (!answer) continue;
    const std::optional<std::vector<GpuWork>>& work = *answer;
    if (!work) refresh_list(card, engine_pids);
    const Figure share = work ? share_by_work(*work, engine_pids) : share_by_list(card, engine_pids);
    most_shared = std::max(most_shared, share);
  }
  if (most_shared) add_to(others_time_, from_seconds(*most_shared * to_seconds(read_until_ - since)));
}

}  // namespace tokdyno
