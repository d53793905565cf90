#pragma once

#include "checks/requests.hpp"
#include "engine/engine.hpp"
#include "engine/stream.hpp"
#include "kinds/eval/cache_budget.hpp"
#include "kinds/eval/results.hpp"

namespace tokdyno {

// The engine, the sandbox or a harness failed. The attempt starts again, and is never scored as wrong. The message
// may quote the task, so it is never published.
struct TaskFault : Failure {
  TaskFault(Ending kind, const std::string& message) : Failure(message), ending(kind) {}
  explicit TaskFault(const Request& failed) : TaskFault(Ending::engine_fault, explain_failure(failed)) {
    if (failed.http_status >= 400) refusal = failed.error;
  }

  Ending ending;
  MaybeText refusal;  // what the server said, where it answered with an HTTP error
};

// What all the meters of a run share.
struct Metering {
  Engine& engine;
  const EvalSettings& settings;
  CacheBudget& cache_budget;
  json::object extra_body;
  // Called with each answer before it counts. It throws if another model gave it.
  std::function<void(const Answer&)> require_same_model;
};

// The only way from one attempt at a task to the model. It sets nothing but the length of each answer.
class Meter {
 public:
  Meter(const Metering& shared, double seconds)
      : shared_(shared), ledger_(shared.settings.speeds, seconds, shared.settings.context) {}

  bool alone = false;  // takes the server's whole cache
  std::function<void(json::object entry)> transcribe;

  // Sends a request and charges it. Returns null where the allowance is spent or the prompt does not fit. Throws
  // TaskFault.
  std::optional<Answer> ask(Messages messages, json::object tools = {});

  [[nodiscard]] bool spent() const { return ledger_.spent(); }
  // Whether the last request was too long for the context. A harness may go on with a shorter one.
  [[nodiscard]] bool context_full() const { return context_full_; }
  [[nodiscard]] double seconds_left() const { return ledger_.seconds_left(); }
  [[nodiscard]] const std::vector<MeteredStep>& steps() const { return steps_; }
  [[nodiscard]] const Count& context() const { return shared_.settings.context; }

 private:
  struct Exchange {
    Request request;
    Answer answer;
  };

  [[nodiscard]] std::int64_t cap_for(const Request& about) const;
  [[nodiscard]] Exchange send(Ask& ask, Request about, std::int64_t cap) const;
  Exchange exchange(Ask& ask, Request about);
  void record(const Ask& ask, const Exchange& done);

  const Metering& shared_;
  Ledger ledger_;
  std::vector<MeteredStep> steps_;
  bool context_full_ = false;
  Messages transcribed_;
};

// The answer as an OpenAI message. Thinking is apart from the content, and tool calls are as the model wrote them.
json::object openai_message(const Answer& answer);

}  // namespace tokdyno
