#include "command/flags.hpp"
#include "command/reporter.hpp"
#include "kinds/bench/kind.hpp"
#include "kinds/bench/measure.hpp"
#include "kinds/bench/verdict.hpp"
#include "measure/journal.hpp"
#include "measure/lineup.hpp"
#include "measure/sweep.hpp"
#include "os/interrupt.hpp"
#include "report/conditions.hpp"
#include "view/style.hpp"

namespace tokdyno {
namespace {

// What a model takes on a mid-range GPU. It stands until the lab has a bench run of its own.
constexpr double kUsualBenchSeconds = 45;

// Measures each contender in turn, and ends with one table.
class BenchJob {
 public:
  BenchJob(Guard& guard, const Strings& typed, BenchOptions options, bool json, bool fresh)
      : guard_(guard),
        options_(std::move(options)),
        json_(json),
        lineup_(guard, typed, /*one_model_at_a_time=*/true),
        journal_(guard.lab, identity(), fresh),
        reporter_(guard, json, /*several=*/true) {
    guard.keeps_warm = true;
    guard.batch = journal_.id();
    reporter_.quiet = true;
  }

  int run() {
    recall();
    const std::vector<Contender>& contenders = lineup_.contenders();
    announce();
    for (std::size_t i = 0; i < contenders.size() && !interrupted(); ++i) take(contenders[i], i);
    if (interrupted()) {
      say("Stopped. The same command goes on from here.");
    } else {
      journal_.close();
    }
    if (!json_) print("\n" + render());
    return reporter_.finish();
  }

 private:
  [[nodiscard]] std::string identity() const {
    const Options& shared = guard_.options;
    json::array parts{"bench", encode(shared.max_tokens), shared.extra_body, encode(options_.ladder.depths),
                      encode(options_.budget_s)};
    for (const Contender& contender : lineup_.contenders()) parts.push_back(encode(contender.origin));
    return dump(parts);
  }

  // Finds the runs that this job has made already, and learns from the lab how long a model takes.
  void recall() {
    guard_.lab.for_each_run(
        [&](Run&& run) {
          if (!is_of_kind(run, kBench) || run.status != Status::valid) return;
          note_duration(run);
          if (journal_.holds(run)) done_.push_back(std::move(run));
        },
        /*withheld_too=*/true);
  }

  void note_duration(const Run& run) {
    constexpr std::size_t kRunsRemembered = 5;
    if (run.duration_s) durations_.push_back(*run.duration_s);
    if (durations_.size() > kRunsRemembered) durations_.erase(durations_.begin());
  }

  [[nodiscard]] double seconds_for(std::size_t models) const {
    const double usual = std::min(kUsualBenchSeconds, options_.budget_s.value_or(kUsualBenchSeconds));
    return static_cast<double>(models) * mean_of(durations_).value_or(usual);
  }

  void announce() const {
    const std::size_t all = lineup_.contenders().size();
    const std::size_t left = all - std::min(all, done_.size());
    if (left < all) say(fmt::format("Resuming: {} of {} are done. --fresh starts again.", all - left, all));
    const char* unit = combinations_of(guard_.options.sweep).size() > 1 ? "combination" : "model";
    std::string text = fmt::format("{} will take about {}", counted(static_cast<std::int64_t>(left), unit),
                                   format_duration(std::ceil(seconds_for(left))));
    if (durations_.empty()) text += " on a GPU";
    if (options_.budget_s)
      text += fmt::format(", and at most about {} after loading",
                          format_duration(static_cast<double>(left) * *options_.budget_s));
    say(text + ".");
  }

  // Takes a target's run out of those from before the resumption. A model whose file has changed since has none.
  std::optional<Run> earlier_run_of(const Target& target) {
    const auto is_its_run = [&](const Run& run) {
      const auto origin = guard_.lab.origin_of(run.id);
      const bool has_its_name =
          origin && name_of_origin(*origin) == name_of_origin(target.origin) && origin->url == target.origin.url;
      return has_its_name && (!run.config_hash || run.config_hash == target.lock.hash);
    };
    const auto found = std::ranges::find_if(done_, is_its_run);
    return found != done_.end() ? std::optional(*found) : std::nullopt;
  }

