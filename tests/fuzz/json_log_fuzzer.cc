// Zeek's JSON log and Suricata's EVE, as a file and line by line.
#include "lib/ingest/formats/formats.h"
#include "tests/fuzz/text_input.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  for (const char* format : {"zeek", "eve"}) driftgate::FuzzText(data, size, format);
  return 0;
}
