#include "kinds/eval/sandbox/adapter.hpp"

#include "kinds/eval/proxy.hpp"
#include "kinds/eval/sandbox/sandbox.hpp"
#include "os/process_info.hpp"

namespace tokdyno {
namespace {

// All the bytes that the processes hold in RAM or swap, but for mapped files.
std::int64_t private_and_shared_memory(const std::vector<int>& pids) {
  std::int64_t bytes = 0;
  for (const int pid : pids) {
    const ProcessMemory memory = memory_of_process(pid);
    bytes += memory.heap.value_or(0) + memory.shared.value_or(0) + memory.swapped.value_or(0);
  }
  return bytes;
}

// One job. A second try is given the first one's replies, so that a crash never buys the model another answer.
struct Job {
  std::string line;
  Nanos limit;
  Meter* meter;
  Strings replies;
  bool exposed = false;  // whether the sandbox has been given any of the model's text

  json::value run(Worker& worker) {
    exposed = false;
    worker.send(line);
    json::value result;
    std::size_t asked = 0;
    Nanos deadline = now() + limit;
    while (now() < deadline) {
      const auto heard = worker.receive(100 * kMillisecond);
      if (!heard && private_and_shared_memory(process_tree(worker.pid())) > kSandboxMemory)
        throw WorkerLost("used more than " + format_bytes(kSandboxMemory));
      if (!heard) continue;
      const json::value message = try_parse_json(*heard).value_or(nullptr);
      if (!message.is_object()) throw WorkerLost("sent a line that is not JSON");
      if (flag_at(message, "ready") == true) return result;
      exposed |= flag_at(message, "exposed") == true;
      if (message.get_object().contains("result")) result = at(message, "result");
      if (at(message, "ask").is_null() || meter == nullptr) continue;
      const Nanos began = now();
      if (asked == replies.size()) {
        const ProxyReply reply = answer_openai(*meter, at(message, "ask"));
        replies.push_back(dump(json::object{{"status", reply.status}, {"body", reply.body}}));
      }
      worker.send(replies[asked]);
      ++asked;
      deadline += now() - began;
    }
    throw WorkerLost("ran for more than " + format_duration(to_seconds(limit)));
  }
};

}  // namespace

std::string describe_loss(const WorkerLost& loss, const Worker& worker) {
  return fmt::format("{}. Its last lines:\n{}", loss.what(), last_lines(worker.last_output(), 6));
}

SandboxedAdapter::SandboxedAdapter(const Command& command, const std::vector<Path>& readable, bool reuse)
    : command_(sandboxed(command, readable)), reuse_(reuse) {}

std::unique_ptr<Worker> SandboxedAdapter::take_worker() {
  const std::lock_guard lock(mutex_);
  if (idle_.empty()) return std::make_unique<Worker>(command_);
  std::unique_ptr<Worker> worker = std::move(idle_.back());
  idle_.pop_back();
  return worker;
}

std::optional<json::value> SandboxedAdapter::call(const json::object& job, Nanos limit, Meter* meter) {
  Job work{dump(job), limit, meter};
  int crashes = 0;  // losses of the sandbox that the model's text may have caused
  int faults = 0;   // all other losses
  while (crashes < 2) {
    std::unique_ptr<Worker> worker = take_worker();
    try {
      json::value result = work.run(*worker);
      const std::lock_guard lock(mutex_);
      if (reuse_) idle_.push_back(std::move(worker));
      return result;
    } catch (const WorkerLost& loss) {
      if (work.exposed && !job.contains("set_up")) {
        ++crashes;
      } else {
        ++faults;
      }
      if (faults == 2) throw TaskFault(Ending::harness_fault, "the sandbox " + describe_loss(loss, *worker));
    }
  }
  return std::nullopt;
}

json::value SandboxedAdapter::require(json::object job, std::string_view what) {
  job["set_up"] = true;  // there is no model to blame
  try {
    return call(job, 300 * kSecond).value();
  } catch (const TaskFault& fault) {
    refuse("cannot {}: {}", what, fault.what());
  }
}

}  // namespace tokdyno
