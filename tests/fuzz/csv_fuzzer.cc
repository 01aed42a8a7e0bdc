// A flow table, as a file and line by line.
#include "lib/ingest/formats/formats.h"
#include "tests/fuzz/text_input.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  driftgate::FuzzText(data, size, "csv");
  return 0;
}
