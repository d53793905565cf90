#pragma once

#include "base/subcommand.hpp"
#include "formats/schema.hpp"
#include "view/run_view.hpp"

namespace tokdyno {

// The one interface between the kinds of run and the rest of tokdyno. Any folder may include it.

class Guard;
struct Target;
struct Outcome;
struct BatchOptions;

// The types of a kind's results. Make one with result_format().
struct ResultFormat {
  void (*read)(const json::value& results, const json::value& findings, Run& run);
  json::object (*row_schema)(SchemaWriter& writer);
};

template <class Row, class Findings = json::object>
constexpr ResultFormat result_format() {
  return {.read =
              [](const json::value& results, const json::value& findings, Run& run) {
                run.results.set(decode<std::vector<Row>>(results, "results"));
                run.findings.set(decode<Findings>(findings, "findings"));
              },
          .row_schema = [](SchemaWriter& writer) { return writer.of<Row>(); }};
}

// One run that `tokdyno run` can make of a config.
struct BatchStep {
  std::string_view benchmark;  // as a config's `benchmarks` names it
  std::string_view protocol;   // how the run's protocol starts
  // `left_out` gets the reason for each part of the work that could not be done.
  Outcome (*measure)(Guard&, const Target&, const BatchOptions&, Strings& left_out);
  bool (*applies_to)(const Target&) = nullptr;  // to every config by default
  bool (*made)(const Run&) = nullptr;           // where the protocol does not tell its runs from another step's
  bool takes_hours = false;
};

// What a run's figures are of.
enum class Subject {
  a_served_config,    // one config, or one server, as a user would run it
  another_launch,     // one config, but launched in another way, as by llama-perplexity
  no_one_config,      // such as two configs at once
  another_tools_work  // tokdyno checked nothing, so the run feeds no headline
};

// A kind of run. Each defines one of these in its own folder, and kinds/registry.cpp lists them.
struct RunKind {
  std::string_view name;  // a run stores it as its `kind`
  // Where two kinds store one name: how the protocol of this one's runs starts.
  std::string_view only_protocol;
  Subject subject = Subject::a_served_config;
  ResultFormat format;

  // Fills in the results, the findings and the checks from the conditions and the raw data. It reads nothing else.
  void (*derive)(Run&, const Raw&);

  RunView (*view)(const Run&);
  std::string (*headline)(const Run&);             // the one leading figure, with its unit
  ComparedRows (*compared)(const Run&) = nullptr;  // null where `compare` has nothing to set side by side
  std::string (*variant)(const Run&) = nullptr;    // where a list must tell two methods apart: "server"
  bool rows_are_speed_tests = false;               // such as pp512 and tg128, which compare with another kind's

  std::vector<Subcommand> commands;
  std::vector<BatchStep> batch_steps;
};

std::span<const RunKind* const> run_kinds();
// The names that runs store, each once.
Strings run_kind_names();
// A run of a newer tokdyno may be of no kind that this one has. It then gets a kind that shows no figures.
const RunKind& kind_of(const Run& run);
inline bool is_of_kind(const Run& run, const RunKind& kind) { return &kind_of(run) == &kind; }

// A run from its run.json, with its results in their kind's types.
Run read_run(json::value source);
// Fills in every derived field of the run (results, findings, checks, status, throttled, tags, unknown, telemetry) from
// its conditions and raw data. It reads nothing else, so anyone can repeat it.
void derive(Run& run, const Raw& raw);

inline bool was_measured_by_tokdyno(const Run& run) { return kind_of(run).subject != Subject::another_tools_work; }
// Whether the run may feed a headline, a ranking or an allowance.
bool counts_for_headlines(const Run& run);

}  // namespace tokdyno
