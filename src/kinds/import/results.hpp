#pragma once

#include "formats/schema.hpp"
#include "kinds/depth/results.hpp"

namespace tokdyno {

struct ImportRow : SpeedFigures {
  std::string model;
  json::object settings;  // those in which it differs from the other tests of its file
  json::object figures;   // any others that the tool gave. In JSON they stand beside the fields above

  [[nodiscard]] json::value to_json() const;
  static ImportRow from_json(const json::value& source);
  static json::object schema(SchemaWriter& writer);
};

// Those of a row's other figures that tokdyno shows.
struct ShownFigures {
  Figure stream_tok_s;
  Figure prompt_tok_s;
  Figure requests;
  Figure ok;
  Figure mean_ttft_ms;
  Figure mean_tpot_ms;
  Figure load_s;
  Figure total_s;
};
BOOST_DESCRIBE_STRUCT(ShownFigures, (),
                      (stream_tok_s, prompt_tok_s, requests, ok, mean_ttft_ms, mean_tpot_ms, load_s, total_s))

struct ImportSettings {
  std::string results_sha256;
  std::int64_t incomplete = 0;  // results that were cut off in the file
  json::object source;          // the settings that all its tests share
  std::int64_t unread = 0;      // rows with a speed, and no test that tokdyno knows
};
BOOST_DESCRIBE_STRUCT(ImportSettings, (), (results_sha256, incomplete, source, unread))

}  // namespace tokdyno
