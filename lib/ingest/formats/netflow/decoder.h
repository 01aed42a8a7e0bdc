#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "lib/ingest/formats/netflow/fields.h"
#include "lib/ingest/formats/netflow/pairing.h"
#include "lib/ingest/formats/netflow/templates.h"

namespace driftgate {

// Decodes NetFlow v5, v9, IPFIX and sFlow v5 messages into records for a pairer. Whatever it cannot
// use is counted, with a warning for the first of each reason. Not thread-safe.
class ExportDecoder {
 public:
  // Warnings begin with `name`, unless it is empty. The other arguments must outlive the decoder.
  ExportDecoder(std::string name, ExportTemplates& templates, RecordPairer& pairer,
                ReadReport& report)
      : name_(std::move(name)), templates_(templates), pairer_(pairer), report_(report) {}

  // Without a time of `arrival`, the message's own is taken as the present.
  void Decode(Bytes message, const Endpoint& exporter, std::optional<Time> arrival);
  // For the warnings from now on.
  void set_name(std::string name) { name_ = std::move(name); }

 private:
  void DecodeSflow(Bytes message, std::optional<Time> arrival);
  void DecodeNetflow5(Bytes message);
  void DecodeSets(Bytes sets);
  void DecodeData(uint16_t id, Bytes set);
  void DecodeTemplates(Bytes set, bool is_options);
  bool DecodeTemplate(Bytes& set, bool is_options);
  void DecodeRecords(const ExportTemplate& layout, Bytes set, DomainOptions options);
  void AddRecord(DomainOptions& domain_options);
  void CheckSequence(uint32_t number, std::optional<uint32_t> step);
  void ReportSampling(uint64_t sampling);
  void Skip(std::string_view reason, std::string_view explanation);
  void Warn(std::string_view text);

  // Of an exporter's last message: its number, and how far that moves the next one's.
  struct Sequence {
    uint32_t number;
    std::optional<uint32_t> step;
  };

  std::string name_;
  ExportTemplates& templates_;
  RecordPairer& pairer_;
  ReadReport& report_;
  // The exporters and rates that have had their warning.
  std::vector<std::pair<IpAddress, uint64_t>> sampled_;
  RecentMap<ExportDomain, Sequence> sequences_;
  // Of the message being decoded. Its records are not counted if some could not be read.
  std::optional<uint32_t> records_;
  ExportDomain domain_;
  ExportClock clock_;
  RecordFields fields_;
};

}  // namespace driftgate
