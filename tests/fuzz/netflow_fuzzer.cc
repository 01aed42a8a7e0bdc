// NetFlow and IPFIX messages through the framing, the decoder, the pairer and the checkpoint.
#include "lib/ingest/formats/netflow/decoder.h"
#include "lib/ingest/formats/netflow/exports.h"
#include "tests/fuzz/in_memory.h"

namespace driftgate {
namespace {

void DecodeAsExports(Bytes input) {
  ReadReport report;
  std::shared_ptr<ExportTemplates> templates;
  FlowBatch batch(ExportSchema());
  OpenExports(FileInMemory(input.data(), input.size()), /*is_capture=*/false, "input", templates,
              report)
      .value()
      ->Read(batch, SIZE_MAX)
      .IgnoreError();

  // After a restart, and as one datagram: the file's buffer would hide a read past the end.
  const std::string checkpoint = templates->Serialize();
  ExportTemplates restored;
  Require(restored.Restore(checkpoint).ok() && restored.Serialize() == checkpoint,
          "templates survive a restart");
  RecordPairer pairer({.max_waiting = 2}, report.adjusted);
  ExportDecoder("", restored, pairer, report).Decode(input, IpAddress(), FromEpochSeconds(2e9));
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
