#pragma once

#include "lib/ingest/formats/netflow/decoder.h"
#include "tests/netflow/messages.h"
#include "tests/support/testing.h"

namespace driftgate {

class DecoderTest : public testing::Test {
 protected:
  void Receive(const std::string& message, const char* exporter = "192.0.2.1", uint16_t port = 0) {
    // Exactly as long as the message, so that a sanitizer sees any read past it.
    const std::vector<uint8_t> bytes(message.begin(), message.end());
    decoder_.Decode(bytes, {*IpAddress::Parse(exporter), port}, arrival_);
  }

  // Records that end in their first and last uptime.
  void ReceiveTimed(const Hex& records, uint32_t uptime_ms = 60'000) {
    Receive(Netflow9(Set(0, Template(256, {Field(22, 4), Field(21, 4)})) + Set(256, records), 0,
                     uptime_ms));
  }

  std::vector<std::string> Ready() {
    batch_.Resize(0);
    while (pairer_.Take(batch_)) continue;
    return Summaries(batch_);
  }

  std::vector<std::string> Flows() {
    pairer_.Flush();
    return Ready();
  }

  const FlowRecord& flow(size_t row = 0) const { return batch_.record(row); }

  std::optional<Time> arrival_;
  ReadReport report_;
  ExportTemplates templates_;
  RecordPairer pairer_{{.max_waiting = 8}, report_};
  ExportDecoder decoder_{"", templates_, pairer_, report_};
  FlowBatch batch_{ExportSchema()};
};

}  // namespace driftgate
