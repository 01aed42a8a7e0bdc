#include "lib/incident/tracker.h"

#include "lib/base/enum_name.h"
#include "lib/base/random.h"
#include "lib/detect/detection.h"
#include "lib/incident/eve_alert.h"
#include "lib/incident/incident_table.h"
#include "lib/store/store.h"
#include "tests/support/testing.h"
#include "tests/support/traffic.h"

namespace driftgate {
namespace {

using std::chrono::days;
using std::chrono::hours;
using std::chrono::seconds;

constexpr v1::Severity kLow = v1::SEVERITY_LOW;
constexpr v1::Severity kMedium = v1::SEVERITY_MEDIUM;

class TrackerTest : public testing::Test {
 protected:
  // Returns what the alert says has changed, or "".
  std::string Report(const std::string& kind, v1::Severity severity, int peer = 1,
                     const std::string& host = "10.0.0.5") {
    internal::Report report;
    report.set_host(host);
    *report.mutable_time() = ToProto(now_);
    v1::Finding& finding = *report.mutable_finding();
    finding.set_kind(kind);
    finding.set_id(kind + std::to_string(peer));
    finding.set_peer(fmt::format("192.0.2.{}", peer));
    finding.set_severity(severity);
    *finding.mutable_last_seen() = report.time();
    alert_ = tracker_.Add(report, now_);
    return alert_ ? EnumName(alert_->incident().change()) : "";
  }

  void Settle(int64_t id, v1::IncidentState state) {
    v1::Incident incident = *tracker_.Find(id);
    ASSERT_OK(Apply({.author = "kim", .state = state}, now_, incident));
    tracker_.Replace(incident, now_);
  }

