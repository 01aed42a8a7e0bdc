// Where an export message and its sets begin and end: RFC 3954 for NetFlow v9, RFC 7011 for IPFIX.
#pragma once

#include <cstdint>

#include "lib/capture/bytes.h"

namespace driftgate {

inline constexpr uint16_t kNetflow5 = 5;
inline constexpr uint16_t kNetflow9 = 9;
inline constexpr uint16_t kIpfix = 10;

inline constexpr size_t kMaxExportBytes = 65'535;
inline constexpr size_t kNetflow5RecordBytes = 48;
inline constexpr size_t kSetHeaderBytes = 4;
// Lower ids are for template sets, or reserved.
inline constexpr uint16_t kFirstDataSet = 256;

constexpr size_t ExportHeaderBytes(uint16_t version) {
  return version == kNetflow5 ? 24 : version == kNetflow9 ? 20 : 16;
}

// That of options templates is one more.
constexpr uint16_t TemplateSetId(uint16_t version) { return version == kIpfix ? 2 : 0; }

// Whether `bytes` begins with a plausible header.
bool BeginsWithExport(Bytes bytes);

// The size that the first message claims, which may be more than there is. BeginsWithExport must
// hold.
size_t ExportSize(Bytes bytes);

}  // namespace driftgate
