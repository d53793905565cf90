#include "record/redact.hpp"

#include "support.hpp"

namespace tokdyno {

TEST(Redactor, RemovesWhatIsPrivate) {
  const Redactor redactor({"s3cr3t-value"}, {"workbox"});
  for (const auto& [text, left] : std::vector<std::pair<const char*, const char*>>{
           {"/home/someone/models/a.gguf", "a.gguf"},
           {"failed to open /mnt/big disk/my models/a.gguf: no such file", "failed to open a.gguf: no such file"},
           {"--model=/srv/x/a.gguf", "--model=a.gguf"},
           {"/home/someone/m:/models", "m:/models"},
           {"in /home/someone", "in ~"},
           {R"(C:\Users\Some One\models\a.gguf)", "a.gguf"},
           {"../private/a.gguf", "a.gguf"},
           {R"(\\nas\share\a.gguf)", "a.gguf"},
           {R"(D:\\big\\a.gguf)", "a.gguf"},
           {R"(..\private\a.gguf)", "a.gguf"},
           {"GPU-8f3c2a10-1b2c-4d5e-9f00-0123456789ab", "<uuid>"},
           {"upstream 192.168.1.20:8080 and fe80::1c2:3d4 failed", "upstream <address>:8080 and <address> failed"},
           {"see https://llm.example.org:8443/x", "see https://<host>/x"},
           {"on WorkBox and nas.local", "on <name> and <host>"},
           {"key s3cr3t-value, Bearer abc123, hf_abcdefghijklmnopqr", "key <key>, Bearer <key>, <key>"},
           {"HF_TOKEN=abc VLLM_API_KEY=def", "HF_TOKEN=<key> VLLM_API_KEY=<key>"},
           {"serve --api-key abc -c 1", "serve --api-key <key> -c 1"},
           {"by someone@example.org", "by <address>"}}) {
    EXPECT_EQ(redactor.clean(text), left);
  }
}

TEST(Redactor, TellsAVersionFromAnAddress) {
  tokdyno::Run run{.server = {.version = "0.10.1.1", .model = "10.0.1.1"}};
  Raw raw;
  Redactor({}, {}).clean(run, raw);
  EXPECT_EQ(run.server.version, "0.10.1.1");
  EXPECT_EQ(run.server.model, "<address>");
}

TEST(Redactor, FindsAKeyInTheArgumentsOfABaseline) {
  tokdyno::Run run{.settings = {{"baseline", json::object{{"args", json::array{"--api-key", "abc", "--lora"}}}}}};
  Raw raw;
  Redactor({}, {}).clean(run, raw);
  EXPECT_EQ(dump(at(run.settings, "baseline.args")), R"(["--api-key","<key>","--lora"])");
}

TEST(Redactor, LeavesWhatIsNot) {
  const Redactor redactor({}, {});
  for (const char* text :
       {R"(\.ffn_up_exps\.=CPU)", R"(blk\.(\d|1\d)\.ffn_.*\.=CPU)", R"(\\.ffn_up\\.=CPU)", "Qwen/Qwen3-8B",
        "hf.co/unsloth/Qwen3-8B-GGUF:Q4_K_M", "qwen3:4b", "0.24.0", "b9222-3c585b3", "127.0.0.1", "80 tok/s",
        "POST /v1/chat/completions", "blk\\.(1|2)\\.ffn.*=CPU", "3/1", "std::bad_alloc", "12:30:45", "model@q4_k_m",
        "ghcr.io/ggml-org/llama.cpp:server-cuda", "--max-num-batched-tokens"}) {
    EXPECT_EQ(redactor.clean(text), text);
  }
}

}  // namespace tokdyno
