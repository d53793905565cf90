#pragma once

#include "engine/ask.hpp"
#include "engine/endpoint.hpp"
#include "engine/event.hpp"
#include "os/clock.hpp"
#include "record/run.hpp"

namespace tokdyno {

struct ServedModel {
  std::string name;
  bool loaded = true;
  Count context;              // with which it is loaded, where a request chooses that
  bool stays_loaded = false;  // the server will not unload it when it is idle
};

struct EngineKind;

// A running server, spoken to in its own dialect.
class Engine {
 public:
  explicit Engine(Endpoint endpoint) : endpoint_(std::move(endpoint)) {}
  virtual ~Engine() = default;

  const EngineKind* kind = nullptr;  // of the server itself, even where it is a proxy for another
  ServerInfo info;
  json::object pinned;  // fields that the config adds to every request
  // Where the server has a process for each model: how an argument of info.model's process ends.
  std::string model_marker;

  // Lists the server's models, without making it load any.
  virtual std::vector<ServedModel> models() = 0;
  // Whether `name` means this model. A server with one model may answer to any name.
  virtual bool knows(const ServedModel& model, const std::string& name) { return model.name == name; }
  // Whether a model that models() lacks is one that the server cannot load.
  [[nodiscard]] virtual bool lists_every_model() const { return true; }
  // Fills in `info`, as far as the server tells without loading info.model.
  virtual void describe() = 0;
  // Takes the "system_fingerprint" of the server's first answer.
  virtual void note_fingerprint(const std::string& /*fingerprint*/) {}
  // Judges the first answer. If it shows that the server only imitates this engine, the engine speaks plain OpenAI from
  // then on, and returns true so that the request is sent again.
  virtual bool falls_back_after(const Request& /*first*/) { return false; }

  // Where the stream is asked for, and with what.
  [[nodiscard]] virtual std::string path(const Ask& ask) const = 0;
  [[nodiscard]] virtual json::object body(const Ask& ask) const = 0;
  [[nodiscard]] virtual const Dialect& dialect() const { return kOpenAiDialect; }

  // Counts the prompt's tokens with the server's tokenizer, if it offers one.
  virtual Count count_prompt(const Ask& /*ask*/) { return std::nullopt; }
  // Reads the server's counters and slots, if it shows any.
  virtual std::optional<Activity> activity() { return std::nullopt; }
  // Asks the server to unload the model, and may return before it has. Returns false if the server has no way to.
  virtual bool request_unload() { return false; }
  // Asks the server to load a model as it once had it. Returns false if the server would not.
  virtual bool request_load(const ServedModel& /*model*/) { return false; }
  // Whether the server loads and unloads its models on request.
  [[nodiscard]] virtual bool swaps_models() const { return false; }
  // Whether a model is one to chat with, and not one for embeddings.
  virtual bool is_for_chat(const ServedModel& model);
  // Whether its thinking can be turned down, where it cannot be turned off.
  [[nodiscard]] virtual bool has_thinking_levels() const { return true; }

  [[nodiscard]] virtual HttpCall call(const Ask& ask) const;
  [[nodiscard]] const Endpoint& endpoint() const { return endpoint_; }
  bool is_loaded();
  // Unloads info.model, and waits until it is gone. Returns what stood in the way, or null if it worked.
  MaybeText unload(Nanos patience, Clock& clock);
  // Calls describe() again, and keeps what the run has found out since.
  void refresh();
  // Stops relying on the server's switch for its prompt cache, for good.
  void distrust_cache_switch();

 protected:
  Endpoint endpoint_;

 private:
  bool distrusts_cache_switch_ = false;
};

}  // namespace tokdyno
