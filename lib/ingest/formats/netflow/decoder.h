#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "lib/ingest/formats/netflow/fields.h"
#include "lib/ingest/formats/netflow/pairing.h"
#include "lib/ingest/formats/netflow/templates.h"

namespace driftgate {

// Decodes NetFlow v5, v9 and IPFIX messages into records for a pairer. Whatever it cannot use is
// counted, with a warning for the first of each reason. Not thread-safe.
class ExportDecoder {
 public:
  // Warnings begin with `name`, unless it is empty. The other arguments must outlive the decoder.
  ExportDecoder(std::string name, ExportTemplates& templates, RecordPairer& pairer,
                ReadReport& report)
      : name_(std::move(name)), templates_(templates), pairer_(pairer), report_(report) {}

  // Without a time of `arrival`, the message's own is taken as the present.
  void Decode(Bytes message, const IpAddress& exporter, std::optional<Time> arrival);

 private:
  void DecodeNetflow5(Bytes message);
  void DecodeSets(Bytes sets);
  void DecodeTemplates(Bytes set, bool is_options);
  bool DecodeTemplate(Bytes& set, bool is_options);
  void DecodeRecords(const ExportTemplate& layout, Bytes set, DomainOptions options);
  void AddRecord(DomainOptions options);
  void ReportSampling(uint64_t sampling);
  void Skip(std::string_view reason, std::string_view explanation);
  void Warn(std::string_view text);

  const std::string name_;
  ExportTemplates& templates_;
  RecordPairer& pairer_;
  ReadReport& report_;
  // The exporters and rates that have had their warning.
  std::vector<std::pair<IpAddress, uint64_t>> sampled_;
  // Of the message being decoded.
  ExportDomain domain_;
  ExportClock clock_;
  RecordFields fields_;
};

}  // namespace driftgate
