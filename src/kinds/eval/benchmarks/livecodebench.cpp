#include "base/hash.hpp"
#include "base/pattern.hpp"
#include "kinds/eval/benchmarks/data_set.hpp"
#include "kinds/eval/sandbox/adapter.hpp"
#include "kinds/eval/sandbox/python.hpp"
#include "kinds/eval/sandbox/sandbox.hpp"
#include "net/download.hpp"
#include "os/files.hpp"
#include "os/system.hpp"

namespace tokdyno {
namespace {

constexpr DataSet kLcbData{"livecodebench",
                           "livecodebench/code_generation_lite",
                           "0fe84c3912ea0c4d4a78037083943e8f0c4dd505",
                           "test6.jsonl",
                           134'303'240,
                           "bb4c364f71921c4495a6ad15abe1a927350b720009f4933e2e71f8af0f6fd1f5"};
constexpr std::string_view kLcbCommit = "28fef95ea8c9f7a547c8329f2cd3d32b92c1fa24";
// The hash of what `sha256sum` prints for that commit's .py and .json files under lcb_runner, sorted by name.
constexpr std::string_view kLcbCodeSha256 = "c3164fd568eb452df862c82a81acf8c3da4fa3aa579f082c649360c635f0d611";
constexpr std::size_t kNewestProblems = 100;
// The adapter allows 7 s a test. This is for a program that escapes that.
constexpr Nanos kGradingLimit = 1200 * kSecond;

struct LcbCode {
  Path folder;  // holds the package, and nothing else
  std::string package;
  std::string sha256;
};

// Copies the package alone, so that the sandbox never sees the folder that it came from.
LcbCode take_lcb_code(const Path& given) {
  for (const Path& source : {given / "lcb_runner", given / "livecodebench", fs::weakly_canonical(given)}) {
    if (!is_file(source / "evaluation/testing_util.py")) continue;
    std::map<std::string, std::string> files;
    for (const Path& file : fs::recursive_directory_iterator(source)) {
      if (is_file(file) && (file.extension() == ".py" || file.extension() == ".json"))
        files[file.lexically_relative(source)] = read_file(file, 16 * kMiB);
    }
    std::string sums;
    for (const auto& [name, text] : files) sums += fmt::format("{}  {}\n", sha256(text), name);
    LcbCode code{evals_folder() / "livecodebench" / short_hash(sums), source.filename(), sha256(sums)};
    for (const auto& [name, text] : files) {
      if (const Path copy = code.folder / code.package / name; read_if_present(copy) != text)
        write_atomically(copy, text);
    }
    return code;
  }
  refuse("{} does not hold LiveCodeBench's code: it has no lcb_runner folder", given.string());
}

LcbCode download_lcb_code() {
  const Descriptor turn = lock_file(evals_folder() / "lock");
  const Path folder = evals_folder() / "livecodebench" / kLcbCommit;
  const Path archive = folder / "LiveCodeBench.tar.gz";
  const char* remedy =
      "Without GitHub, give a checkout of that commit with `eval --lcb-code DIR`, or as livecodebench-code under "
      "[data] in your settings.";
  try {
    download({fmt::format("{}/LiveCodeBench/LiveCodeBench/archive/{}.tar.gz",
                          env("TOKDYNO_GITHUB").value_or("https://github.com"), kLcbCommit)},
             archive);
  } catch (const Failure& error) {
    refuse("cannot get LiveCodeBench's code at {}: {}\n{}", kLcbCommit, error.what(), remedy);
  }
  run_captured(
      {.words = {"tar", "-xzf", archive, "--strip-components=1", "--wildcards", "*/lcb_runner/*"}, .folder = folder});
  // An archive's own bytes may change, so its files are checked.
  if (is_file(folder / "lcb_runner/evaluation/testing_util.py")) {
    if (LcbCode code = take_lcb_code(folder); code.sha256 == kLcbCodeSha256) return code;
  }
  fs::remove_all(folder);
  refuse("the download of LiveCodeBench's code is not commit {}, and was removed. {}", kLcbCommit, remedy);
}

// Right programs that the official grader is known to fail. Its verdict stands, with a note.
std::string known_trap(const std::string& id, std::string_view code) {
  static const Pattern stdio(R"(stdin\.buffer\.readline|for \w+ in sys\.stdin\b(?!\.)|stdout\.buffer)");
  if (contains(" abc343_a abc396_e abc397_d abc398_f arc195_c ", " " + id + " "))
    return "several answers are right, and the grader takes one";
  return stdio.find(code) ? "uses input or output in a way that the grader fails" : "";
}

class LiveCodeBench final : public Benchmark {
 public:
  explicit LiveCodeBench(const EvalOptions& options) {
    require_sandbox("livecodebench");
    std::vector<json::object> problems = newest_problems(options);
    const auto own = options.data.find(kLcbCode);
    const LcbCode code = own != options.data.end() ? take_lcb_code(own->second) : download_lcb_code();
    const bool pinned = code.sha256 == kLcbCodeSha256;
    plan.grader = pinned ? fmt::format("LiveCodeBench {}", kLcbCommit.substr(0, 9))
                         : fmt::format("a copy of LiveCodeBench, {}", code.sha256.substr(0, 12));
    if (!pinned) plan.departures.emplace_back(kOtherGrader);

    const Python python("livecodebench");
    Command command = python.command("run_livecodebench.py", {code.package});
    std::vector<Path> readable = python.folders();
    command.folder = code.folder;
    readable.push_back(code.folder);
    adapter_.emplace(command, readable, false);

    const json::value prompts = adapter_->require(
        {{"do", "prompts"}, {"rows", json::array(problems.begin(), problems.end())}}, "make LiveCodeBench's prompts");
    for (const json::object& problem : problems) {
      tasks.push_back({std::string(text_at(problem, "question_id")), std::string(text_at(problem, "difficulty")),
                       decode<Messages>(list_at(prompts, "").at(tasks.size())), problem.at("sha256")});
    }
    try_grader(problems.front());
  }

