#pragma once

#include "lab/lab.hpp"

namespace tokdyno {

struct SiteSummary {
  std::string index;
  std::int64_t runs = 0;
  std::int64_t configs = 0;
  std::int64_t withheld = 0;
  Strings skipped;  // the ids of damaged runs
};
BOOST_DESCRIBE_STRUCT(SiteSummary, (), (index, runs, configs, withheld, skipped))

// Writes the lab's published runs to `out` as a static site. An empty title takes the lab's own.
SiteSummary build_site(const Lab& lab, const Path& out, std::string title);

}  // namespace tokdyno
