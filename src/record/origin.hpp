#pragma once

#include "formats/codec.hpp"

namespace tokdyno {

// Where a target comes from. One of the first four fields is set. A run keeps its origin in its private folder, so
// that the run's name can stand for that target later.
struct Origin {
  std::string url;
  std::string config_file;
  std::string model_file;
  std::string swap_file;  // llama-swap's config

  std::string name;          // for the config, where it is not the file's
  std::string model;         // a server's model, or the entry of `swap_file`
  std::string engine;        // for `model_file`
  json::object settings;     // they override the config's. For a model file that has run, they are all that was chosen
  bool is_complete = false;  // `settings` are those that a model file has run with
  std::string config_hash;   // by which a config that has been renamed is found again
};
BOOST_DESCRIBE_STRUCT(Origin, (),
                      (url, config_file, model_file, swap_file, name, model, engine, settings, is_complete,
                       config_hash))

}  // namespace tokdyno
