#include "engine/connect.hpp"

#include "base/pattern.hpp"
#include "engine/engine_kind.hpp"
#include "os/console.hpp"
#include "os/interrupt.hpp"
#include "os/system.hpp"
#include "os/time.hpp"

namespace tokdyno {
namespace {

constexpr std::string_view kUsualPorts = "8080,9931,11434,8000,30000,1234,5000";

bool is_loading(const HttpReply& reply) { return reply.status == 503 && contains(lower(reply.body), "loading"); }

void await_loading(const Endpoint& endpoint) {
  say("Waiting for the server to load its model.");
  const Nanos deadline = now() + endpoint.silence;
  while (is_loading(endpoint.send(endpoint.models_path()))) {
    if (now() > deadline)
      refuse("the server at {} is still loading its model. Wait for it, or raise --timeout.", endpoint.url.text());
    wait_for(250 * kMillisecond);
  }
}

std::string_view scheme_hint(const Url& url, const HttpReply& reply) {
  if (url.tls) return " If it is a plain server, write http://.";
  return reply.fault == NetFault::silent ? "" : " If it uses TLS, write https://.";
}

const HttpReply& reply_that_needs_the_key(Probe& probe) {
  for (const EngineKind* kind : engine_kinds()) {
    const HttpReply* reply = kind->guarded_reply != nullptr ? kind->guarded_reply(probe) : nullptr;
    if (reply != nullptr) return *reply;
  }
  return probe.models_reply();
}

bool takes_any_server(const EngineKind& kind) { return &kind == engine_kinds().back(); }

void require_usable(Probe& probe) {
  const HttpReply& reply = probe.models_reply();
  const std::string url = probe.endpoint.url.text();
  if (reply.fault == NetFault::refused) {
    refuse("nothing is listening at {} (connection refused). Start the server, or check the port.", url);
  }
  if (reply.fault == NetFault::unreachable || reply.fault == NetFault::no_descriptors)
    refuse("{}: {}.", url, reply.problem);
  if (reply.fault != NetFault::none)
    refuse("{} does not answer as an LLM server: {}.{}", url, reply.problem, scheme_hint(probe.endpoint.url, reply));
  const HttpReply& guarded = reply_that_needs_the_key(probe);
  if ((guarded.status == 401 || guarded.status == 403) && !looks_like_html(guarded.body)) {
    refuse("{} {} (HTTP {}: {}). Put its API key in TOKDYNO_API_KEY, or give --api-key-file.", url,
           probe.endpoint.key.empty() ? "needs an API key" : "rejected the API key", guarded.status,
           error_message(guarded.body));
  }
  const bool is_a_web_page = looks_like_html(reply.body) && reply.status != 404 && reply.status != 501;
  const bool is_a_redirect = reply.status / 100 == 3;
  if (is_a_web_page || is_a_redirect) {
    refuse(
        "{} answered HTTP {} with {}, not with an LLM server's JSON. Check the URL, and any proxy or login in front of "
        "it.",
        url, reply.status, is_a_redirect ? "a redirect" : error_message(reply.body));
  }
}

// Whether OpenAI's paths follow the URL directly, as in /v3/chat/completions, with no /v1 between.
bool api_is_at_the_url(Probe& probe) {
  const auto is_absent = [](const HttpReply& reply) { return reply.status == 404; };
  const HttpReply& usual = probe.models_reply();
  // OpenVINO's server answers 400 to a path that it does not know.
  if (usual.fault != NetFault::none || (!is_absent(usual) && usual.status != 400)) return false;
  const HttpReply& direct = probe.reply("/models");
  if (at(probe.get("/models"), "data").is_array() || direct.status == 401) return true;
  // Some servers list no models at all. The last part of the URL then decides, as in /v3 or /v1beta/openai.
  return Pattern(R"(/(v\d+\w*|openai)\z)").find(probe.endpoint.url.prefix).has_value();
}

const EngineKind& recognise(Probe& probe) {
  return **std::ranges::find_if(engine_kinds(), [&](const EngineKind* kind) { return kind->recognises(probe); });
}

// Names the engine that a search of the ports has found. Returns null if what listens there is no LLM server.
MaybeText name_of_found_engine(Probe& probe) {
  const HttpReply& reply = probe.models_reply();
  if (reply.fault != NetFault::none) return std::nullopt;
  const EngineKind& kind = recognise(probe);
  if (!takes_any_server(kind)) return std::string(kind.name);

  const bool lists_models = at(probe.models(), "data").is_array();
  const bool wants_a_key = reply.status == 401 && try_parse_json(reply.body);
  if (!lists_models && !wants_a_key && !is_loading(reply)) return std::nullopt;
  return fmt::format("an {}", kind.title);
}

Strings names_of(const std::vector<ServedModel>& models) {
  Strings names;
  for (const ServedModel& model : models) names.push_back(excerpt(model.name));
  return names;
}

}  // namespace

std::unique_ptr<Engine> connect_engine(Endpoint endpoint, const std::string& engine_name) {
  const EngineKind* named = engine_name.empty() ? nullptr : &engine_kind(engine_name);
  std::optional<Probe> probe(endpoint);
  if (api_is_at_the_url(*probe)) {
    endpoint.api.clear();
    probe.emplace(endpoint);
  }
  if (is_loading(probe->models_reply())) {
    await_loading(endpoint);
    probe.emplace(endpoint);
  }
  require_usable(*probe);
  const EngineKind& kind = named != nullptr ? *named : recognise(*probe);
  if (named != nullptr && !named->recognises(*probe) && !takes_any_server(recognise(*probe)))
    say(fmt::format("The server looks like {}, not {}. Without --engine, tokdyno detects it.", recognise(*probe).name,
                    named->name));
  auto engine = kind.make(*probe);
  engine->kind = &kind;
  engine->info.engine = kind.name;
  return engine;
}

void require_a_listener(const Endpoint& endpoint) {
  Probe probe({.url = endpoint.url, .silence = std::min(endpoint.silence, kSecond)});
  if (found_no_server(probe.models_reply().fault)) require_usable(probe);
}

void choose_model(Engine& engine, const std::string& name) {
  const std::vector<ServedModel> served = engine.models();
  const std::string url = engine.endpoint().url.text();
  std::vector<ServedModel> fitting = served;
  std::erase_if(fitting, [&](const ServedModel& model) {
    if (!name.empty()) return !engine.knows(model, name);
    return served.size() > 1 && !model.loaded;
  });
  if (fitting.empty() && !name.empty() && !served.empty() && engine.lists_every_model()) {
    refuse("{} has no model '{}'.{} It has: {}.", url, excerpt(name), suggestion(name, names_of(served)),
           join(names_of(served), ", "));
  }
  if (name.empty() && served.empty()) {
    const HttpReply reply = engine.endpoint().send(engine.endpoint().models_path());
    std::string doubt;
    if (reply.status != 200) {
      doubt = fmt::format(" ({} answered HTTP {}: {}), so it may not be an LLM server", engine.endpoint().models_path(),
                          reply.status, error_message(reply.body));
    }
    refuse("{} lists no models{}. Load one, or name it with --model.", url, doubt);
  }
  if (name.empty() && fitting.size() != 1) {
    refuse("{} has several models. Choose one with --model, or give --model all:\n  {}", url,
           join(names_of(served), "\n  "));
  }
  engine.info.model = fitting.empty() ? name : fitting.front().name;
  engine.describe();
}

Strings chat_models_at(const Endpoint& endpoint, const std::string& engine_name) {
  const auto engine = connect_engine(endpoint, engine_name);
  Strings names;
  for (const ServedModel& model : engine->models()) {
    if (engine->is_for_chat(model)) {
      names.push_back(model.name);
    } else {
      say(fmt::format("Left out: {}, which is not a local chat model.", model.name));
    }
  }
  return names;
}

std::string searched_ports() { return env("TOKDYNO_PORTS").value_or(std::string(kUsualPorts)); }

std::vector<std::pair<Url, std::string>> find_local_engines() {
  std::vector<std::pair<Url, std::string>> found;
  const std::string ports = replace_all(searched_ports(), ",", " ");
  for (const auto port : words_of(ports)) {
    if (to_integer(port) < 1 || to_integer(port) > 65535)
      refuse("TOKDYNO_PORTS must be a list of ports, and '{}' is not one", port);
    for (const char* host : {"127.0.0.1", "[::1]"}) {
      // No key: it must not go to whatever happens to listen here.
      Probe probe({.url = parse_url(fmt::format("{}:{}", host, port)), .silence = 2 * kSecond});
      if (found_no_server(probe.models_reply().fault)) continue;
      if (const MaybeText name = name_of_found_engine(probe)) found.emplace_back(probe.endpoint.url, *name);
      break;
    }
  }
  return found;
}

}  // namespace tokdyno
