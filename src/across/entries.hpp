#pragma once

#include "across/scoreboard.hpp"
#include "kinds/chat/results.hpp"
#include "view/measures.hpp"

namespace tokdyno {

// One figure of an entry, with a range. For a score, the range is one standard error. For decode speed and the first
// token, it spans the requests. For every other figure, it spans the pooled runs.
struct Reading {
  double value = 0;
  Figure low;
  Figure high;
};
BOOST_DESCRIBE_STRUCT(Reading, (), (value, low, high))

using RunList = std::vector<const Run*>;  // oldest first

// One config on one machine, or a model that was reached by URL. Only runs that count for headlines feed its figures.
struct Entry {
  std::string id;  // safe in a file name
  std::string name;
  std::string model;
  MaybeText quantisation;
  std::string engine;
  MaybeText engine_build;
  MaybeText config_hash;
  MaybeText machine;
  Strings tags;
  std::map<std::string, Reading, std::less<>> figures;
  Strings chat_runs;  // the ids of `chat`
  std::optional<Scorecard> scores;

  RunList runs;
  RunList chat;        // pooled
  RunList speed_runs;  // those that the speeds are from: the chat runs, or else pooled bench runs
  const Run* ladder = nullptr;

  [[nodiscard]] Figure figure(std::string_view key) const;
  // Returns the run whose launch and settings describe the entry. A run through a server is preferred.
  [[nodiscard]] const Run& described_by() const;
};
BOOST_DESCRIBE_STRUCT(Entry, (),
                      (id, name, model, quantisation, engine, engine_build, config_hash, machine, tags, figures,
                       chat_runs, scores))

// Makes a name for a file from the text's letters and digits, and a hash of `unique`.
std::string slug_of(std::string_view text, std::string_view unique);
// Returns the id of the entry that a run belongs to, or null if the run did not measure one config.
MaybeText entry_id_of(const Run& run);

// Returns the latest run of a protocol family, with the runs that pool with it. A run of the standard protocol is
// preferred to a later run that departs from it.
RunList latest_pool(const RunList& runs, std::string_view family);
// The mean, over some chat runs, of one figure of one pass.
using PassFigure = std::function<Figure(const ChatRow&)>;
std::optional<Reading> pooled_reading(const RunList& chat, std::string_view pass, const PassFigure& figure);

using EntryList = std::vector<const Entry*>;
// Returns the entries that have the figure, the best first. A run that departed from the protocol did other work, so
// its entry counts only if no entry has a standard run.
EntryList leaders(const EntryList& entries, const Measure& measure);

// Groups runs into entries, sorted by machine and then fastest first. The entries point into `runs`.
std::vector<Entry> entries_of(const std::vector<Run>& runs);

}  // namespace tokdyno
