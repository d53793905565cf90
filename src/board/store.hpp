#pragma once

#include "board/sqlite.hpp"
#include "board/submission.hpp"

namespace tokdyno {

inline constexpr std::int64_t kLinkSeconds = std::int64_t{24} * 3600;

struct SubmitLink {
  std::string test;  // empty lets the agent pick
  std::string handle;
  std::string use;
  std::int64_t run = 0;  // once it is used
};

struct BoardRun {
  std::int64_t id = 0;
  std::string submitted;
  std::string handle;
  std::string use;
  std::string test;
  double decode_tok_s = 0;
  std::string card;
  std::string card_name;
  std::int64_t cards = 0;
  std::string backend;
  std::string engine;
  bool too_fast = false;
  std::string result;  // JSON
};

// Selects among the runs of one test. An empty `card`, `backend` or `engine`, or 0 `cards`, matches every run.
struct RunFilter {
  std::string test;
  bool too_fast = false;
  std::string card;
  std::int64_t cards = 0;
  std::string backend;
  std::string engine;
};

// Runs of one test on one card model, with the latest of each handle's rig standing for it.
struct CardGroup {
  std::int64_t cards = 0;
  std::string backend;
  std::string engine;
  std::vector<double> speeds;  // sorted
};

struct CardCount {
  std::string card;
  std::string name;
  std::int64_t runs = 0;
};

// The board's database. Tokens are stored only as hashes. A hidden run is in no answer.
class Store {
 public:
  Store(const Path& file, bool create);

  // Returns the link's token.
  std::string add_link(const SubmitLink& link);
  // Returns the link that has this token, or null if it is unknown or has expired.
  std::optional<SubmitLink> link(const std::string& token);
  // Uses the link up and stores the run, in one step. Returns the run's id, or 0 if the link was used.
  std::int64_t add_run(const std::string& token, const SubmitLink& link, const Submission& run);
  // A run's withdrawal token is derived from its link's token, so that the page that holds the link can show it.
  static std::string withdrawal_token(const std::string& link_token);
  // Returns the id of the run that has this withdrawal token, or 0.
  std::int64_t run_to_withdraw(const std::string& token);

  // remove() and set_hidden() return false where there is no such run.
  bool remove(std::int64_t id);
  bool set_hidden(std::int64_t id, bool hidden);
  void back_up(const Path& file);

  std::optional<BoardRun> run(std::int64_t id);
  // Of two runs with equal speeds, the earlier ranks first. A run that is too fast for its card has no rank.
  Count rank_of(const BoardRun& run);
  std::vector<BoardRun> fastest(const RunFilter& filter, std::int64_t skip, std::int64_t count);
  std::vector<BoardRun> after(std::int64_t id, std::int64_t count);
  std::vector<CardGroup> groups(const std::string& test, const std::string& card);
  // Lists up to `count` card models, beginning with the one that has the most runs.
  std::vector<CardCount> cards(std::int64_t count);
  MaybeText card_name(const std::string& card);

  // Returns a number that differs after any change to the runs, by this process or another.
  std::int64_t version();
  // Returns false if the tables cannot be read now, or if the database has ever been found corrupt.
  bool is_healthy();

 private:
  std::vector<BoardRun> select(const std::string& rest, const json::array& values);

  Database database_;
  std::int64_t own_changes_ = 0;
};

}  // namespace tokdyno
