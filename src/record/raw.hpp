#pragma once

#include <deque>

#include "formats/imported.hpp"

// What a measurement saw, before any arithmetic. Numbers are integers, and times are nanoseconds since the run began
// unless a field says otherwise.
namespace tokdyno {

// The rules by which figures and checks are derived. A record keeps the method that it was made with, so a later
// tokdyno derives the same from it. Method 2 added the witnesses: the machine, the server's clock and the answer's
// text.
inline constexpr int kMethod = 2;

// What the server said of one request.
struct ServerCounts {
  Count prompt_tokens;  // cached ones included
  Count cached_tokens;
  Count completion_tokens;
  Count reasoning_tokens;  // a part of completion_tokens, which may never have been streamed
  Count first_chunk_tokens;
  Count prompt_ns;  // for the uncached tokens
  Count decode_ns;  // from the first token to the last
  Count load_ns;
  Count total_ns;
  Count accepted_drafts;
};
BOOST_DESCRIBE_STRUCT(ServerCounts, (),
                      (prompt_tokens, cached_tokens, completion_tokens, reasoning_tokens, first_chunk_tokens, prompt_ns,
                       decode_ns, load_ns, total_ns, accepted_drafts))

// The server's own counters, read while we had no request in flight.
struct Activity {
  Count generated_tokens;
  Count accepted_drafts;
  Count busy_slots;
  std::optional<bool> resident;
  Count resident_bytes;
  Count resident_gpu_bytes;
  std::vector<std::int64_t> slot_tasks;   // the id of each slot's last task
  std::vector<std::int64_t> slot_tokens;  // and how much it generated
  // Before it starts a request, the server may copy the previous one's context to RAM, and it times none of that.
  bool saves_slots = false;
};
BOOST_DESCRIBE_STRUCT(Activity, (),
                      (generated_tokens, accepted_drafts, busy_slots, resident, resident_bytes, resident_gpu_bytes,
                       slot_tasks, slot_tokens, saves_slots))

// How well we kept up with one stream. Chunks that come in one read share the last one's stamp.
struct Reads {
  bool kernel_stamps = true;
  std::int64_t shared = 0;       // chunks that came in the same read as the one before
  std::int64_t shared_late = 0;  // those of them that we read late
  Nanos first_chunk_doubt_ns = 0;
  Nanos last_chunk_doubt_ns = 0;
  Nanos longest_lag_ns = 0;
};
BOOST_DESCRIBE_STRUCT(Reads, (),
                      (kernel_stamps, shared, shared_late, first_chunk_doubt_ns, last_chunk_doubt_ns, longest_lag_ns))

// What could have slowed a local engine during one piece of work. CPU times are sums over threads or cores.
struct Contention {
  Nanos watched_ns = 0;
  std::int64_t cores = 0;  // on which the engine may run
  Count engine_cpu_ns;
  Count engine_wait_ns;  // its threads were ready to run, and had no core
  Count others_cpu_ns;   // of other processes, on the engine's cores
  Count stolen_ns;       // a virtual machine's host ran something else
  Count major_faults;    // the engine had to wait for a page from the disk
  Count reclaimed_pages;
  Count others_memory_percent;  // of the RAM; read only after a major fault
  Count others_gpu_ns;          // how long other processes worked on the engine's GPUs
};
BOOST_DESCRIBE_STRUCT(Contention, (),
                      (watched_ns, cores, engine_cpu_ns, engine_wait_ns, others_cpu_ns, stolen_ns, major_faults,
                       reclaimed_pages, others_memory_percent, others_gpu_ns))

BOOST_DEFINE_ENUM_CLASS(Fault, none, unreachable, no_descriptors, rejected, server_error, silent, cut, endless,
                        malformed, empty)

struct Request {
  std::string row;    // the row of `results` that it feeds, or its untimed purpose
  std::string label;  // the kind of prompt, or its part in the row
  int round = 0;
  int method = 1;
  bool sent_again = false;  // it was disturbed, and a later request stands in its place
  std::int64_t max_tokens = 0;
  std::int64_t prompt_bytes = 0;
  std::int64_t least_prompt_tokens = 0;  // no tokenizer makes fewer of this text
  Count expected_prompt_tokens;          // by the server's tokenizer
  Count planned_ns;                      // in an open loop
  Nanos sent_ns = 0;

  // These times count from sent_ns. Only chunks that hold text are listed.
  std::vector<Nanos> chunk_ns;
  std::vector<std::int32_t> chunk_characters;
  Count first_thinking_ns;
  Count first_answer_ns;
  Nanos total_ns = 0;

  std::int64_t answer_characters = 0;
  Count least_answer_tokens;  // the bounds that the streamed text, thinking too, sets on its own count
  Count most_answer_tokens;
  std::string finish_reason;
  int http_status = 0;
  Fault fault = Fault::none;
  std::string error;
  ServerCounts server;
  Reads reads;
  bool degenerate = false;
  std::string sample;  // of degenerate text, where the prompt was ours
  std::optional<Activity> before;
  std::optional<Activity> after;
  std::optional<Contention> machine;

