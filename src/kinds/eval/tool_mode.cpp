#include "kinds/eval/tool_mode.hpp"

#include "measure/recording.hpp"

namespace tokdyno {

std::string probe_tool_mode(const Metering& shared) {
  const std::optional<bool> declared = shared.engine.info.calls_tools;
  if (declared == false) return "prompting";
  const json::value tools = parse_json(R"([{"type": "function", "function": {"name": "get_weather",
      "description": "Gives the weather in a city.", "parameters": {"type": "object", "required": ["city"],
      "properties": {"city": {"type": "string"}}}}}])",
                                       "the probe");
  EvalSettings uncapped = shared.settings;
  uncapped.max_tokens = 4096;
  const Metering probing{shared.engine, uncapped, shared.cache_budget, shared.extra_body, shared.require_same_model};
  // A server that declares nothing may take tools and ignore them, so there the model must make a call.
  constexpr int kProbeTries = 3;
  int answers_without_a_call = 0;
  int faults = 0;
  while (answers_without_a_call < kProbeTries) {
    try {
      const auto answer =
          Meter(probing, 300).ask({{"user", "What is the weather in Oslo? Use the tool."}}, {{"tools", tools}});
      if (declared == true || (answer && !answer->calls.empty())) return "native";
      ++answers_without_a_call;
    } catch (const TaskFault& fault) {
      if (fault.refusal && contains(lower(*fault.refusal), "tool")) break;
      ++faults;
      if (faults == kProbeTries)
        throw Abandoned(fmt::format("The test of tool calls failed, because {}", fault.what()));
    }
  }
  return "prompting";
}

}  // namespace tokdyno
