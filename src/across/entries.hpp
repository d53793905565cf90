#pragma once

#include "across/scoreboard.hpp"
#include "kinds/chat/results.hpp"
#include "view/measures.hpp"

namespace tokdyno {

// The ends are one standard error for a score; the slowest and fastest request for decode and first token; and for
// the rest, the least and greatest of the pooled runs.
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
  RunList chat;  // pooled
  const Run* ladder = nullptr;

  [[nodiscard]] Figure figure(std::string_view key) const;
  // The run whose launch stands for it: one of a server, where there is one.
  [[nodiscard]] const Run& described_by() const;
};
BOOST_DESCRIBE_STRUCT(Entry, (),
                      (id, name, model, quantisation, engine, engine_build, config_hash, machine, tags, figures,
                       chat_runs, scores))

// Letters, digits and dashes from the text, and a hash of `unique`.
std::string slug_of(std::string_view text, std::string_view unique);
// Null for a run that is of no one config.
MaybeText entry_id_of(const Run& run);
// The model's name without its folder, file ending and quantisation.
std::string base_model_of(const Run& run);

// The latest of these runs that is of the family, with all that pool with it. Standard runs go before others.
RunList latest_pool(const RunList& runs, std::string_view family);
// The mean, over some chat runs, of one figure of one pass.
using PassFigure = std::function<Figure(const ChatRow&)>;
std::optional<Reading> pooled_reading(const RunList& chat, std::string_view pass, const PassFigure& figure);

using EntryList = std::vector<const Entry*>;
// Those that have the figure, the best first. A shortened protocol did other work, so it counts only where none is
// standard.
EntryList leaders(const EntryList& entries, const Measure& measure);

// By machine, and fastest first. They point into `runs`.
std::vector<Entry> entries_of(const std::vector<Run>& runs);

}  // namespace tokdyno
