#pragma once

// A stored run as a site or an export may hold it. The first release published more than today's rules allow, so its
// runs are cleaned as they are read. The lab itself is never changed.

#include "lab/lab.hpp"

namespace tokdyno {

struct PublicRun {
  Run run;
  FileLoader files;
};
PublicRun make_public(const Lab& lab, Run stored);

}  // namespace tokdyno
