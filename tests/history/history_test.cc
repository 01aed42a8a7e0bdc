#include <map>

#include "lib/base/random.h"
#include "lib/history/activity_search.h"
#include "lib/history/history_backup.h"
#include "lib/history/history_format.h"
#include "lib/history/history_table.h"
#include "lib/history/outbox.h"
#include "lib/store/store.h"
#include "tests/support/testing.h"

namespace driftgate {
namespace {

using std::chrono::days;
using std::chrono::hours;
using std::chrono::minutes;
using Request = v1::ListActivitiesRequest;

constexpr Time kMonday = *FromEpochSeconds(1'767'571'200);

HourSummary Summary(uint64_t activity, const std::string& host, const std::string& peer, Time start,
                    int64_t flows = 1, const std::string& name = "") {
  return {.activity = activity,
          .host = *IpAddress::Parse(host),
          .peer = *IpAddress::Parse(peer),
          .port = 443,
          .proto = kTcp,
          .name = name,
          .counts = {flows, 0, 100 * flows, 1000 * flows, start, start + minutes(1)}};
}

class HistoryTest : public testing::Test {
 protected:
  void Write(const std::function<void(HistoryTable&)>& write) {
    store_->SetTime(now_);
    const auto work = [&](HistoryTable& history) {
      write(history);
      return absl::OkStatus();
    };
    ASSERT_OK(store_->Transact(work, Durability::kDeferred));
  }
  void Add(const std::vector<HourSummary>& summaries) {
    Write([&](HistoryTable& history) { history.Add(summaries, limit_, now_.wall); });
  }
  void Prune() {
    Write([&](HistoryTable& history) {
      while (history.PruneSome(options_, now_.wall)) {
      }
    });
  }
  void Pass(Duration span) {
    now_.wall += span;
    now_.uptime += span;
  }

  // All pages.
  absl::StatusOr<std::vector<v1::Activity>> List(Request request = {}, int page_size = 200) {
    std::vector<v1::Activity> all;
    RETURN_IF_ERROR(store_->Read([&](const ActivitySearch& search) -> absl::Status {
      do {
        ASSIGN_OR_RETURN(const auto page, search.List(request, page_size));
        all.insert(all.end(), page.activities().begin(), page.activities().end());
        request.set_page_token(page.next_page_token());
      } while (!request.page_token().empty());
      return absl::OkStatus();
    }));
    return all;
  }
  static Request Where(const std::string& host, const std::string& peer = "",
                       const std::string& name = "") {
    Request request;
    request.set_host(host);
    request.set_peer(peer);
    request.set_name(name);
    return request;
  }
  // Of each activity, from the most.
  std::vector<int64_t> Flows(Request request = {}) {
    request.set_order(v1::ACTIVITY_ORDER_FLOWS);
    const std::vector<v1::Activity> found = List(request).value();
    std::vector<int64_t> flows;
    for (const v1::Activity& activity : found) flows.push_back(activity.flows());
    return flows;
  }

  Scratch scratch_;
  std::unique_ptr<Store> store_ = Store::Open(scratch_.Path("history.db"), HistoryFormat()).value();
  MachineTime now_{kMonday + days(400), {}, "boot"};
  HistoryOptions options_;
  GrowthLimit limit_;
};

TEST_F(HistoryTest, ANameFindsItsSubdomainsAndNoLookAlike) {
  int64_t flows = 0;
  for (const char* name : {"example.com", "a.b.example.com", "notexample.com", "x-example.com",
                           "example.com.test", "%'_.com"}) {
    ++flows;
    Add({Summary(flows, "10.0.0.1", "192.0.2.1", kMonday, flows, name)});
  }
  for (const char* typed : {"example.com", " Example.COM. ", "*.example.com", ".example.com"})
    EXPECT_THAT(Flows(Where("", "", typed)), ElementsAre(2, 1)) << typed;
  EXPECT_THAT(Flows(Where("", "", "%'_.com")), ElementsAre(6));
  EXPECT_EQ(List(Where("", "", "b.example.com"))->at(0).name(), "a.b.example.com");
}

TEST_F(HistoryTest, APeerHasOnlyItsOwnFlowsOfANamedActivity) {
  Add({Summary(1, "10.0.0.1", "192.0.2.1", kMonday, 3, "example.com"),
       Summary(1, "10.0.0.1", "192.0.2.2", kMonday + hours(1), 4, "example.com")});
  EXPECT_THAT(Flows(), ElementsAre(7));
  EXPECT_EQ(List()->at(0).peer(), "192.0.2.2");
  EXPECT_THAT(Flows(Where("", "192.0.2.1")), ElementsAre(3));
}

TEST_F(HistoryTest, ANetworkHasAddressesOfItsOwnVersion) {
  Add({Summary(1, "10.0.0.1", "192.0.2.1", kMonday, 1),
       Summary(2, "10.0.1.255", "192.0.2.1", kMonday, 2),
       Summary(3, "10.0.2.0", "192.0.2.1", kMonday, 3),
       Summary(4, "a00:1::1", "2001:db8::1", kMonday, 4)});
  EXPECT_THAT(Flows(Where("10.0.0.9/23")), ElementsAre(2, 1));
  EXPECT_THAT(Flows(Where("::/0")), ElementsAre(4));
  EXPECT_THAT(Flows(Where("", "2001:DB8:0::1")), ElementsAre(4));
}

TEST_F(HistoryTest, SaysWhatIsWrongWithASearch) {
  EXPECT_THAT(List(Where("10.0.0")), FailsWith("not an address"));
  EXPECT_THAT(List(Where("", "example.com")), FailsWith("searched by name"));
  EXPECT_THAT(List(Where("", "", "192.0.2.1")), FailsWith("searched by host or peer"));
  Request request;
  request.set_page_token("7");
  EXPECT_THAT(List(request), FailsWith("not a page token"));
  request.set_id("12");
  EXPECT_THAT(List(request), FailsWith("16 hex digits"));
  request.Clear();
  *request.mutable_from() = *request.mutable_until() = ToProto(kMonday);
  EXPECT_THAT(List(request), FailsWith("later than"));
}

// Days arrive in any order and in pieces, and some are pruned again.
TEST_F(HistoryTest, EveryOrderPeriodAndPageAgreesWithPlainSums) {
  Random random(1, "history");
  std::vector<HourSummary> kept;
  for (int round = 0; round < 6; ++round) {
    std::vector<HourSummary> added;
    for (int i = 0; i < 120; ++i) {
      // The even days are written only at first.
      const int64_t day = 2 * random.Below(4) + (round < 2 ? 0 : 1);
      const Time start = kMonday + days(day) + minutes(random.Below(1440));
      added.push_back(Summary(Mix(random.Below(40)), "10.0.0.1",
                              fmt::format("192.0.2.{}", random.Below(3)), start,
                              1 + random.Below(3)));
      if (random.Unit() < 0.1) added.back().counts.last_seen += days(3);
      if (round >= 2) kept.push_back(added.back());
    }
    Add(added);
    if (round == 1) Pass(days(91));
  }
  Prune();

  for (int trial = 0; trial < 40; ++trial) {
    const Time from = trial < 4 ? Time() : kMonday + hours(random.Below(150));
    const Time until = trial < 8 ? Time::max() : from + hours(1 + random.Below(100));
    Request request;
    request.set_order(static_cast<v1::ActivityOrder>(trial % 4));
    *request.mutable_from() = ToProto(from);
    if (until != Time::max()) *request.mutable_until() = ToProto(until);
    std::map<std::string, FlowCounts> sums;
    for (const HourSummary& one : kept) {
      if (one.counts.first_seen >= from && one.counts.first_seen < until)
        sums[fmt::format("{:016x}", one.activity)].Add(one.counts);
    }
    const std::vector<v1::Activity> found = List(request, 7).value();
    ASSERT_EQ(found.size(), sums.size());
    std::vector<int64_t> values;
    for (const v1::Activity& activity : found) {
      const FlowCounts sum = std::exchange(sums[activity.id()], {});
      EXPECT_EQ(std::tuple(activity.flows(), activity.bytes(), FromProto(activity.first_seen()),
                           FromProto(activity.last_seen())),
                std::tuple(sum.flows, sum.bytes(), sum.first_seen, sum.last_seen));
      values.push_back(std::array<int64_t, 4>{0, activity.last_seen().seconds(), activity.flows(),
                                              activity.bytes()}[trial % 4]);
    }
    EXPECT_TRUE(std::ranges::is_sorted(values, std::greater()));
  }
}

TEST_F(HistoryTest, AddsAHostsFlowsUpByTheHour) {
  Add({Summary(1, "10.0.0.1", "192.0.2.1", kMonday + minutes(5), 1),
       Summary(2, "10.0.0.1", "192.0.2.2", kMonday + minutes(59), 2),
       Summary(2, "10.0.0.1", "192.0.2.2", kMonday + hours(25), 4),
       Summary(2, "10.0.0.1", "192.0.2.2", kMonday + hours(26), 8),
       Summary(3, "10.0.0.2", "192.0.2.2", kMonday, 16)});
  std::vector<std::pair<Time, int64_t>> found;
  ASSERT_OK(store_->Read([&](const ActivitySearch& search) -> absl::Status {
    v1::ListActivityHoursRequest request;
    EXPECT_THAT(search.Hours(request), FailsWith("say whose"));
    request.set_host("10.0.0.1");
    *request.mutable_from() = ToProto(kMonday + minutes(30));
    *request.mutable_until() = ToProto(kMonday + hours(25) + minutes(1));
    ASSIGN_OR_RETURN(const auto response, search.Hours(request));
    for (const auto& hour : response.hours())
      found.emplace_back(FromProto(hour.start()), hour.flows());
    return absl::OkStatus();
  }));
  EXPECT_THAT(found, ElementsAre(Pair(kMonday, 3), Pair(kMonday + hours(25), 4)));
}

TEST_F(HistoryTest, AgesFromArrivalAndNotByTheWallClock) {
  Add({Summary(1, "10.0.0.1", "192.0.2.1", kMonday - days(3000))});
  now_.wall += days(1000);
  Pass(days(89));
  Prune();
  EXPECT_THAT(Flows(), ElementsAre(1));
  now_.wall -= days(2000);
  Pass(days(2));
  Prune();
  EXPECT_THAT(Flows(), IsEmpty());
}

TEST_F(HistoryTest, PastItsSizeTheDaysThatCameFirstGoWhole) {
  for (const int day : {5, 1, 3}) {
    std::vector<HourSummary> summaries;
    for (int i = 0; i < 5000; ++i) {
      summaries.push_back(Summary(day * 10'000 + i, fmt::format("10.0.{}.{}", day, i % 2),
                                  "192.0.2.1", kMonday + days(day)));
    }
    Add(summaries);
    Pass(hours(1));
  }
  options_.max_megabytes = 2;
  Prune();
  EXPECT_THAT(Flows(Where("10.0.5.0/24")), IsEmpty());
  EXPECT_EQ(Flows(Where("10.0.1.0/24")).size(), 5000);
  options_.max_megabytes = 0;
  Prune();
  EXPECT_THAT(Flows(Where("10.0.1.0/24")), IsEmpty());
  EXPECT_EQ(Flows(Where("10.0.3.0/24")).size(), 5000);
}

TEST_F(HistoryTest, ForgedHostsAndEndlessPeersAreFoldedAndStillCounted) {
  Add({Summary(0, "10.0.0.1", "192.0.2.1", kMonday - hours(1))});
  std::vector<HourSummary> flood;
  for (int i = 0; i < GrowthLimit::kNewHosts + 7; ++i)
    flood.push_back(Summary(Mix(i), fmt::format("fd00::{:x}", i), "2001:db8::1", kMonday));
  for (int i = 0; i < GrowthLimit::kNewSeriesOfAHost + 5; ++i)
    flood.push_back(Summary(1 + i, "10.0.0.1", "192.0.2.2", kMonday));
  Add(flood);
  Add({Summary(0, "10.0.0.1", "192.0.2.1", kMonday)});
  EXPECT_THAT(Flows(Where("0.0.0.0")), ElementsAre(7));
  EXPECT_THAT(Flows(Where("10.0.0.1", "192.0.2.1")), ElementsAre(2));
  EXPECT_EQ(Flows(Where("10.0.0.1")).at(0), 5);
  Write([](HistoryTable& history) { EXPECT_EQ(history.Describe().folded_flows(), 12); });
}

TEST_F(HistoryTest, ABackupHasItAfterTheStateStoreOrNotAtAll) {
  Add({Summary(1, "10.0.0.1", "192.0.2.1", kMonday, 3)});
  ASSERT_OK(store_->BackUp(scratch_.Path("second")));
  ASSERT_OK(Store::Open(scratch_.Path("state.db")).value()->BackUp(scratch_.Path("first")));
  const std::string whole = ReadFile(scratch_.Path("first"), 1 << 20).value() +
                            ReadFile(scratch_.Path("second"), 1 << 20).value();
  const std::string restored = scratch_.Path("restored.db");
  ASSERT_OK(ExtractHistory(scratch_.Path("first"), restored));
  EXPECT_THAT(ExtractHistory(scratch_.Write("cut", whole.substr(0, whole.size() - 9)), restored),
              FailsWith("cut short"));
  EXPECT_FALSE(std::filesystem::exists(restored));
  ASSERT_OK(ExtractHistory(scratch_.Write("whole", whole), restored));
  EXPECT_OK(Store::OpenCopy(scratch_.Path("whole"), scratch_.Path("copy.db")));
  store_ = Store::Open(restored, HistoryFormat()).value();
  EXPECT_THAT(Flows(), ElementsAre(3));
}

internal::HourSummaries OneSummary(int64_t flows) {
  internal::HourSummaries summaries;
  internal::HourSummary& summary = *summaries.add_summaries();
  summary.set_host("\x0a\x01\x01\x01");
  summary.set_flows(flows);
  return summaries;
}

TEST(HistoryOutboxTest, GoesOnAfterTheMarkAndCountsWhatItDropped) {
  ASSERT_OK(Store::OpenTemporary().value()->Transact([](HistoryOutbox& outbox) {
    HourTally tally;
    outbox.Add(OneSummary(1), "run", 1);
    const HistoryOutbox::Place first = outbox.Read(0, 100, tally);
    EXPECT_EQ(tally.Take().at(0).counts.flows, 1);
    // The history has the first, and the daemon died before it was removed.
    outbox.Add(OneSummary(2), "run", 2);
    outbox.Add(OneSummary(4), "next run", 1);
    EXPECT_EQ(outbox.Read(first.mark, 100, tally).id, outbox.LastId());
    EXPECT_EQ(tally.Take().at(0).counts.flows, 6);

    outbox.RemoveThrough(first.id);
    const int64_t room = outbox.Bytes();
    for (const int flows : {8, 16, 32}) outbox.Add(OneSummary(flows), "next run", flows, room);
    outbox.Read(first.mark, 100, tally);
    EXPECT_EQ(tally.lost_flows(), 2 + 4 + 8);
    EXPECT_EQ(tally.Take().at(0).counts.flows, 16 + 32);
    return absl::OkStatus();
  }));
}

TEST(HourTallyTest, RefusesWhatNoSensorMakes) {
  using Message = internal::HourSummary;
  EXPECT_OK(CheckSummaries(OneSummary(1)));
  for (const auto spoil :
       {+[](Message& one) { one.set_peer(std::string(17, 'x')); },
        +[](Message& one) { one.set_name("a\nb"); }, +[](Message& one) { one.set_direction(4); },
        +[](Message& one) { one.set_bytes_up(INT64_MAX); }, +[](Message& one) { one.set_flows(0); },
        +[](Message& one) { one.set_first_seen(-1); }}) {
    internal::HourSummaries summaries = OneSummary(1);
    spoil(*summaries.mutable_summaries(0));
    EXPECT_THAT(CheckSummaries(summaries), FailsWith("a summary's"));
  }
}

}  // namespace
}  // namespace driftgate