  [[nodiscard]] bool ok() const { return fault == Fault::none; }
};
BOOST_DESCRIBE_STRUCT(Request, (),
                      (row, label, round, method, sent_again, max_tokens, prompt_bytes, least_prompt_tokens,
                       expected_prompt_tokens, planned_ns, sent_ns, chunk_ns, chunk_characters, first_thinking_ns,
                       first_answer_ns, total_ns, answer_characters, least_answer_tokens, most_answer_tokens,
                       finish_reason, http_status, fault, error, server, reads, degenerate, sample, before, after,
                       machine))

// Requests that feed no row.
inline constexpr std::string_view kWarmUp = "warm-up";
inline constexpr std::string_view kCacheProbe = "cache-probe";    // labelled "new", "repeat" or kSwitchedOff
inline constexpr std::string_view kSwitchedOff = "switched-off";  // a repeat with the server's cache switched off

// The row of requests that had to load the model first.
inline constexpr std::string_view kColdModel = "cold";

// One test of llama-bench.
struct BenchTest {
  std::int64_t prompt_tokens = 0;
  std::int64_t generated_tokens = 0;
  std::int64_t depth = 0;
  std::vector<Nanos> samples_ns;  // how long each repetition took
  std::vector<Nanos> starts_ns;
  std::optional<Contention> machine;
  bool sent_again = false;  // as for a request
};
BOOST_DESCRIBE_STRUCT(BenchTest, (),
                      (prompt_tokens, generated_tokens, depth, samples_ns, starts_ns, machine, sent_again))

inline constexpr Nanos kSampleInterval = 100 * kMillisecond;

struct SensorSample {
  std::int64_t sensor = 0;  // index into Run::sensors
  Nanos at_ns = 0;
  Count power_mw;
  Count energy_uj;
  Count temperature_c;
  Count clock_mhz;
  Count memory_clock_mhz;
  Count busy_percent;
  Count memory_bytes;
  Count gtt_bytes;
  Count throttle_bits;
  Count slowdown_ns;  // a counter, which catches throttling between samples
};
BOOST_DESCRIBE_STRUCT(SensorSample, (),
                      (sensor, at_ns, power_mw, energy_uj, temperature_c, clock_mhz, memory_clock_mhz, busy_percent,
                       memory_bytes, gtt_bytes, throttle_bits, slowdown_ns))

// Mapped weights are in both `mapped_bytes` and `page_cache_bytes`, so these are never added up.
struct MemorySample {
  Nanos at_ns = 0;
  Count heap_bytes;    // the engine's processes
  Count mapped_bytes;  // the engine's largest process
  Count page_cache_bytes;
};
BOOST_DESCRIBE_STRUCT(MemorySample, (), (at_ns, heap_bytes, mapped_bytes, page_cache_bytes))

// One reading from a wall meter's log.
struct WallSample {
  Nanos at_ns = 0;
  std::int64_t power_mw = 0;
};
BOOST_DESCRIBE_STRUCT(WallSample, (), (at_ns, power_mw))

// One level of a load test.
struct LoadLevel {
  std::string name;
  std::optional<std::string> problem;  // why it did not run to its end
  Count client_cpu_ns;
  std::optional<Contention> machine;
};
BOOST_DESCRIBE_STRUCT(LoadLevel, (), (name, problem, client_cpu_ns, machine))

// One request of a task, as the meter saw it.
struct MeteredStep {
  std::int64_t prompt_tokens = 0;
  Count cached_tokens;
  std::int64_t output_tokens = 0;
  std::int64_t max_tokens = 0;
  bool finished = false;  // the model itself ended the answer
  Nanos total_ns = 0;
};
BOOST_DESCRIBE_STRUCT(MeteredStep, (), (prompt_tokens, cached_tokens, output_tokens, max_tokens, finished, total_ns))

// `unfit` is a task whose reference solution fails on this machine.
BOOST_DEFINE_ENUM_CLASS(Ending, answered, context_full, engine_fault, harness_fault, unfit)

// One attempt at one task of a capability benchmark. It holds no text of the task or of the model.
struct TaskRecord {
  std::string benchmark;
  std::int64_t place = 0;  // in the subset
  std::string id;
  std::string group;
  int attempt = 1;
  std::vector<MeteredStep> steps;
  Ending ending = Ending::answered;
  std::optional<bool> passed;  // by the grader
  std::string note;
  int retries = 0;
  Nanos work_ns = 0;  // without set-up and grading
};
BOOST_DESCRIBE_STRUCT(TaskRecord, (),
                      (benchmark, place, id, group, attempt, steps, ending, passed, note, retries, work_ns))

// The outcomes are in order from the best to the worst. A `dropped` trial was far behind after its first prompt.
BOOST_DEFINE_ENUM_CLASS(TrialOutcome, measured, dropped, damaged, out_of_memory, failed, skipped)

// What a trial measured beside its goal.
struct TrialFigures {
  Figure decode_tok_s;
  Figure prompt_tok_s;
  Figure first_token_ms;
  Count vram_bytes;
  Count ram_bytes;
  Figure tokens_per_joule;
  Figure load_s;
};
BOOST_DESCRIBE_STRUCT(TrialFigures, (),
                      (decode_tok_s, prompt_tok_s, first_token_ms, vram_bytes, ram_bytes, tokens_per_joule, load_s))

// One launch of `tune`.
struct TuneTrial {
  json::object settings;   // that differ from the start
  std::int64_t point = 0;  // the same for trials of the same settings, which may look alike once their folders are gone
  TrialOutcome outcome = TrialOutcome::measured;
  std::optional<double> value;
  std::string note;
  TrialFigures figures;
};
BOOST_DESCRIBE_STRUCT(TuneTrial, (), (settings, point, outcome, value, note, figures))

// A statistic as llama-perplexity printed it.
struct PrintedLine {
  std::string text;
};
BOOST_DESCRIBE_STRUCT(PrintedLine, (), (text))

struct Raw {
  std::deque<Request> requests;
  std::deque<BenchTest> tests;
  std::deque<SensorSample> sensors;
  std::deque<MemorySample> memory;
  std::deque<WallSample> wall;
  std::deque<LoadLevel> levels;
  std::deque<ImportedTest> imported;
  std::deque<TaskRecord> tasks;
  std::deque<TuneTrial> trials;
  std::deque<PrintedLine> printed;
};

}  // namespace tokdyno
