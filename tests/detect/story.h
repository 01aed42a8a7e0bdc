#pragma once

#include <map>

#include "lib/base/enum_name.h"
#include "lib/detect/detection.h"
#include "tests/support/testing.h"
#include "tests/support/traffic.h"

namespace driftgate {

using std::chrono::hours;
using std::chrono::minutes;
using std::chrono::seconds;

// Tells traffic to the detectors, and keeps each finding as it was when most severe.
class Story : public testing::Test {
 protected:
  // Returns the reason of the flow's verdict.
  std::string_view Tell(Talk talk) {
    if (talk.outcome != v1::OUTCOME_MIDSTREAM) talk.client_port = next_port_++ | 0x8000U;
    return Tell(talk.Record());
  }

  std::string_view Tell(const FlowRecord& record) {
    batch_.record(batch_.Add()) = record;
    return Flush();
  }

  void Repeat(int times, Duration gap, Talk talk) {
    for (int i = 0; i < times; ++i, talk.at += gap) Tell(talk);
  }

  template <typename What>
  void Note(What what) {
    batch_.Note(std::move(what));
    Flush();
  }

  // "beacon medium" for each finding about the host that is at least `least`.
  std::vector<std::string> Found(v1::Severity least = v1::SEVERITY_MEDIUM,
                                 const std::string& host = "10.0.0.5") {
    std::vector<std::string> found;
    for (const auto& [id, report] : reports_) {
      const v1::Finding& finding = report.finding();
      if (report.host() == host && finding.severity() >= least)
        found.push_back(finding.kind() + " " + EnumName(finding.severity()));
    }
    std::ranges::sort(found);
    return found;
  }

  std::string Summary(std::string_view kind) {
    for (const auto& [id, report] : reports_) {
      if (report.finding().kind() == kind) return report.finding().summary();
    }
    return "";
  }

  BatchHooks hooks_;

 private:
  std::string_view Flush() {
    std::vector<const Kind*> reasons;
    detection_.Observe(batch_, hooks_, reasons);
    batch_.Reset({});
    for (internal::Report& report : detection_.TakeReports()) {
      internal::Report& kept = reports_[report.finding().id()];
      if (report.finding().severity() >= kept.finding().severity()) kept = std::move(report);
    }
    return reasons.empty() || reasons[0] == nullptr ? "" : reasons[0]->name;
  }

  Detection detection_{{}};
  FlowBatch batch_{v1::FeatureSchema()};
  std::map<std::string, internal::Report> reports_;
  uint16_t next_port_ = 0;
};

}  // namespace driftgate
