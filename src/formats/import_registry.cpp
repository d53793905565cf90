#include "base/registry.hpp"
#include "formats/imported.hpp"

namespace tokdyno {

// A new format joins here. A record goes to the first that knows it.
TOKDYNO_REGISTRY(ImportFormat, import_formats,
                 kLlamaBenchyFormat,    //
                 kLlamaBenchFormat,     //
                 kVllmBenchFormat,      //
                 kBatchedBenchFormat,   //
                 kOllamaVerboseFormat,  //
                 kSpeedTableFormat)

}  // namespace tokdyno
