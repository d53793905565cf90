#include "checks/sole_client.hpp"

#include "figures/request.hpp"

namespace tokdyno {
namespace {

// Returns how many tokens the server generated for other clients during the timed requests, or null if its counter
// cannot tell.
Count foreign_tokens(const Raw& raw, const Request* first_timed) {
  // The counter less our own tokens is constant while we are alone. It dips where the server counts late, so the
  // highest values before and after the start are compared.
  Count at_start;
  Count at_end;
  std::int64_t ours = 0;
  bool started = false;
  const auto note_counter = [&](const std::optional<Activity>& activity) {
    if (!activity || !activity->generated_tokens) return;
    Count& highest = started ? at_end : at_start;
    highest = std::max(highest, Count(*activity->generated_tokens - ours));
  };
  for (const Request& request : raw.requests) {
    // A model that is loaded anew counts from zero.
    if (request.before && request.before->resident == false) return std::nullopt;
    note_counter(request.before);
    if (&request == first_timed) started = true;
    const bool reached_the_model = request.fault != Fault::rejected && request.fault != Fault::unreachable;
    if (!request.server.completion_tokens && reached_the_model) {
      if (started) return std::nullopt;
      at_start.reset();
    }
    ours += request.server.completion_tokens.value_or(0);
    note_counter(request.after);
  }
  return at_start && at_end ? Count(*at_end - *at_start) : std::nullopt;
}

bool slots_show_another_client(const Request& request, bool sequential) {
  if (!request.ok()) return false;  // the slot may still be busy with what we abandoned
  if (request.after && request.after->busy_slots > 0) return true;
  if (!sequential || !request.before || !request.after) return false;
  const Activity& before = *request.before;
  const Activity& after = *request.after;
  if (before.slot_tasks.size() != after.slot_tasks.size() || after.slot_tokens.size() != after.slot_tasks.size())
    return false;
  int slots_used = 0;
  for (std::size_t slot = 0; slot < after.slot_tasks.size(); ++slot) {
    if (before.slot_tasks[slot] == after.slot_tasks[slot]) continue;
    const bool ours = after.slot_tokens[slot] <= 0 || after.slot_tokens[slot] == request.server.completion_tokens;
    ++slots_used;
    if (slots_used > 1 || !ours) return true;
  }
  return false;
}

// llama-server numbers each decode step as a task, so a gap in the numbers is work that was not our last request.
bool tasks_were_skipped(const Request& request, std::int64_t earlier_prompt_tokens) {
  if (!request.before || !request.after || request.before->slot_tasks.empty() || request.after->slot_tasks.empty())
    return false;
  const Activity& before = *request.before;
  const auto latest = static_cast<std::size_t>(std::ranges::max_element(before.slot_tasks) - before.slot_tasks.begin());
  if (latest >= before.slot_tokens.size()) return false;
  constexpr std::int64_t kTasksOfSlack = 24;
  // Each batch of a prompt is a step too.
  constexpr std::int64_t kSmallestBatch = 256;
  const std::int64_t prompt_steps = before.saves_slots ? earlier_prompt_tokens / kSmallestBatch : 0;
  const std::int64_t expected_task = before.slot_tasks[latest] + before.slot_tokens[latest] + prompt_steps;
  return std::ranges::max(request.after->slot_tasks) > expected_task + kTasksOfSlack;
}

// The longest that a server takes to save the context of the previous request. A model with a recurrent state or a
// sliding window has hundreds of megabytes to copy, however short that context is.
double longest_save_ms(const Request& request, std::int64_t earlier_prompt_tokens) {
  constexpr double kFixedMs = 400;
  constexpr double kMsPerToken = 0.1;
  const bool saves_slots = request.before && request.before->saves_slots;
  return saves_slots ? kFixedMs + kMsPerToken * static_cast<double>(earlier_prompt_tokens) : 0;
}

// Time that the server spent on the request before its first token, and that it puts down to no work.
// `earlier_prompt_tokens` is the length of the prompt before it.
Figure queued_ms(const Request& request, std::int64_t earlier_prompt_tokens) {
  const ServerCounts& server = request.server;
  if (!request.ok() || !server.prompt_ns || request.chunk_ns.empty()) return std::nullopt;
  // By our clock alone the wait could be the network's, so it takes the server's clock or its task numbers too.
  if (!server.total_ns && !tasks_were_skipped(request, earlier_prompt_tokens)) return std::nullopt;
  const Nanos longest_possible = server.total_ns ? *server.total_ns - server.decode_ns.value_or(0) : request.total_ns;
  const Nanos waited = std::min(request.chunk_ns.front(), longest_possible);
  const double unexplained = to_ms(waited - server.load_ns.value_or(0) - *server.prompt_ns);
  // Templating and tokenising take a little time too, and more for a long prompt.
  const double usual = 100 + 4 * server_tpot_ms(request).value_or(0) + 0.1 * to_ms(*server.prompt_ns) +
                       static_cast<double>(request.prompt_bytes) / 200;
  // Skipped task numbers are evidence of their own, so saving excuses only a wait that the clock alone shows.
  const double excused = server.total_ns ? longest_save_ms(request, earlier_prompt_tokens) : 0;
  return unexplained > usual + excused ? unexplained : 0;
}

Values queue_waits(const Raw& raw, const Requests& timed) {
  std::map<const Request*, std::int64_t> earlier_prompt_tokens;
  for (std::size_t i = 1; i < raw.requests.size(); ++i)
    earlier_prompt_tokens[&raw.requests[i]] = raw.requests[i - 1].server.prompt_tokens.value_or(0);
  return values_of(timed, [&](const Request& request) { return queued_ms(request, earlier_prompt_tokens[&request]); });
}

}  // namespace

Check check_sole_client(const Raw& raw, bool sequential) {
  const Requests timed = timed_requests(raw);
  const auto another_client = [](const std::string& evidence) {
    return Check{"sole_client", Verdict::fail,
                 "Someone else used the server: " + evidence +
                     ". That slows every request. Stop its other clients and run again."};
  };
  if (timed.empty()) return {"sole_client", Verdict::unknown, "No request was timed."};
  const Count foreign = foreign_tokens(raw, timed.front());
  // Engines differ on whether a stop token counts, so each request may explain one token.
  const std::int64_t requests_sent = std::ssize(timed) + std::ranges::count(raw.requests, true, &Request::sent_again);
  if (foreign > requests_sent)
    return another_client(fmt::format("it generated {} tokens that were not ours", *foreign));
  const Requests shared =
      only(timed, [&](const Request& request) { return slots_show_another_client(request, sequential); });
  if (!shared.empty())
    return another_client("its slots held other work around " + counted(std::ssize(shared), "request"));
  Values waits;
  if (sequential && !foreign) waits = queue_waits(raw, timed);
  if (!waits.empty() && std::ranges::max(waits) > 0) {
    return another_client(fmt::format("a request waited {:.0f} ms in its queue", std::ranges::max(waits)));
  }
  if (foreign) return {"sole_client", Verdict::pass, "The server's token counter rose by our tokens alone."};
  const bool slots_seen =
      std::ranges::all_of(timed, [](const Request* request) { return request->after && request->after->busy_slots; });
  if (sequential && slots_seen) return {"sole_client", Verdict::pass, "The server's slots held no other work."};
  return {"sole_client", Verdict::unknown,
          std::string("No counter or slot of the server shows its other clients.") +
              (waits.empty() ? "" : " No request waited in its queue.")};
}

}  // namespace tokdyno
