#pragma once

#include "across/answer_quality.hpp"
#include "view/table.hpp"

namespace tokdyno {

// The main figures of one side of a comparison, whichever kinds of run they are from.
struct OverviewRow {
  std::string name;
  Figure decode_tok_s;
  Figure prompt_tok_s;  // for a prompt of 512 tokens
  Figure first_token_ms;
  Count vram_bytes;
  Count ram_bytes;
  Count file_bytes;
  Figure kl_divergence;
  MaybeText kl_baseline;
  std::map<std::string, Score> scores;  // by benchmark
};
BOOST_DESCRIBE_STRUCT(OverviewRow, (),
                      (name, decode_tok_s, prompt_tok_s, first_token_ms, vram_bytes, ram_bytes, file_bytes,
                       kl_divergence, kl_baseline, scores))

struct Side;
// `evidence` holds the quality runs and evals that may be of a side's weights. It adds to `notes` what a reader must
// know.
std::vector<OverviewRow> overview_of(const std::vector<Side>& sides, const std::vector<Run>& evidence, Strings& notes);
Table overview_table(const std::vector<OverviewRow>& rows);

}  // namespace tokdyno
