#include "lib/intel/indicator_reader.h"

#include "lib/base/text.h"
#include "lib/ingest/files/decompress.h"
#include "lib/ingest/tables/csv_rows.h"
#include "lib/intel/indicator_collector.h"

namespace driftgate {
namespace {

absl::StatusOr<std::string> Inflated(std::string_view file) {
  const PullBytes pull = Decompress(file.substr(0, kMagicBytes),
                                    [&](std::span<char> buffer) -> absl::StatusOr<size_t> {
                                      const size_t size = file.copy(buffer.data(), buffer.size());
                                      file.remove_prefix(size);
                                      return size;
                                    });
  std::string text;
  std::string piece(1 << 16, '\0');
  while (text.size() <= kMaxIndicatorFileBytes) {
    const absl::StatusOr<size_t> size = pull(piece);
    // The damage is in what was given, not in anything stored.
    if (!size.ok()) return absl::InvalidArgumentError(size.status().message());
    if (*size == 0) return text;
    text.append(piece, 0, *size);
  }
  return InvalidArgument("it is over the limit of {} MiB", kMaxIndicatorFileBytes >> 20);
}

// Not "[Adblock Plus]" or "[2001:db8::1]".
bool BeginsLikeJson(std::string_view text) {
  if (!text.starts_with('[')) return text.starts_with('{');
  return Trim(text.substr(1)).find_first_of("{\"]") == 0;
}

}  // namespace

absl::StatusOr<IndicatorReading> ReadIndicators(std::string_view file,
                                                const std::vector<std::string>& home) {
  std::string inflated;
  if (IsCompressed(file.substr(0, kMagicBytes))) {
    ASSIGN_OR_RETURN(inflated, Inflated(file));
    file = inflated;
  }
  RETURN_IF_ERROR(RequireText(file));
  if (file.starts_with(kByteOrderMark)) file.remove_prefix(kByteOrderMark.size());
  if (Trim(file).starts_with('<'))
    return InvalidArgument("it is XML or a web page; export JSON, CSV or plain text");

  std::vector<Network> networks;
  for (const std::string& text : home) {
    if (const std::optional<Network> network = Network::Parse(Trim(text)))
      networks.push_back(*network);
  }
  IndicatorCollector collector(std::move(networks));
  if (BeginsLikeJson(Trim(file))) {
    RETURN_IF_ERROR(CollectFromJson(file, collector));
  } else if (!CollectFromTable(file, collector)) {
    CollectFromText(file, collector);
  }
  return collector.Finish();
}

}  // namespace driftgate
