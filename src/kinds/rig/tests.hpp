#pragma once

#include "formats/codec.hpp"
#include "os/descriptor.hpp"

namespace tokdyno {

// One of the leaderboard's tests.
struct RigTest {
  std::string id;
  std::string model;
  std::string quant;
  std::string repository;  // on Hugging Face
  std::string file;
  std::int64_t bytes = 0;
  MaybeText sha256;
  MaybeText ollama_tag;
  double memory_gb = 0;  // of all the GPUs, at least
  MaybeText architecture;
  Figure params_b;
  Figure active_params_b;
  std::vector<std::int64_t> prompts{512, 4096, 16384};
  std::int64_t generate = 128;
  std::int64_t repeat = 3;
  double idle_s = 10;

  // llama-bench's arguments, after the model.
  [[nodiscard]] Strings bench_arguments() const;
};
BOOST_DESCRIBE_STRUCT(RigTest, (),
                      (id, model, quant, repository, file, bytes, sha256, ollama_tag, memory_gb, architecture, params_b,
                       active_params_b, prompts, generate, repeat, idle_s))
using RigTests = std::vector<RigTest>;

// Refuses a test whose texts could not safely go into a command, a path or a prompt.
RigTest rig_test_from(const json::value& item);
// Returns the built-in tests, then those of `file` if it is given. A test with the id of an earlier one replaces it.
RigTests read_rig_tests(const Path& file);
const RigTest* find_test(const RigTests& tests, std::string_view id);

}  // namespace tokdyno
