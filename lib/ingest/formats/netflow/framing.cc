#include "lib/ingest/formats/netflow/framing.h"

namespace driftgate {
namespace {

bool IsSetAt(Bytes bytes, size_t at, uint16_t version) {
  if (bytes.size() < at + kSetHeaderBytes || Read16(bytes, at + 2) < kSetHeaderBytes) return false;
  const uint16_t id = Read16(bytes, at);
  return id >= kFirstDataSet || id == TemplateSetId(version) || id == TemplateSetId(version) + 1;
}

}  // namespace

bool BeginsWithExport(Bytes bytes) {
  const uint16_t version = bytes.size() < 2 ? 0 : Read16(bytes, 0);
  const size_t header = ExportHeaderBytes(version);
  if (bytes.size() < header) return false;
  const uint16_t count = Read16(bytes, 2);  // Of bytes in IPFIX, else of records.
  switch (version) {
    case kNetflow5:
      return header + count * kNetflow5RecordBytes <= kMaxExportBytes;
    case kNetflow9:
      return count == 0 || IsSetAt(bytes, header, version);
    case kIpfix:
      return count == header || (count > header && IsSetAt(bytes, header, version));
    default:
      return false;
  }
}

size_t ExportSize(Bytes bytes) {
  const uint16_t version = Read16(bytes, 0);
  size_t size = ExportHeaderBytes(version);
  if (version == kIpfix) return Read16(bytes, 2);
  if (version == kNetflow5) return size + Read16(bytes, 2) * kNetflow5RecordBytes;
  // Version 9 states no length, but the next message's version number is no valid set id.
  while (size <= kMaxExportBytes && IsSetAt(bytes, size, version)) size += Read16(bytes, size + 2);
  return size;
}

}  // namespace driftgate