  IncidentTracker tracker_{{}};
  Time now_ = Monday();
  std::optional<v1::Alert> alert_;
};

TEST_F(TrackerTest, AlertsWhenAnIncidentNeedsAPersonGainsAFindingOrGrowsWorse) {
  EXPECT_EQ(Report("beacon", kLow), "");
  now_ += hours(1);
  EXPECT_EQ(Report("beacon", kMedium), "opened");
  EXPECT_EQ(Report("beacon", kMedium), "");
  EXPECT_EQ(Report("beacon", kLow), "");
  EXPECT_EQ(Report("upload", kLow, 2), "finding");
  EXPECT_EQ(Report("sweep", kMedium, 3), "escalated");
  const v1::Incident& incident = *tracker_.Find(1);
  EXPECT_EQ(incident.severity(), v1::SEVERITY_HIGH);
  EXPECT_EQ(FromProto(incident.raised()) - FromProto(incident.opened()), hours(1));
  const Json eve = ToEve(*alert_);
  EXPECT_EQ(eve["alert"]["signature_id"], 1'990'002);
  EXPECT_EQ(eve["alert"]["severity"], 1);
  EXPECT_EQ(eve["driftgate"]["incident"]["host"], "10.0.0.5");
}

TEST_F(TrackerTest, TwoLesserFindingsAboutOnePeerNeedAPerson) {
  Report("retrying", kLow, 1);
  EXPECT_EQ(Report("upload", kLow, 2), "");
  EXPECT_EQ(Report("long-connection", kLow, 1), "opened");
}

TEST_F(TrackerTest, AHostWithAHundredPeersRaisesAFewAlerts) {
  int alerts = 0;
  for (int peer = 0; peer < 100; ++peer) alerts += Report("beacon", kMedium, peer).empty() ? 0 : 1;
  EXPECT_EQ(alerts, IncidentTracker::kAlertsOfAKind);
  EXPECT_EQ(tracker_.Find(1)->findings_size(), IncidentTracker::kMaxFindingsOfAKind);
  EXPECT_EQ(Report("beacon", v1::SEVERITY_HIGH, 200), "escalated");
}

TEST_F(TrackerTest, ADismissalCoversMoreOfTheSameAndNothingElse) {
  Report("sweep", kMedium, 1);
  Report("beacon", kMedium, 1);
  Settle(1, v1::INCIDENT_STATE_DISMISSED);
  EXPECT_EQ(Report("beacon", kMedium, 1), "");
  EXPECT_EQ(Report("sweep", kMedium, 2), "");
  EXPECT_EQ(Report("beacon", kMedium, 2), "opened");
  EXPECT_EQ(alert_->incident().id(), 2);
  EXPECT_EQ(Report("beacon", kMedium, 1), "");
  EXPECT_EQ(tracker_.Find(2)->findings_size(), 1);
}

TEST_F(TrackerTest, WhatComesBackAfterAnIncidentIsClosedIsANewOne) {
  Report("beacon", kMedium);
  Settle(1, v1::INCIDENT_STATE_CLOSED);
  EXPECT_EQ(Report("beacon", kMedium), "opened");
  EXPECT_EQ(alert_->incident().id(), 2);
}

TEST_F(TrackerTest, OnlyAnIncidentThatNeedsNobodyClosesByItself) {
  Report("beacon", kLow, 1, "10.0.0.1");
  Report("beacon", kMedium, 1, "10.0.0.2");
  tracker_.Expire(now_ + days(8));
  EXPECT_EQ(tracker_.Find(1)->state(), v1::INCIDENT_STATE_CLOSED);
  EXPECT_EQ(tracker_.Find(2)->state(), v1::INCIDENT_STATE_OPEN);
}

TEST_F(TrackerTest, TheModelAloneRaisesOnlyAFewIncidentsADay) {
  for (int host = 1; host <= 5; ++host)
    EXPECT_EQ(Report("model", kMedium, 1, fmt::format("10.0.0.{}", host)),
              host <= 3 ? "opened" : "");
  now_ += days(1);
  EXPECT_EQ(Report("model", kMedium, 1, "10.0.0.5"), "opened");
}

TEST_F(TrackerTest, TheListIsPagedByUrgencyAndFiltered) {
  for (int host = 1; host <= 5; ++host)
    Report("beacon", host % 2 == 0 ? kMedium : kLow, 1, fmt::format("10.0.0.{}", host));
  Settle(4, v1::INCIDENT_STATE_DISMISSED);
  ASSERT_OK(Store::OpenTemporary().value()->Transact([&](IncidentTable& table) {
    for (const IncidentTracker::Change& change : tracker_.Changes())
      table.Put(change.incident, true);
    const auto ids = [&](v1::ListIncidentsRequest request) {
      std::vector<int64_t> listed;
      do {
        const v1::ListIncidentsResponse page = table.List(request, 2).value();
        for (const v1::Incident& incident : page.incidents()) listed.push_back(incident.id());
        request.set_page_token(page.next_page_token());
      } while (!request.page_token().empty());
      return listed;
    };
    v1::ListIncidentsRequest request;
    EXPECT_THAT(ids(request), ElementsAre(2, 5, 3, 1, 4));
    request.set_host("10.0.0.0/30");
    EXPECT_THAT(ids(request), ElementsAre(2, 3, 1));
    request.set_severity(kMedium);
    EXPECT_THAT(ids(request), ElementsAre(2));
    return absl::OkStatus();
  }));
}

// A beacon, a sweep, guessing and an upload, among other flows.
std::vector<FlowRecord> MixedTraffic() {
  Random random(1, "traffic");
  std::vector<FlowRecord> flows;
  for (int i = 0; i < 2400; ++i) {
    const std::string other = fmt::format("10.0.1.{}", random.Below(250));
    const std::array<Talk, 5> talks = {{
        {.port = 4444},
        {.client = "10.0.0.6", .server = other, .port = 445, .outcome = v1::OUTCOME_REFUSED},
        {.client = "203.0.113.9", .server = "10.0.0.7", .port = 22, .up = 2000},
        {.client = "10.0.0.8", .server = "198.51.100.8", .port = 990, .up = 900'000},
        {.client = other, .server = fmt::format("198.18.0.{}", random.Below(20))},
    }};
    Talk talk = talks[i % talks.size()];
    talk.at = i * seconds(6);
    talk.client_port = 40'000 + i;
    flows.push_back(talk.Record());
  }
  return flows;
}

// With a seed, in batches of any size and with restarts between them.
std::string IncidentsOfMixedTraffic(std::optional<uint64_t> seed) {
  Random random(seed.value_or(0), "batches");
  std::optional<Detection> detection(std::in_place, DetectionOptions());
  IncidentTracker tracker({});
  std::vector<std::string> records;
  FlowBatch batch{v1::FeatureSchema()};
  const auto flush = [&] {
    std::vector<const Kind*> reasons;
    detection->Observe(batch, {}, reasons);
    batch.Reset({});
    for (const internal::Report& report : detection->TakeReports()) tracker.Add(report);
  };
  for (const FlowRecord& flow : MixedTraffic()) {
    batch.record(batch.Add()) = flow;
    if (!seed || random.Below(100) > 0) continue;
    flush();
    std::ranges::move(detection->tables().Save(/*whole=*/false), std::back_inserter(records));
    if (random.Below(4) > 0) continue;
    detection.emplace(DetectionOptions());
    for (const std::string& record : records) EXPECT_OK(detection->tables().Restore(record));
  }
  flush();
  Json incidents;
  for (const auto& change : tracker.Changes()) incidents.push_back(ToJson(change.incident));
  EXPECT_EQ(incidents.size(), 4);
  return Dump(incidents, 1);
}

TEST(PipelineTest, NeitherBatchesNorRestartsChangeTheIncidents) {
  const std::string at_once = IncidentsOfMixedTraffic(std::nullopt);
  for (uint64_t seed = 1; seed <= 3; ++seed) EXPECT_EQ(IncidentsOfMixedTraffic(seed), at_once);
}

}  // namespace
}  // namespace driftgate
