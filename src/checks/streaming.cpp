// The checks of checks/requests.hpp that judge whether the chunks' arrival times can be trusted.

#include "checks/requests.hpp"

namespace tokdyno {
namespace {

// How much of the request's figures our own lateness may have made up, from 0 to 1.
double doubt_share(const Request& request) {
  if (!request.ok() || request.chunk_ns.empty()) return 0;
  const Nanos first = request.reads.first_chunk_doubt_ns;
  const Nanos last = request.reads.last_chunk_doubt_ns;
  const Nanos span = request.chunk_ns.back() - request.chunk_ns.front();
  const double of_wait = divide(first, request.chunk_ns.front()).value_or(0);
  // A late first chunk still gives the right speed, since the tokens that shared its read are left out.
  const double of_span = long_enough(request) ? divide(last, span).value_or(0) : 0;
  return std::min(1.0, std::max(of_wait, of_span));
}

// Many chunks came at the first one's time, and not because we read late: the first was held back for the others.
bool began_with_a_block(const Request& request) {
  const std::int64_t most_chunks_by_chance = request.method < 2 ? 8 : 3;
  constexpr double kLeastHeldMs = 15;
  const auto together = opening_chunks(request);
  const double held_ms = tpot_ms(request).value_or(0) * static_cast<double>(together);
  return together > most_chunks_by_chance && request.reads.first_chunk_doubt_ns == 0 && held_ms > kLeastHeldMs;
}

}  // namespace

Check check_streamed(const Requests& requests) {
  const Requests candidates = only(requests, long_enough);
  if (candidates.empty()) return {"streamed", Verdict::unknown, "No answer was long enough to tell."};
  const Requests at_once = only(candidates, [](const Request& request) { return !tpot_ms(request); });
  // One such answer can be a hiccup on either side. A buffer does it every time.
  const Requests in_blocks = only(candidates, began_with_a_block);
  if (!at_once.empty() || 2 * in_blocks.size() > candidates.size()) {
    return {"streamed", Verdict::fail,
            fmt::format("{} arrived {}, so their times are not the model's. Turn off buffering in any proxy (nginx: "
                        "proxy_buffering off).",
                        share_of(at_once.empty() ? in_blocks : at_once, candidates, "answer"),
                        at_once.empty() ? "in blocks" : "all at once")};
  }
  const Requests estimated = only(candidates, [](const Request& request) { return first_chunk(request).estimated; });
  if (estimated.empty()) return {"streamed", Verdict::pass, "The answers arrived a token at a time."};
  return {
      "streamed", Verdict::pass,
      fmt::format("In {}, chunks held several tokens; those in the first were estimated from its share of the text.",
                  share_of(estimated, candidates, "answer"))};
}

Check check_client_lag(const Requests& requests) {
  const Requests ok = only(requests, &Request::ok);
  if (ok.empty()) return nothing_to_check("client_lag");
  std::int64_t chunks = 0;
  Reads all;
  for (const Request* request : ok) {
    chunks += std::ssize(request->chunk_ns);
    all.shared_late += request->reads.shared_late;
    all.kernel_stamps &= request->reads.kernel_stamps;
    all.longest_lag_ns = std::max(all.longest_lag_ns, request->reads.longest_lag_ns);
  }
  const double doubt = mean_of(values_of(ok, doubt_share)).value_or(0);
  // A small lag is as likely to be a burst from the server that we happened to read late.
  const bool spoiled = doubt > 0.05 && all.longest_lag_ns > 20 * kMillisecond;
  const bool many_were_read_late = all.shared_late * 20 > chunks;
  if (spoiled || doubt > 0.01 || many_were_read_late) {
    const std::string effect = doubt < 0.001 ? "so the gaps between them are not known"
                                             : fmt::format("and the figures may be off by {:.1f}%", 100 * doubt);
    return {"client_lag", spoiled ? Verdict::fail : Verdict::warn,
            fmt::format("tokdyno itself fell behind, by up to {:.0f} ms: {} of {} chunks shared a late read, {}. "
                        "Leave it a free core, or run it on another machine.",
                        to_ms(all.longest_lag_ns), all.shared_late, chunks, effect)};
  }
  if (!all.kernel_stamps) {
    return {"client_lag", Verdict::unknown,
            "The kernel did not stamp every packet, so some times include tokdyno's wait to be scheduled."};
  }
  return {"client_lag", Verdict::pass,
          fmt::format("Arrival times are the kernel's; {} of {} chunks shared a late read.", all.shared_late, chunks)};
}

}  // namespace tokdyno
