#include "checks/requests.hpp"

namespace tokdyno {
namespace {

std::string_view remedy_for(const Request& request) {
  switch (request.fault) {
    case Fault::silent:
      return "If it is only slow, raise --timeout.";
    case Fault::no_descriptors:
      return "Raise the limit on open files (ulimit -n).";
    case Fault::cut:
      if (request.degenerate) return "The answer was looping, and Ollama ends one that repeats a token 30 times.";
      [[fallthrough]];
    case Fault::unreachable:
      return "The server may have crashed or run out of memory: see its log.";
    case Fault::malformed:
      return "Check that the URL leads to the engine itself, not to a proxy's page.";
    case Fault::endless:
      return "The server ignores the token limit, or never finishes: see its log.";
    case Fault::empty:
      return "Check the model's chat template.";
    default:
      return contains(lower(request.error), "context") ? "Give the server a longer context, or use shorter prompts."
                                                       : "See the server's log.";
  }
}

}  // namespace

Check nothing_to_check(const char* name) { return {name, Verdict::unknown, "No request succeeded."}; }

std::string share_of(const Requests& some, const Requests& all, std::string_view noun) {
  return fmt::format("{} of {}", some.size(), counted(std::ssize(all), noun));
}

std::string explain_failure(const Request& request) {
  std::string_view cause = request.error;
  while (cause.ends_with('.')) cause.remove_suffix(1);
  return fmt::format("{}. {}", cause, remedy_for(request));
}

Check check_succeeded(const Requests& requests) {
  const Requests failed = only(requests, std::not_fn(&Request::ok));
  if (requests.empty()) return {"requests_ok", Verdict::unknown, "No request was timed."};
  if (failed.empty())
    return {"requests_ok", Verdict::pass, "All " + counted(std::ssize(requests), "request") + " succeeded."};
  return {"requests_ok", Verdict::fail,
          fmt::format("{} failed; the first because {}", share_of(failed, requests, "request"),
                      explain_failure(*failed.front()))};
}

Check check_thinking_off(const Requests& requests, Run& run) {
  const Requests ok = only(requests, &Request::ok);
  if (ok.empty()) return nothing_to_check("thinking_off");
  const Requests thought =
      only(ok, [](const Request& request) { return request.first_thinking_ns || unstreamed_tokens(request) > 0; });
  if (thought.empty()) return {"thinking_off", Verdict::pass, "No answer held thinking."};
  run.tags.emplace_back("thinking");
  return {"thinking_off", Verdict::warn,
          fmt::format("Thinking stayed on in {}. Its tokens are timed like any others, so the first token is not the "
                      "start of the answer.",
                      share_of(thought, ok, "answer"))};
}

Check check_text(const Requests& requests) {
  const Requests ok = only(requests, &Request::ok);
  if (ok.empty()) return nothing_to_check("sound_text");
  const Requests bad = only(ok, &Request::degenerate);
  if (bad.empty()) return {"sound_text", Verdict::pass, "No answer looped or fell apart."};
  const std::string& sample = bad.front()->sample;
  return {"sound_text", Verdict::warn,
          fmt::format(
              "{} looped or fell apart{}. Small models do that; in a large one, suspect a setting such as the KV type. "
              "Loops also flatter speculation.",
              share_of(bad, ok, "answer"),
              sample.empty() ? " (the text is in the run's private folder)" : ": \"" + sample + "\"")};
}

}  // namespace tokdyno
