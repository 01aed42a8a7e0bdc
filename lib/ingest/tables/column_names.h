// What the names of columns mean in the tables that data sets, flow meters and SIEMs write.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace driftgate {

using TextRow = std::vector<std::string>;

// What a column can tell about a flow, beside its features. Forward is from the source.
enum class Field : uint8_t {
  kSourceId,
  kCommunityId,
  kSrcIp,
  kDestIp,
  kSrcPort,
  kDestPort,
  kProto,
  kStart,
  kEnd,
  kDurationSeconds,
  kDurationMilliseconds,
  kDurationMicroseconds,
  kDurationNanoseconds,
  kPacketsFwd,
  kPacketsBwd,
  kBytesFwd,
  kBytesBwd,
  // Bytes that include each packet's link header.
  kFrameBytesFwd,
  kFrameBytesBwd,
  // Zeek's conn_state, or driftgate's own word for the outcome.
  kState,
  // What a firewall did.
  kAction,
  // The TCP flags of both directions together, and of each.
  kFlags,
  kFlagsFwd,
  kFlagsBwd,
  // How many packets had a flag.
  kSynsFwd,
  kSynsBwd,
  kResetsBwd,
  kLabel,
  kFamily,
  kCount,
};

// A name as it is looked up: "sourceip" for "Source IP", "source_ip" and Kibana's
// "source.ip.keyword".
std::string ColumnKey(std::string_view name);

// The first of `keys`, separated by spaces, that is the ColumnKey of a name in `header`.
std::optional<size_t> FindColumn(const TextRow& header, std::string_view keys);

// The column that gives `field`. Where several have a fitting name, the first rows decide: a SIEM
// exports columns that it has no values for, and host names under `src`.
std::optional<size_t> FindField(Field field, const TextRow& header,
                                const std::vector<TextRow>& sample);

// Whether a column says which flow this is, when it ran, or what someone made of it. A model that
// learnt from such a column would learn the answers and not the traffic.
bool LeaksAnswer(const TextRow& header, const std::vector<TextRow>& sample, size_t column);

// Whether a column is known to hold categories, though its first rows may all be missing.
bool IsKnownCategory(std::string_view name);

}  // namespace driftgate
