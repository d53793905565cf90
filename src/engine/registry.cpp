#include "base/registry.hpp"
#include "engine/llama_cpp_launch.hpp"
#include "engine/ollama_launch.hpp"

namespace tokdyno {

// A new engine joins here. A server is taken for the first that recognises it. llama-swap and SGLang copy parts of
// Ollama's API, so they go before it, and the last one takes any server.
TOKDYNO_REGISTRY(EngineKind, engine_kinds,
                 kLlamaSwap,  //
                 kVllm,       //
                 kSglang,     //
                 kLlamaCpp,   //
                 kOllama,     //
                 kLmStudio,   //
                 kOpenAi)

}  // namespace tokdyno
