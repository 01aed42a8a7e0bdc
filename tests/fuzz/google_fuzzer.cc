// Google's flow logs.
#include "lib/ingest/formats/formats.h"
#include "tests/fuzz/text_input.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  driftgate::ReadAsFile({reinterpret_cast<const char*>(data), size}, {.format = "google"});
  return 0;
}
