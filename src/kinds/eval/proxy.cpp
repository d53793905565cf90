#include "kinds/eval/proxy.hpp"

#include "net/server.hpp"
#include "os/user.hpp"

namespace tokdyno {
namespace {

ProxyReply refusal(int status, std::string_view code, std::string_view message) {
  return {status, {{"error", json::object{{"message", message}, {"type", "invalid_request_error"}, {"code", code}}}}};
}

// The answer is charged before any of it is passed on, so a stream has a single chunk.
std::string as_stream(json::object body) {
  body["object"] = "chat.completion.chunk";
  json::object& choice = body["choices"].get_array()[0].get_object();
  json::object delta = choice["message"].get_object();
  if (json::value* calls = delta.if_contains("tool_calls")) {
    for (std::size_t i = 0; i < calls->get_array().size(); ++i) calls->get_array()[i].get_object()["index"] = i;
  }
  choice.erase("message");
  choice["delta"] = std::move(delta);
  return fmt::format("data: {}\n\ndata: [DONE]\n\n", dump(body));
}

struct MeterServer {
  std::function<Meter&(const std::string& task)> meter_for;
  std::function<void(const TaskFault&)> on_fault;
  std::string prefix = "/" + random_hex(32);
  ServerRequest last_request;
  ProxyReply last_reply;
  Nanos last_ended = 0;

  ProxyReply complete(const ServerRequest& request, const std::string& task, const json::value& body) {
    // A client that gave up and asked again while we waited gets the same answer, and is charged once.
    if (request.arrived_at < last_ended && request.target == last_request.target && request.body == last_request.body)
      return last_reply;
    try {
      last_reply = answer_openai(meter_for(task), body);
    } catch (const TaskFault& fault) {
      on_fault(fault);
      last_reply = refusal(502, "engine_fault", fault.what());
    }
    last_request = request;
    last_ended = now();
    return last_reply;
  }

  // A path has the form /PREFIX/TASK/v1/models or /PREFIX/TASK/v1/chat/completions.
  ProxyReply route(const ServerRequest& request, const json::value& body) {
    const auto parts = split(std::string_view(request.target).substr(0, request.target.find('?')), '/');
    const bool ours = parts.size() > 4 && parts[1] == std::string_view(prefix).substr(1) && parts[3] == "v1";
    if (ours && parts[4] == "models") {
      const json::object model{{"id", "metered"}, {"object", "model"}};
      return {200, {{"object", "list"}, {"data", json::array(1, model)}}};
    }
    if (ours && parts.size() == 6 && parts[4] == "chat" && parts[5] == "completions")
      return complete(request, std::string(parts[2]), body);
    return refusal(404, "not_found", "The meter serves PREFIX/TASK/v1/chat/completions.");
  }

  void handle(const ServerRequest& request, Reply& reply) {
    const json::value body = try_parse_json(request.body).value_or(nullptr);
    const ProxyReply answer = route(request, body);
    if (answer.body.contains("choices") && flag_at(body, "stream") == true) {
      reply.send(200, "text/event-stream", as_stream(answer.body));
    } else {
      reply.send(answer.status, "application/json", dump(answer.body));
    }
  }
};

}  // namespace

ProxyReply answer_openai(Meter& meter, const json::value& request) {
  Messages messages;
  try {
    for (const json::value& item : list_at(request, "messages")) messages.push_back(message_from(item));
    if (messages.empty()) refuse("the request is not JSON with a list of messages");
  } catch (const BadInput& error) {
    return refusal(400, "bad_request", error.what());
  }
  json::object tools;
  for (const char* key : {"tools", "tool_choice", "parallel_tool_calls"}) {
    if (!list_at(request, "tools").empty() && !at(request, key).is_null()) tools[key] = at(request, key);
  }
  const std::optional<Answer> answer = meter.ask(std::move(messages), std::move(tools));
  if (meter.spent()) return refusal(401, "allowance_spent", "This task's allowance is spent.");
  // LiteLLM knows this error by its wording.
  if (!answer) return refusal(400, "context_length_exceeded", "This model's maximum context length is exceeded.");

  const MeteredStep& step = meter.steps().back();
  const json::object choice{{"index", 0},
                            {"message", openai_message(*answer)},
                            {"finish_reason", answer->calls.empty() ? "stop" : "tool_calls"}};
  json::object usage{{"prompt_tokens", step.prompt_tokens},
                     {"completion_tokens", step.output_tokens},
                     {"total_tokens", step.prompt_tokens + step.output_tokens}};
  if (step.cached_tokens) usage["prompt_tokens_details"] = {{"cached_tokens", *step.cached_tokens}};
  return {200,
          {{"id", "chatcmpl-" + random_hex(16)},
           {"object", "chat.completion"},
           {"created", wall_now() / kSecond},
           {"model", "metered"},
           {"choices", json::array(1, choice)},
           {"usage", std::move(usage)}}};
}

std::string serve_meters(Loop& loop, std::uint16_t port, std::function<Meter&(const std::string&)> meter_for,
                         std::function<void(const TaskFault&)> on_fault) {
  const auto server = std::make_shared<MeterServer>(MeterServer{std::move(meter_for), std::move(on_fault)});
  const std::uint16_t bound = listen(
      loop, "127.0.0.1", port,
      [server](const ServerRequest& request, const std::shared_ptr<Reply>& reply) { server->handle(request, *reply); });
  return fmt::format("http://127.0.0.1:{}{}", bound, server->prefix);
}

}  // namespace tokdyno
