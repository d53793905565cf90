#pragma once

#include "formats/codec.hpp"

namespace tokdyno {

BOOST_DEFINE_ENUM_CLASS(ScriptedFault, none, cut, stall, error, no_finish, endless, pings, flood, huge_line, die)
BOOST_DEFINE_ENUM_CLASS(ScriptedCache, none, counted, silent)

// What the scripted server does. A token is a word, in prompts and in answers.
struct Script {
  Strings models{"scripted"};
  std::string key;
  std::map<std::string, json::value> routes;  // path -> a fixed reply: text as it is, anything else as JSON

  double ttft_ms = 50;
  double gap_ms = 10;  // between chunks
  double prompt_ms_per_token = 0;
  double slowdown_per_1k_tokens = 0;  // each 1,000 tokens in the context add this share to the time of every token
  double noise = 0;                   // the standard deviation of a request's times, as a share of them
  Count tokens;                       // max_tokens by default
  std::int64_t tokens_per_chunk = 1;
  Count first_chunk_tokens;
  std::int64_t thinking_tokens = 0;
  std::string word;  // the same for every token; varied by default

  bool role_chunk = true;  // the stream opens at once with a chunk that holds no text
  bool usage = true;
  Count prompt_tokens;  // what it claims, in place of the truth
  Count cached_tokens;
  ScriptedCache cache = ScriptedCache::counted;
  bool cache_ignores_opening = false;

  ScriptedFault fault = ScriptedFault::none;
  std::int64_t fault_after = 5;  // chunks
  int status = 200;
  std::optional<std::string> body;  // in place of a stream
  std::optional<std::string> raw;   // in place of HTTP

  // A rule is a partial script that overrides this one. It applies to a request whose body holds the rule's "if", and
  // whose number, counted from 0, is at least the rule's "from".
  std::vector<json::object> rules;
};
BOOST_DESCRIBE_STRUCT(Script, (),
                      (models, key, routes, ttft_ms, gap_ms, prompt_ms_per_token, slowdown_per_1k_tokens, noise, tokens,
                       tokens_per_chunk, first_chunk_tokens, thinking_tokens, word, role_chunk, usage, prompt_tokens,
                       cached_tokens, cache, cache_ignores_opening, fault, fault_after, status, body, raw, rules))

}  // namespace tokdyno