  void take(const Contender& contender, std::size_t place) {
    const std::size_t all = lineup_.contenders().size();
    const std::string name = name_of_origin(contender.origin);
    const BenchOutlook outlook{fmt::format("[{}/{}] {}: ", place + 1, all, excerpt(name, 32)),
                               seconds_for(all - place - 1)};
    const auto measure = [&] {
      const Target target = lineup_.open(contender, room_for_depth(guard_.options, options_.ladder));
      if (auto earlier = earlier_run_of(target)) {
        reporter_.recall(std::move(*earlier));
        return;
      }
      say(fmt::format("[{}/{}] {}. About {} left.", place + 1, all, name,
                      format_duration(std::ceil(seconds_for(all - place)))));
      reporter_.take(measure_bench(guard_, target, options_, outlook));
      if (reporter_.runs().back().status == Status::valid) note_duration(reporter_.runs().back());
    };
    // With a single target, a mistake in it ends the command, as it does for any other.
    if (all == 1) measure();
    const MaybeText problem = all == 1 ? std::nullopt : reporter_.attempt(name, measure);

    SpeedLine line =
        problem ? SpeedLine{.remark = problem->substr(0, problem->find(':'))} : speed_line_of(reporter_.runs().back());
    if (problem || !contender.swept.empty()) line.name = contender.base_name;
    line.settings = contender.swept;
    lines_.push_back(std::move(line));
    const std::string remark = problem ? *problem : remarks_on(reporter_.runs().back());
    if (!remark.empty()) remarks_.push_back(fmt::format("{}: {}", name, remark));
  }

  [[nodiscard]] static std::string remarks_on(const Run& run) {
    Strings remarks;
    for (const Check& check : run.checks) {
      if (check.result == Verdict::fail || check.result == Verdict::warn) remarks.push_back(check.detail);
    }
    if (const std::string left_out = what_bench_left_out(run); !left_out.empty()) remarks.push_back(left_out);
    return join(remarks, " ");
  }

  [[nodiscard]] std::string render() const {
    std::string out;
    if (!reporter_.runs().empty()) out += styled(printable(machine_of(reporter_.runs().front())), Style::bold) + "\n\n";
    const Table table = speed_table(lines_);
    // Where the terminal is too narrow for a line a model, a few models fit as columns.
    const bool is_cut = contains(table.plain(), "\n\n");
    const std::string as_columns = is_cut ? table.transposed().plain() : "";
    out += is_cut && !contains(as_columns, "\n\n") ? as_columns : table.plain();
    out +=
        "\n" + paragraph("", 0, "Speeds are in tok/s, with an empty context and at each depth. ± is the 95% interval.");
    for (const std::string& remark : remarks_) out += paragraph("", 2, remark);
    return out + "\n" + bench_verdict(reporter_.runs(), guard_.lab);
  }

  Guard& guard_;
  const BenchOptions options_;
  const bool json_;
  Lineup lineup_;
  const Journal journal_;
  Reporter reporter_;
  std::vector<Run> done_;
  Values durations_;
  std::vector<SpeedLine> lines_;
  Strings remarks_;
};

}  // namespace

Action define_bench(CLI::App& app) {
  struct Flags : MeasureFlags {
    Strings targets;
    std::string depths;
    std::string budget;
    bool fresh = false;
  };
  const auto flags = std::make_shared<Flags>();
  app.add_option("target", flags->targets,
                 "Models (.gguf), folders, configs, a llama-swap file or URLs; by default, the engine running here")
      ->type_name("");
  flags->add_choices(app);
  app.add_option("--depths", flags->depths, "Tokens already in the context (0,4k,16k), or max")->type_name("LIST");
  app.add_option("--budget", flags->budget, "The time for one model, beyond which it goes less deep (3m)")
      ->type_name("TIME");
  app.add_flag("--fresh", flags->fresh, "Start again, and do not resume");
  flags->add_to(app);
  return [flags] {
    BenchOptions options;
    if (!flags->depths.empty()) {
      parse_depths(flags->depths, options.ladder);
      options.budget_s.reset();  // depths that were asked for are measured, however long they take
    }
    if (!flags->budget.empty()) options.budget_s = seconds_in(flags->budget);
    if (!flags->budget.empty() && !options.budget_s)
      refuse("--budget takes a time such as 90s or 10m, not '{}'", excerpt(flags->budget));
    Guard guard(flags->settle());
    return BenchJob(guard, flags->targets, options, flags->json, flags->fresh).run();
  };
}

}  // namespace tokdyno