  Grade grade(const EvalTask& task, const json::value& answer) override {
    const json::value row = parse_json(read_file(row_file(text_at(task.key, "")), 512 * kMiB), "the stored problem");
    const auto verdict = adapter_->call({{"do", "grade"}, {"row", row}, {"answer", answer}}, kGradingLimit);
    if (!verdict) return {false, "ended the sandbox, or passed its limits"};
    if (flag_at(*verdict, "passed") == true) return {true};
    if (flag_at(*verdict, "timed_out") == true) return {false, "time limit", true};
    const std::string_view code = text_at(*verdict, "code");
    return {false, trim(code).empty() ? "no code" : known_trap(task.id, code)};
  }

 private:
  static Path row_file(std::string_view hash) { return evals_folder() / "livecodebench/problems" / hash; }

  // Returns the problems without their tests. The tests are nearly all of the file, so they stay on the disk.
  std::vector<json::object> newest_problems(const EvalOptions& options) {
    std::vector<json::object> problems;
    read_data_set(kLcbData, options, plan, [&](const json::value& row) {
      for (const char* needed :
           {"question_id", "question_content", "contest_date", "public_test_cases", "private_test_cases"})
        field_of(row, {needed});
      const std::string text = dump(row);
      const std::string hash = sha256(text);
      if (!is_file(row_file(hash))) write_atomically(row_file(hash), text);
      json::object problem = row.get_object();
      merge(problem, {{"public_test_cases", "[]"}, {"private_test_cases", "[]"}, {"sha256", hash}});
      problems.push_back(problem);  // A copy does not keep the memory that the tests took.
    });
    std::ranges::stable_sort(problems, std::greater(), [](const json::object& problem) {
      return std::pair(text_at(problem, "contest_date"), text_at(problem, "question_id"));
    });
    problems.resize(std::min(problems.size(), kNewestProblems));
    return problems;
  }

  // A grader that cannot start its processes fails every program, so it must first pass a right one.
  void try_grader(json::object problem) {
    merge(problem,
          {{"public_test_cases", R"([{"input": "2", "output": "4", "testtype": "stdin"}])"}, {"metadata", "{}"}});
    const json::value verdict =
        adapter_->require({{"do", "grade"}, {"row", problem}, {"answer", "```\nprint(int(input()) * 2)\n```"}},
                          "run LiveCodeBench's grader");
    if (flag_at(verdict, "passed") != true) refuse("LiveCodeBench's grader fails a right program in this sandbox");
  }

  std::optional<SandboxedAdapter> adapter_;
};

std::unique_ptr<Benchmark> make_livecodebench(const EvalOptions& options) {
  return std::make_unique<LiveCodeBench>(options);
}

}  // namespace

extern const BenchmarkKind kLiveCodeBenchmark{"livecodebench", make_livecodebench};

}  // namespace tokdyno
