#pragma once

#include "formats/codec.hpp"

namespace tokdyno {

struct GpuSpec {
  std::string name;
  std::string family;  // of chips that the calculator treats alike
  Figure memory_gib;   // null where it is sold with several
  double bandwidth_gb_s = 0;
  Figure compute;  // FP16 vector TFLOPS; for Apple, GPU cores
};
BOOST_DESCRIBE_STRUCT(GpuSpec, (), (name, family, memory_gib, bandwidth_gb_s, compute))

const std::vector<GpuSpec>& gpu_specs();

// Takes a name as a driver prints it or a person types it. Of several variants it gives the one that the name or the
// memory tells, else the fastest. A laptop chip is never taken for the desktop card of the same number.
const GpuSpec* find_gpu(std::string_view name, const Figure& memory_gib = std::nullopt);

// Returns the memory that a name states, such as the 22 of "RTX 2080 Ti 22GB".
Figure memory_in_name(std::string_view name);

// What a card is known by: its spec's name, else its own without the maker's words. Letters, digits and dashes.
std::string card_slug(std::string_view name, const Figure& memory_gib = std::nullopt);

}  // namespace tokdyno
