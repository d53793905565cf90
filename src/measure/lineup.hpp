#pragma once

#include "engine/engine.hpp"
#include "measure/guard.hpp"

namespace tokdyno {

// One target of a command that takes many.
struct Contender {
  Origin origin;
  std::string base_name;  // its name without the settings of --set
  json::object swept;     // those settings
};

// Everything that a command's targets stand for: the models of each folder, llama-swap file and server, each with every
// combination of --set. It also keeps the servers among them to one model at a time, and puts them back as they were
// when it is destroyed.
class Lineup {
 public:
  // With `one_model_at_a_time`, that holds even where a server has only one contender.
  Lineup(Guard& guard, Strings typed, bool one_model_at_a_time);
  Lineup(const Lineup&) = delete;
  Lineup& operator=(const Lineup&) = delete;
  ~Lineup();

  [[nodiscard]] const std::vector<Contender>& contenders() const { return contenders_; }
  // Opens a contender's target, once the servers have unloaded the others.
  Target open(const Contender& contender, Room room);

 private:
  struct Server {
    std::unique_ptr<Engine> engine;
    std::optional<std::vector<ServedModel>> found_loaded;  // null until we have unloaded anything
  };

  std::vector<Origin> origins_of(const std::string& typed);
  std::vector<Origin> models_of_server(const Origin& server);
  void unload_all(Server& server);
  void put_back(Server& server);

  Guard& guard_;
  bool one_model_at_a_time_;
  std::vector<Contender> contenders_;
  std::vector<Server> servers_;
};

// Settings that cannot work together. A sweep skips them, and says why.
struct ImpossibleSettings : BadInput {
  using BadInput::BadInput;
};

}  // namespace tokdyno
