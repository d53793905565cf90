#include "kinds/eval/runner.hpp"

#include "os/interrupt.hpp"

namespace tokdyno {
namespace {

constexpr int kTries = 3;
constexpr int kFaultyAttemptsInARow = 3;
constexpr Nanos kBetweenLogLines = 600 * kSecond;

bool is_fault(const TaskRecord& record) {
  return record.ending == Ending::engine_fault || record.ending == Ending::harness_fault;
}

void say_fault(const TaskRecord& record, const TaskFault& fault) {
  say(fmt::format("{} {}: {}", record.benchmark, record.id, fault.what()));
}

// Several threads solve and one grades, so that the engine never waits for a grader.
class Runner {
 public:
  Runner(MeteredEngine& engine, Benchmark& benchmark, SavedWork& saved, double later_s)
      : engine_(engine), benchmark_(benchmark), saved_(saved), later_s_(later_s) {
    Attempts known = saved.attempts();
    for (int attempt = 1; attempt <= benchmark.plan.attempts; ++attempt) {
      for (std::int64_t place = 0; place < benchmark.plan.subset_tasks; ++place) {
        const EvalTask& task = benchmark.tasks[static_cast<std::size_t>(place)];
        const auto found = known.find({attempt, place});
        TaskRecord to_solve{benchmark.plan.name, place, task.id, task.group, attempt};
        if (found == known.end()) {
          std::deque<TaskRecord>& queue = task.alone ? alone_ : together_;
          queue.push_back(std::move(to_solve));
          continue;
        }
        Attempt& earlier = found->second;
        if (is_fault(earlier.record) && earlier.answer.is_null()) {
          failed_before_.push_back(std::move(to_solve));
          continue;
        }
        // A fault in grading leaves the answer standing.
        if (is_fault(earlier.record)) earlier.record.ending = Ending::answered;
        queue_or_count(std::move(earlier));
      }
    }
  }

  void run() {
    if (done_ > 0)
      say(fmt::format("{}: resuming after {} of {} attempts. --fresh starts again.", benchmark_.plan.name, done_,
                      total()));
    auto grader = start([this] { grade_all(); });
    solve_all(together_, engine_.slots());
    solve_all(alone_, 1);
    // Attempts that failed in an earlier run come last, and never stop this run. Otherwise a few lasting faults would
    // keep the other attempts from ever being made.
    update([&] { may_give_up_ = false; });
    solve_all(failed_before_, 1);
    update([&] { solving_ = false; });
    await(grader);
    show_progress("");
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  [[nodiscard]] std::int64_t total() const { return benchmark_.plan.subset_tasks * benchmark_.plan.attempts; }
  [[nodiscard]] TaskOutcome outcome(const TaskRecord& record) const {
    return outcome_of(record, engine_.settings, benchmark_.plan.task_time_s);
  }

  void update(const std::function<void()>& change) {
    const std::lock_guard lock(mutex_);
    change();
    changed_.notify_all();
  }

  std::future<void> start(std::function<void()> work) {
    return std::async(std::launch::async, [this, job = std::move(work)] {
      try {
        job();
      } catch (...) {
        update([&] {
          if (!failure_) failure_ = std::current_exception();
        });
      }
    });
  }

  void await(std::future<void>& work) {
    while (work.wait_for(std::chrono::milliseconds(200)) != std::future_status::ready) {
      const std::string line = progress();
      show_progress(line);
      if (progress_is_live() || now() - logged_ < kBetweenLogLines) continue;
      say(line);
      logged_ = now();
    }
  }

  std::string progress() {
    const std::lock_guard lock(mutex_);
    const auto waiting = static_cast<double>(total() - done_ - std::ssize(ungraded_) - std::ssize(timed_out_));
    const Figure each = divide(to_seconds(last_answered_ - began_), answered_);
    return fmt::format("{}: {}/{}, {} solved. {} {} left{}.", benchmark_.plan.name, done_, total(), solved_,
                       each ? "About" : "At most",
                       format_duration(waiting * each.value_or(benchmark_.plan.task_time_s)),
                       later_s_ > 0 ? ", then at most " + format_duration(later_s_) : "");
  }

  // Queues an attempt for grading, or counts it as done if it needs none.
  void queue_or_count(Attempt attempt) {
    const TaskOutcome result = outcome(attempt.record);
    update([&] {
      if (result == TaskOutcome::ungraded) {
        ungraded_.push_back(std::move(attempt));
        return;
      }
      ++done_;
      if (result == TaskOutcome::solved) ++solved_;
    });
  }

  void solve_all(std::deque<TaskRecord>& queue, std::int64_t threads) {
    const auto next = [&] {
      std::optional<TaskRecord> record;
      update([&] {
        if (failure_ || queue.empty()) return;
        record = std::move(queue.front());
        queue.pop_front();
      });
      return record;
    };
    std::vector<std::future<void>> solvers;
    while (std::ssize(solvers) < threads) {
      solvers.push_back(start([&] {
        while (auto record = next()) solve(std::move(*record));
      }));
    }
    for (auto& solver : solvers) await(solver);
  }

  void solve(TaskRecord record) {
    Attempt attempt{std::move(record)};
    while (true) {
      throw_if_interrupted();
      try {
        solve_once(attempt);
        break;
      } catch (const TaskFault& fault) {
        say_fault(attempt.record, fault);
        attempt.record.ending = fault.ending;
        saved_.save(attempt);
        if (attempt.record.retries + 1 == kTries) break;
        engine_.recover();
        ++attempt.record.retries;
      }
    }
    saved_.save(attempt);
    if (benchmark_.exclusive && outcome(attempt.record) == TaskOutcome::ungraded) {
      grade_attempt(benchmark_, attempt);
      saved_.save(attempt);
    }
    int streak = 0;
    update([&] {
      const bool counts_as_fault = is_fault(attempt.record) && may_give_up_;
      faults_in_a_row_ = counts_as_fault ? faults_in_a_row_ + 1 : 0;
      streak = faults_in_a_row_;
      ++answered_;
      last_answered_ = now();
    });
    queue_or_count(std::move(attempt));
    if (streak >= kFaultyAttemptsInARow)
      throw Abandoned(fmt::format("{} attempts in a row failed, each {} times, so the run stopped.", streak, kTries));
  }

  void solve_once(Attempt& attempt) {
    TaskRecord& record = attempt.record;
    const EvalTask& task = benchmark_.tasks[static_cast<std::size_t>(record.place)];
    if (const MaybeText why = benchmark_.unfit(task)) {
      record.ending = Ending::unfit;
      record.note = *why;
      return;
    }
    Meter meter(engine_.metering(), benchmark_.plan.task_time_s);
    meter.alone = record.retries > 0;  // the fault may have come of sharing
    meter.transcribe = [&](const json::object& entry) {
      json::object line{{"id", record.id}, {"attempt", record.attempt}, {"try", record.retries + 1}};
      for (const auto& [key, value] : entry) line[key] = value;
      saved_.transcribe(line);
    };
    const Nanos began = now();
    Solution solution = benchmark_.solve(task, meter);
    record.work_ns = solution.seconds ? from_seconds(*solution.seconds) : now() - began;
    record.steps = meter.steps();
    record.ending = meter.context_full() ? Ending::context_full : Ending::answered;
    attempt.answer = std::move(solution.answer);
  }

  void grade_all() {
    while (true) {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [&] { return failure_ || !ungraded_.empty() || !solving_; });
      std::deque<Attempt>& queue = ungraded_.empty() ? timed_out_ : ungraded_;
      if (failure_ || queue.empty()) return;
      Attempt attempt = std::move(queue.front());
      queue.pop_front();
      const bool engine_busy = solving_;
      lock.unlock();
      // A program that ran out of time beside a busy engine runs again once the engine is idle.
      if (grade_attempt(benchmark_, attempt).timed_out && engine_busy) {
        update([&] { timed_out_.push_back(std::move(attempt)); });
        continue;
      }
      saved_.save(attempt);
      queue_or_count(std::move(attempt));
    }
  }

