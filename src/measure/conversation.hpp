#pragma once

#include "engine/stream.hpp"
#include "measure/pace.hpp"
#include "measure/repeats.hpp"

namespace tokdyno {

// Sends a run's requests, and files each in its raw data and transcript.
class Conversation {
 public:
  Conversation(Recording& recording, Engine& engine);

  Pace pace;
  Repeats repeats;
  Thinking thinking = Thinking::off;
  bool prompts_are_private = false;
  Count context;  // for every request, where a request can set it
  Answer last_answer;

  // A small first request. It loads the model, finds which fields the server takes and whether thinking goes off, and
  // gives a provisional speed. It has the settings of `like`, since others could make the server load the model again.
  void wake(Ask like);
  // Repeats a prompt on purpose, to learn how a cache hit shows on this server.
  void probe_cache(Ask like);

  // Keeps the prompt cache from serving this request: by the engine's switch, else by unique text at its very start.
  [[nodiscard]] Ask cold(Ask ask) const;
  // Counts the prompt's tokens with the server's tokenizer, if it offers one.
  Count count_prompt(const Ask& ask) { return engine_.count_prompt(completed(ask)); }

  // Sends one request and waits for it, reading the server's counters before and after. `about` gives its row,
  // label and round.
  Request& send(const Ask& ask, Request about);
  // As send(), but a disturbed request is set aside and sent again. `make_ask` is called for each try, since a second
  // try must not find the first one's prompt in the cache.
  Request& measure(const std::function<Ask()>& make_ask, const Request& about);
  // Starts one of many on `loop`. `done` runs once the request is filed.
  void start(Loop& loop, const Ask& ask, Request about, std::function<void(Request&, Answer&&)> done);

  // Writes the transcript, and judges the text. send() does both itself.
  void keep_private(const Ask& ask, Request& request, const Answer& answer);
  // Reads the server's counters, which then stand as the next request's `before`.
  const std::optional<Activity>& read_counters() {
    activity_ = engine_.activity();
    return activity_;
  }

 private:
  [[nodiscard]] Ask completed(Ask ask) const;
  void begin(Loop& loop, const Ask& ask, Request about, Nanos settle, std::function<void(Request&, Answer&&)> done);
  Request& exchange(const Ask& ask, Request about);
  void judge_failure(const Request& request);
  bool drop_refused_field(const Request& request, const Ask& ask);

  Recording& recording_;
  Engine& engine_;
  std::optional<Activity> activity_;
  int slow_failures_ = 0;
};

// Whether a request failed only after a whole timeout, as the next one probably would.
bool is_slow_failure(const Request& request);

// Text that no cache has seen.
std::string unique_opening();

}  // namespace tokdyno
