#include "lib/activity/activities.h"

#include "lib/base/random.h"
#include "tests/support/testing.h"
#include "tests/support/traffic.h"

namespace driftgate {
namespace {

using std::chrono::hours;
using std::chrono::minutes;
using std::chrono::seconds;

TEST(HomeNetworksTest, AreThePrivateRangesAndWhatIsMarkedUnlessTheyAreGiven) {
  const HomeNetworks by_default;
  for (const char* home : {"10.1.2.3", "172.31.0.1", "192.168.0.1", "100.64.0.1", "fd00::1"})
    EXPECT_TRUE(by_default.Contains(Address(home), false)) << home;
  EXPECT_FALSE(by_default.Contains(Address("172.32.0.1"), false));
  EXPECT_TRUE(by_default.Contains(Address("192.0.2.1"), true));

  const HomeNetworks given = HomeNetworks::Parse({"192.0.2.77/26", " 2001:db8::/32"}).value();
  EXPECT_TRUE(given.Contains(Address("2001:db8::1"), false));
  EXPECT_FALSE(given.Contains(Address("10.0.0.1"), true));
  EXPECT_EQ(given.NetworkOf(Address("192.0.2.100")).ToString(), "192.0.2.64");
  EXPECT_THAT(HomeNetworks::Parse({"office"}), FailsWith("'office' is not an address"));
}

TEST(ConnectionTest, RunsFromTheClientEvenIfTheServerWasSeenFirst) {
  const Talk backwards{.client = "198.51.100.7",
                       .server = "10.0.0.5",
                       .port = 50'000,
                       .up = 9000,
                       .outcome = v1::OUTCOME_MIDSTREAM,
                       .client_port = 443};
  const Connection flow = Connection::Of(backwards.Record(), {}).value();
  EXPECT_EQ(flow.direction, Direction::kOutbound);
  EXPECT_EQ(flow.port, 443);
  EXPECT_EQ(flow.bytes_down, 9000);
}

TEST(ConnectionTest, ALateReplyIsNoFailedAttempt) {
  const Talk late{.client = "10.0.0.1",
                  .server = "10.0.0.5",
                  .port = 50'000,
                  .outcome = v1::OUTCOME_UNANSWERED,
                  .client_port = 53,
                  .proto = kUdp};
  EXPECT_EQ(Connection::Of(late.Record(), {})->result, Connection::Result::kStray);
}

TEST(ConnectionTest, LeavesOutBroadcastAndMulticast) {
  for (const char* server : {"255.255.255.255", "224.0.0.251", "10.0.0.255", "ff02::fb"}) {
    const Talk talk{.server = server, .outcome = v1::OUTCOME_UNANSWERED, .proto = kUdp};
    EXPECT_FALSE(Connection::Of(talk.Record(), {})) << server;
  }
}

TEST(DistinctCountTest, IsExactForFewAndCloseForMany) {
  DistinctCount distinct;
  for (uint64_t i = 0; i < 600; ++i) distinct.Add(i % 200);
  EXPECT_EQ(distinct.count(), 200);
  for (uint64_t i = 0; i < 50'000; ++i) distinct.Add(i);
  EXPECT_NEAR(distinct.count(), 50'000, 7500);
}

TEST(StateTableTest, KeysThatAreUsedOnceNeverPushOutTheOthers) {
  StateTables tables;
  StateTable<int64_t> table(tables, "counts", 100);
  ++table.Get({.name = 1});
  ++table.Get({.name = 1});
  for (uint64_t forged = 2; forged < 10'002; ++forged) ++table.Get({.name = forged});
  EXPECT_EQ(*table.Peek({.name = 1}), 2);
  EXPECT_EQ(tables.tables().at("counts")->size(), 51);
  EXPECT_EQ(tables.tables().at("counts")->evicted(), 10'000 - 50);
}

TEST(StateTableTest, AWholeSaveAndTheChangesSinceRestoreIt) {
  StateTables tables;
  StateTable<std::string> table(tables, "texts", 100);
  table.Get({.client = Address("fd00::1")}) = "old";
  table.Get({.port = 2}) = "kept";
  std::vector<std::string> records = tables.Save(/*whole=*/true);
  EXPECT_THAT(tables.Save(/*whole=*/false), IsEmpty());
  table.Get({.client = Address("fd00::1")}) = "new";
  records.push_back(tables.Save(/*whole=*/false).at(0));

  StateTables later;
  const StateTable<std::string> restored(later, "texts", 100);
  for (const std::string& record : records) ASSERT_OK(later.Restore(record));
  EXPECT_EQ(*restored.Peek({.client = Address("fd00::1")}), "new");
  EXPECT_EQ(*restored.Peek({.port = 2}), "kept");
  EXPECT_THAT(later.Restore("cut short"), FailsWith("damaged"));
}

Rhythm::Summary RhythmOf(const std::function<double()>& next_gap_seconds) {
  Rhythm rhythm;
  Duration at{};
  for (int i = 0; i < 60; ++i)
    rhythm.Add(*Connection::Of(Talk{.at = at += FromSeconds(next_gap_seconds())}.Record(), {}));
  return rhythm.Summarize();
}

TEST(RhythmTest, TellsTimersFromChance) {
  Random random(1, "gaps");
  EXPECT_EQ(RhythmOf([] { return 30; }).timing, Rhythm::Timing::kExact);
  EXPECT_TRUE(RhythmOf([&] { return 45 + 30 * random.Unit(); }).plainly_jittered);
  // A timer that takes turns among several addresses.
  EXPECT_EQ(RhythmOf([&] { return 300.0 * (1 + random.Below(4)); }).timing, Rhythm::Timing::kExact);
  int by_chance = 0;
  for (int i = 0; i < 200; ++i)
    by_chance +=
        RhythmOf([&] { return -100 * std::log(1 - random.Unit()); }).plainly_jittered ? 1 : 0;
  EXPECT_LE(by_chance, 10);
}

TEST(RhythmTest, ABurstIsOneCheckIn) {
  int step = 0;
  EXPECT_EQ(RhythmOf([&] { return ++step % 3 == 0 ? 590 : 5; }).gap, seconds(600));
}

class ActivitiesTest : public testing::Test {
 protected:
  Observation Add(const Talk& talk) {
    flow_ = Connection::Of(talk.Record(), {}).value();
    return activities_.Add(flow_);
  }

  StateTables tables_;
  Activities activities_{tables_, 4096};
  Connection flow_;
};

TEST_F(ActivitiesTest, OneNameOnSeveralAddressesIsOneActivity) {
  activities_.Add(NameSighting{.time = Monday(),
                               .client = Address("10.0.0.5"),
                               .name = "www.example.co.uk",
                               .addresses = {Address("192.0.2.1"), Address("192.0.2.2")}});
  Add({.server = "192.0.2.1"});
  EXPECT_EQ(Add({.server = "192.0.2.2"}).activity.flows, 2);
  const Observation neighbour = Add({.client = "10.0.0.6", .server = "192.0.2.1"});
  EXPECT_EQ(neighbour.name->text, "www.example.co.uk");
  EXPECT_EQ(neighbour.peer.hosts.count(), 2);
  EXPECT_EQ(RegisteredDomain("www.example.co.uk"), "example.co.uk");
}

TEST_F(ActivitiesTest, AScanFoldsIntoOneActivityAndSoDoProbes) {
  for (int i = 0; i < 1000; ++i) {
    const std::string other = fmt::format("198.18.{}.{}", i / 250, i % 250);
    Add({.server = other, .port = 23, .outcome = v1::OUTCOME_UNANSWERED});
    Add({.client = other, .server = "10.0.0.9", .outcome = v1::OUTCOME_UNANSWERED});
  }
  EXPECT_EQ(tables_.tables().at("activities")->size(), 65);
  EXPECT_EQ(tables_.tables().at("inbound_activities")->size(), 1);
}

TEST_F(ActivitiesTest, ThePiecesOfALongConnectionAreOneSessionAndNoCheckIns) {
  Add({.lasting = minutes(2)});
  for (int piece = 1; piece < 30; ++piece)
    Add({.at = piece * minutes(2), .lasting = minutes(2), .outcome = v1::OUTCOME_MIDSTREAM});
  const Activity& activity = Add({.at = minutes(59), .client_port = 50'001}).activity;
  EXPECT_EQ(activity.session.duration(), hours(1));
  EXPECT_EQ(activity.rhythm.check_ins(), 2);
}

}  // namespace
}  // namespace driftgate
