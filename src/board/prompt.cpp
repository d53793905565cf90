#include "board/prompt.hpp"

#include "embedded.hpp"
#include "kinds/rig/board_result.hpp"

namespace tokdyno {
namespace {

std::string describe_test(const RigTest& test) {
  std::string text = fmt::format(
      "Test {}: {} {}, for {:g} GB of GPU memory or more.\n  File: {} ({}) in {} on Hugging Face\n", test.id,
      test.model, test.quant, test.memory_gb, test.file, format_bytes(test.bytes), test.repository);
  if (test.sha256) text += fmt::format("  SHA-256: {}\n", *test.sha256);
  if (test.ollama_tag) text += fmt::format("  Ollama tag: {}\n", *test.ollama_tag);
  return text + fmt::format("  Command: llama-bench -m <model> {}\n", join(test.bench_arguments(), " "));
}

}  // namespace

std::string agent_prompt(const RigTests& tests, const std::string& board_url, const std::string& submit_url) {
  Strings described;
  for (const RigTest& test : tests) described.push_back(describe_test(test));
  json::object form;
  for (const ResultField& field : kResultFields) put_at(form, field.path, nullptr);
  json::object gpu;
  for (const ResultField& field : kResultGpuFields) gpu[field.path] = nullptr;
  form["schema"] = kResultSchema;
  form["gpus"] = json::array(1, gpu);
  if (tests.size() == 1) put_at(form, "test.tier", encode(tests.front().id));
  derive_joules(form);

  const bool has_link = !submit_url.empty();
  const std::string ending =
      has_link ? fmt::format(
                     "Ask me whether to send it. Only if I say yes, save it as result.json and run:\n\n  curl -sS -H "
                     "'Content-Type: application/json' --data-binary @result.json {}\n\n"
                     "The link works once, for 24 hours. An answer of 422 lists what to correct, and leaves the link "
                     "usable. Show me the rank and the withdraw_url "
                     "from the answer. If you cannot send it, I will paste it into the page that gave me this prompt.",
                     submit_url)
               : fmt::format("Send nothing yourself. Tell me to open {}/join and paste the result", board_url);
  return fmt::format(
      fmt::runtime(embedded::agent_prompt_txt), fmt::arg("tests", join(described, "\n")),
      fmt::arg("form", dump_pretty(form)), fmt::arg("ending", ending),
      fmt::arg("choice", tests.size() > 1 ? "Take the largest test that fits my total GPU memory, or my unified memory."
                                          : "Take this test."),
      fmt::arg("rig", tests.size() == 1 ? " --test " + tests.front().id : ""),
      fmt::arg("link", has_link ? fmt::format(" With `--submit {}` it also takes the tests from this board, and offers "
                                              "to send the result; answer yes only once I have.",
                                              submit_url)
                                : ""));
}

}  // namespace tokdyno
