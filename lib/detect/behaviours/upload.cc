// `upload`: a host sends much to one outside service and gets little back, as when data is stolen.
//
// Backups, cloud drives and file sharing do the same. They go to services that other hosts use too,
// or that this host has always used. Calls send as much as they receive.

#include "lib/detect/kinds.h"
#include "lib/detect/signs.h"
#include "lib/detect/wording.h"

namespace driftgate {
namespace {

class Upload final : public Detector {
 public:
  explicit Upload(const DetectorContext& context)
      : least_bytes_(int64_t{context.options.upload_megabytes} * 1'000'000),
        uploads_(context.tables, "uploads", context.table_capacity()) {}

  std::optional<Finding> OnFlow(const Observation& seen) override {
    const Connection& flow = seen.flow;
    // Most activities never come near, and get no entry.
    if (!flow.outbound() || !flow.answered() || seen.activity.bytes_up < least_bytes_ / 20 ||
        IsCommon(seen.peer))
      return std::nullopt;
    Sending& sending = uploads_.Get(seen.key);
    if (!sending.day.begun && flow.start - seen.activity.first_seen < kDay) {
      // What came before counts too, such as the download with which a speed test begins.
      sending.day.At(seen.activity.first_seen, kDay) = {seen.activity.bytes_up - flow.bytes_up,
                                                        seen.activity.bytes_down - flow.bytes_down};
    }
    if (flow.start - sending.day.start >= kDay)
      sending.most_before = std::max(sending.most_before, sending.day.counts.up);
    Day& day = sending.day.At(flow.start, kDay);
    day.up += flow.bytes_up;
    day.down += flow.bytes_down;
    if (day.up < least_bytes_ || day.up < 8 * day.down || day.up < 3 * sending.most_before)
      return std::nullopt;

    // Against the host's own past: what it sends elsewhere in a day.
    const double days = std::max(1.0, ToSeconds(flow.end - seen.host.first_seen) / ToSeconds(kDay));
    const double usual = static_cast<double>(seen.host.bytes_out - seen.activity.bytes_up) / days;
    Signs signs;
    signs.Add(static_cast<double>(day.up) >= 3 * usual, 2, "far more than the host usually sends");
    signs.Add(day.up >= 5 * least_bytes_, 1);
    signs.Add(day.up >= 25 * least_bytes_, 1);
    // The first that is seen of this service, although the host has been watched for a while.
    signs.Add(seen.peer.first_seen - seen.host.first_seen >= std::chrono::hours(1) &&
                  sending.day.start - seen.peer.first_seen < kDay && day.up >= 5 * least_bytes_,
              1);
    signs.Add(seen.host.shares_files(), -2);
    signs.AddPeer(seen, sending.day.start);
    const std::optional<v1::Severity> severity = signs.severity();
    if (!severity) return std::nullopt;

    Finding finding = Finding::Of(seen, *severity);
    finding.summary = [service = Service(seen), day, span = flow.end - sending.day.start, signs] {
      return fmt::format("Sent {} to {} in {}, and got {} back{}", ByteWords(day.up),
                         service.Words(), SpanWords(span), ByteWords(day.down), signs.Words());
    };
    return finding;
  }

 private:
  static constexpr Duration kDay = std::chrono::days(1);

  struct Day {
    void Fields(auto& field) { field(up, down); }

    int64_t up = 0;
    int64_t down = 0;
  };

  struct Sending {
    void Fields(auto& field) { field(day, most_before); }

    Period<Day> day;
    // The most that it sent on an earlier day.
    int64_t most_before = 0;
  };

  const int64_t least_bytes_;
  StateTable<Sending> uploads_;
};

}  // namespace

Kind UploadKind() {
  return {"upload", 1'990'009, "a large upload",    "Large Scale Information Leak",
          "T1048",  false,     MakeDetector<Upload>};
}

}  // namespace driftgate
