#include "checks/disturbance.hpp"

namespace tokdyno {
namespace {

constexpr double kMostLostShare = 0.05;
constexpr double kOwnLossWorthNaming = 0.2;
// The kernel counts each core's idle and stolen time in steps of this size.
constexpr double kCpuTickSeconds = 0.01;
// An engine that works for less than this share of its time is waiting for something else, such as its GPU.
constexpr double kLeastCpuBoundShare = 0.25;
// A worker thread too many is ready to run all the time. An engine's helper threads, which send the tokens or collect
// garbage, add up to well under one such thread.
constexpr double kLeastSurplusOfAWorker = 0.8;
// A fast SSD needs this long to read one page.
constexpr double kMajorFaultSeconds = 100e-6;
// A desktop takes this much of its GPU, in the gaps between the engine's kernels.
constexpr double kDesktopGpuShare = 0.1;

void add_cpu_losses(const Contention& seen, double seconds, LostTime& lost) {
  if (!seen.engine_cpu_ns || !seen.engine_wait_ns || !seen.others_cpu_ns) return;
  const auto cores = static_cast<double>(seen.cores);
  const double rounding = kCpuTickSeconds * (1 + std::sqrt(cores));
  const double worked = to_seconds(*seen.engine_cpu_ns);
  const double waited = to_seconds(*seen.engine_wait_ns);
  const double others = std::max(0.0, to_seconds(*seen.others_cpu_ns) - rounding);
  const double stolen = std::max(0.0, to_seconds(seen.stolen_ns.value_or(0)) - rounding);
  constexpr double kLeastUnhinderedShare = 0.2;
  const double unhindered = std::max(seconds - waited - stolen, kLeastUnhinderedShare * seconds);
  if (worked < kLeastCpuBoundShare * unhindered) return;

  const double engine_share = worked / (worked + others);
  // Where the engine has more threads than cores, they wait for one another, and outsiders cost only the CPU time that
  // they take.
  const double surplus_threads = (worked + waited) / seconds - cores;
  if (surplus_threads > 0.1 * cores) {
    lost.to_other_processes = 1 - engine_share;
    if (surplus_threads > kLeastSurplusOfAWorker) lost.to_its_own_threads = surplus_threads / (surplus_threads + cores);
  } else {
    // The engine's threads work in step, so one that waits holds up all. But none waits for longer than other processes
    // ran.
    lost.to_other_processes = std::min({waited, others, seconds}) / seconds;
  }
  // The host takes time from every core, mostly from several at once.
  lost.to_the_host = stolen * engine_share / std::max(seconds, worked + stolen * engine_share);
}

LostTime mean_loss(const std::vector<const WatchedWork*>& pieces) {
  LostTime mean;
  for (const WatchedWork* piece : pieces) {
    LostTime lost = lost_time(*piece->seen);
    if (piece->loads_the_model) {
      lost.to_others_memory = 0;
      lost.to_its_own_paging = 0;
    }
    for (const auto share :
         {&LostTime::to_other_processes, &LostTime::to_the_host, &LostTime::to_others_memory,
          &LostTime::to_others_on_the_gpu, &LostTime::to_its_own_threads, &LostTime::to_its_own_paging})
      mean.*share += lost.*share / static_cast<double>(pieces.size());
  }
  return mean;
}

// Returns, for each row, the mean loss of the pieces of work that feed it.
std::map<std::string, LostTime> loss_by_row(const std::vector<WatchedWork>& work) {
  std::map<std::string, std::vector<const WatchedWork*>> rows;
  for (const WatchedWork& piece : work) {
    if (piece.seen && !piece.sent_again) rows[piece.row].push_back(&piece);
  }
  std::map<std::string, LostTime> losses;
  for (const auto& [row, pieces] : rows) losses[row] = mean_loss(pieces);
  return losses;
}

// Says why a disturbance could have gone unseen. The text is empty if both the engine's cores and its GPUs were seen.
std::string blind_spot(const Run& run, const std::vector<WatchedWork>& work) {
  if (!run.hardware) return "The server runs on another machine, whose other work cannot be seen.";
  if (work.empty()) return "Nothing was timed.";
  const auto saw_cores = [](const WatchedWork& piece) {
    return piece.seen && piece.seen->engine_wait_ns && piece.seen->others_cpu_ns;
  };
  if (!std::ranges::all_of(work, saw_cores))
    return "The engine's threads could not be watched, as in a container or behind a proxy.";
  const bool on_a_gpu = std::ranges::any_of(
      run.sensors, [](const SensorInfo& sensor) { return sensor.gpu && sensor.holds_engine != false; });
  const auto saw_gpu = [](const WatchedWork& piece) { return piece.seen->others_gpu_ns.has_value(); };
  if (on_a_gpu && std::ranges::none_of(work, saw_gpu))
    return "No other process took the engine's cores, but the GPU does not show what other processes did on it.";
  return "";
}

}  // namespace

LostTime lost_time(const Contention& seen) {
  LostTime lost;
  const double seconds = to_seconds(seen.watched_ns);
  if (seconds <= 0 || seen.cores <= 0) return lost;
  add_cpu_losses(seen, seconds, lost);

  const double paging =
      std::min(1.0, kMajorFaultSeconds * static_cast<double>(seen.major_faults.value_or(0)) / seconds);
  const bool pushed_out = seen.reclaimed_pages > 0 && seen.others_memory_percent > 50;
  if (pushed_out) {
    lost.to_others_memory = paging;
  } else {
    lost.to_its_own_paging = paging;
  }

  const double shared = std::min(1.0, to_seconds(seen.others_gpu_ns.value_or(0)) / seconds);
  if (shared > kDesktopGpuShare) lost.to_others_on_the_gpu = shared;
  return lost;
}

bool is_disturbed(const std::optional<Contention>& seen) {
  return seen && lost_time(*seen).to_outsiders() > kMostLostShare;
}

std::string describe_disturbance(const LostTime& lost) {
  const auto [share, cause] = std::max<std::pair<double, std::string_view>>(
      {{lost.to_other_processes, "other processes took its CPU cores"},
       {lost.to_the_host, "the host of this virtual machine took its CPU cores"},
       {lost.to_others_memory, "other processes' memory made it wait for the disk"},
       {lost.to_others_on_the_gpu, "other processes worked on its GPU"}});
  std::string text = fmt::format("{} for {:.0f}% of the time", cause, 100 * share);
  if (share <= kMostLostShare)
    text += fmt::format(", and all causes together cost it {:.0f}%", 100 * lost.to_outsiders());
  return text;
}

std::vector<WatchedWork> watched_work(const Raw& raw) {
  std::vector<WatchedWork> work;
  for (const Request& request : raw.requests) {
    if (request.row != kWarmUp && request.row != kCacheProbe && request.ok())
      work.push_back({request.row, request.machine, request.sent_again, request.row == kColdModel});
  }
  for (const BenchTest& test : raw.tests)
    work.push_back({test_name(test.prompt_tokens, test.generated_tokens, test.depth), test.machine, test.sent_again});
  return work;
}

Check check_quiet_machine(const Run& run, const std::vector<WatchedWork>& work) {
  const auto losses = loss_by_row(work);
  const auto worst = std::ranges::max_element(losses, {}, [](const auto& row) { return row.second.to_outsiders(); });
  if (worst != losses.end() && worst->second.to_outsiders() > kMostLostShare) {
    return {"quiet_machine", Verdict::fail,
            fmt::format("The machine was busy, and that slowed the engine: in '{}', {}. Run again when it is quiet.",
                        worst->first, describe_disturbance(worst->second))};
  }
  const auto kept = std::ranges::find_if(work, [](const WatchedWork& piece) {
    return !piece.sent_again && !piece.loads_the_model && is_disturbed(piece.seen);
  });
  if (kept != work.end()) {
    return {"quiet_machine", Verdict::warn,
            fmt::format("Something slowed the engine in a part of '{}': {}. Over the whole row that cost under 5%.",
                        kept->row, describe_disturbance(lost_time(*kept->seen)))};
  }
  if (std::string unseen = blind_spot(run, work); !unseen.empty())
    return {"quiet_machine", Verdict::unknown, std::move(unseen)};
  std::string detail = "Nothing outside the engine cost it as much as 5% of its time.";
  if (const auto repeats = std::ranges::count(work, true, &WatchedWork::sent_again); repeats > 0)
    detail += fmt::format(" Left out and repeated: {}.", counted(repeats, "disturbed measurement"));
  return {"quiet_machine", Verdict::pass, std::move(detail)};
}

void note_own_limits(const std::vector<WatchedWork>& work, std::vector<Check>& checks) {
  LostTime worst;
  for (const auto& [row, lost] : loss_by_row(work)) {
    worst.to_its_own_threads = std::max(worst.to_its_own_threads, lost.to_its_own_threads);
    worst.to_its_own_paging = std::max(worst.to_its_own_paging, lost.to_its_own_paging);
  }
  if (worst.to_its_own_threads > kOwnLossWorthNaming) {
    checks.push_back({"threads", Verdict::warn,
                      "The engine runs more threads than it has cores, so they wait for one another. The figures are "
                      "right for this config, and fewer threads may be faster."});
  }
  if (worst.to_its_own_paging > kMostLostShare) {
    checks.push_back({"paging", Verdict::warn,
                      "The engine kept waiting for the disk, as a model does that is larger than the RAM. The figures "
                      "are right for this config, and a smaller model or context may be much faster."});
  }
}

}  // namespace tokdyno
