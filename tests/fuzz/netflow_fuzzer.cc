// NetFlow, IPFIX and sFlow messages through the framing, the decoder, the pairer and the
// checkpoint.
#include "lib/ingest/formats/netflow/decoder.h"
#include "lib/ingest/formats/netflow/exports.h"
#include "tests/fuzz/in_memory.h"

namespace driftgate {
namespace {

void DecodeAsExports(Bytes input) {
  ReadReport report;
  std::shared_ptr<ExportHistory> history;
  FlowBatch batch(ExportSchema());
  for (const bool is_capture : {false, true}) {
    const auto source = OpenExports({FileInMemory(input.data(), input.size()), "input", is_capture},
                                    history, report);
    if (source.ok()) (*source)->Read(batch, SIZE_MAX).IgnoreError();
  }

  // As a datagram, before and after a restart: the file's buffer would hide a read past the end.
  RecordPairer pairer({.max_waiting = 2}, report);
  ExportTemplates templates;
  ExportDecoder("", templates, pairer, report).Decode(input, {.port = 1}, FromEpochSeconds(2e9));
  const std::string checkpoint = templates.Serialize();
  ExportTemplates restored;
  Require(restored.Restore(checkpoint).ok() && restored.Serialize() == checkpoint,
          "templates survive a restart");
  ExportDecoder("", restored, pairer, report).Decode(input, {.port = 2}, FromEpochSeconds(2e9));
  pairer.Flush();
  while (pairer.Take(batch)) continue;
  RequireSoundFlows(batch);
}

}  // namespace
}  // namespace driftgate

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size > 0) driftgate::DecodeAsExports({data, size});
  return 0;
}
