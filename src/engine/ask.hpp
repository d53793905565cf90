#pragma once

#include "formats/codec.hpp"

namespace tokdyno {

struct Message {
  std::string role;
  std::string content;
  json::object more;  // tool calls and the like, in OpenAI's form
};
BOOST_DESCRIBE_STRUCT(Message, (), (role, content))

using Messages = std::vector<Message>;

// Reads a message in OpenAI's form. It refuses content that is not text.
Message message_from(const json::value& item);

// How tokens are drawn. A field that is not set stays as the server has it.
struct Sampling {
  double temperature = 0;
  Figure top_p;
  Count top_k;
  Count seed;
  bool plain = false;  // min-p and the penalties off
};
BOOST_DESCRIBE_STRUCT(Sampling, (), (temperature, top_p, top_k, seed, plain))

enum class Thinking { as_served, off, lowest };

// A request in no engine's dialect.
struct Ask {
  Messages messages;
  std::int64_t max_tokens = 0;
  std::optional<Sampling> sampling;
  Thinking thinking = Thinking::as_served;
  bool use_cache = true;       // false works only where the engine has a switch
  bool fixed_length = false;   // ignore the stop token, where the engine can
  bool single_prompt = false;  // Ollama's /api/generate, in place of /api/chat
  json::object tools;          // "tools" and the fields that go with it, in OpenAI's form
  Count context;               // where a request can set it
  json::object extra;          // merged into the request last
};

}  // namespace tokdyno
