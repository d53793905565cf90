#include "formats/gguf.hpp"

#include "support.hpp"

using namespace tokdyno;

FUZZ(bytes) {
  allowing_refusal([&] {
    const GgufHeader header = read_gguf_header(as_file(bytes));
    require(header.expert_parameters <= header.parameters && header.experts_used_share > 0 &&
            header.experts_used_share <= 1);
    // Later arithmetic trusts these.
    for (const auto& count : {header.trained_context, header.layers, header.vocabulary})
      require(!count || (count > 0 && count <= 1 << 30));
  });
}
