#include "base/registry.hpp"
#include "engine/llama_cpp_launch.hpp"
#include "engine/ollama_launch.hpp"

namespace tokdyno {

// A new engine joins here. A server is taken for the first that recognises it. Several copy parts of the API of
// llama.cpp or Ollama, so they go before those two. The last one takes any server.
TOKDYNO_REGISTRY(EngineKind, engine_kinds,
                 kLlamaSwap,  //
                 kVllm,       //
                 kSglang,     //
                 kTabbyApi,   //
                 kKoboldCpp,  //
                 kLlamaCpp,   //
                 kOllama,     //
                 kLmStudio,   //
                 kMlxLm,      //
                 kOpenAi)

}  // namespace tokdyno