  MeteredEngine& engine_;
  Benchmark& benchmark_;
  SavedWork& saved_;
  double later_s_;
  const Nanos began_ = now();
  Nanos logged_ = now();

  std::mutex mutex_;  // for all below
  std::condition_variable changed_;
  std::deque<TaskRecord> together_;
  std::deque<TaskRecord> alone_;
  std::deque<TaskRecord> failed_before_;
  std::deque<Attempt> ungraded_;
  std::deque<Attempt> timed_out_;
  bool solving_ = true;
  bool may_give_up_ = true;
  std::exception_ptr failure_;
  std::int64_t done_ = 0;
  std::int64_t solved_ = 0;
  std::int64_t answered_ = 0;
  Nanos last_answered_ = 0;
  int faults_in_a_row_ = 0;
};

}  // namespace

void run_benchmark(MeteredEngine& engine, Benchmark& benchmark, SavedWork& saved, double later_s) {
  Runner(engine, benchmark, saved, later_s).run();
}

double seconds_to_go(const Benchmark& benchmark, const Attempts& done) {
  const auto answered = std::ranges::count_if(done, [](const auto& entry) { return !is_fault(entry.second.record); });
  return static_cast<double>(benchmark.plan.subset_tasks * benchmark.plan.attempts - answered) *
         benchmark.plan.task_time_s;
}

Grade grade_attempt(Benchmark& benchmark, Attempt& attempt) {
  TaskRecord& record = attempt.record;
  record.passed.reset();
  for (int tries = 0; tries < kTries; ++tries) {
    throw_if_interrupted();
    try {
      Grade grade = benchmark.grade(benchmark.tasks.at(static_cast<std::size_t>(record.place)), attempt.answer);
      record.passed = grade.passed;
      record.note = grade.note;
      return grade;
    } catch (const TaskFault& fault) {
      say_fault(record, fault);
      wait_for(300 * kMillisecond);
    }
  }
  record.ending = Ending::harness_fault;
  return {};
}

}  // namespace tokdyno
