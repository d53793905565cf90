#include "engine/ask.hpp"

namespace tokdyno {

Message message_from(const json::value& item) {
  Message message{std::string(text_at(item, "role")), std::string(text_at(item, "content"))};
  if (message.role.empty()) refuse(R"(a message needs a "role" and a "content")");
  for (const json::value& part : list_at(item, "content")) {
    if (!at(part, "text").is_string()) refuse("only text can be sent, and a message holds something else");
    message.content += text_at(part, "text");
  }
  for (const char* key : {"tool_call_id", "name", "reasoning_content"}) {
    if (!text_at(item, key).empty()) message.more[key] = at(item, key);
  }
  json::array calls;
  for (const json::value& call : list_at(item, "tool_calls"))
    calls.push_back({{"id", at(call, "id")}, {"type", "function"}, {"function", at(call, "function")}});
  if (!calls.empty()) message.more["tool_calls"] = std::move(calls);
  return message;
}

}  // namespace tokdyno
