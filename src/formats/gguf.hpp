#pragma once

#include <vector>

#include "os/descriptor.hpp"

namespace tokdyno {

struct GgufHeader {
  std::string architecture;
  std::optional<std::string> quantisation;
  std::optional<std::int64_t> trained_context;
  std::optional<std::int64_t> layers;
  std::optional<std::int64_t> vocabulary;
  std::size_t vocabulary_hash = 0;
  std::int64_t file_bytes = 0;
  std::optional<std::string> other_use;  // of a file that is no chat model: "a projector", "an embedding model"
  bool predicts_several_tokens = false;  // it has the extra layer of multi-token prediction (MTP)
  double parameters = 0;
  double expert_parameters = 0;
  double experts_used_share = 1;
  std::optional<double> kv_bytes_per_token;  // at 16 bits, with no saving for a sliding window
};

// Reads the metadata alone, so the size of the weights does not matter. Given any part of a split model, it reads all
// the parts and describes the whole.
GgufHeader read_gguf_header(const Path& file);
// All parts of a split model (NAME-00001-of-00003.gguf), first part first; else the file itself.
std::vector<Path> gguf_parts(const Path& file);

}  // namespace tokdyno
