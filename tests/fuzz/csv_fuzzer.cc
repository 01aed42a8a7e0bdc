// A flow table, as a file and line by line.
#include "lib/ingest/formats/formats.h"
#include "tests/fuzz/text_input.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  driftgate::FuzzText(data, size, "csv");
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  // As a counters.v1 model reads it, in whichever format its content shows.
  driftgate::ReadAsFile(text, {.features = "counters.v1"});
  return 0;
}
