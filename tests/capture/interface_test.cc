#include <sched.h>

#include <cstdlib>

#include "lib/capture/capture_source.h"
#include "tests/capture/frames.h"
#include "tests/support/testing.h"
#include "tests/support/udp.h"

namespace driftgate {
namespace {

// Captures on the loopback interface of a network namespace of its own.
class InterfaceTest : public testing::Test {
 protected:
  void SetUp() override {
    if (unshare(CLONE_NEWNET) != 0) GTEST_SKIP() << "a network namespace needs CAP_SYS_ADMIN";
    ASSERT_TRUE(Ip("link set lo up"));
    client_.emplace(1000);
    server_.emplace(2000);
  }
  void TearDown() override { setns(fileno(home_.get()), CLONE_NEWNET); }

  // Runs ip(8) in the namespace.
  static bool Ip(const std::string& arguments) {
    // NOLINTNEXTLINE(bugprone-command-processor,cert-env33-c,concurrency-mt-unsafe): our own words.
    return std::system(("PATH=$PATH:/usr/sbin:/sbin ip " + arguments).c_str()) == 0;
  }

  absl::Status Open(const InterfaceOptions& options, const std::string& name = "lo") {
    ASSIGN_OR_RETURN(source_,
                     OpenInterface(name, options, features_, {.sightings = true}, report_));
    return absl::OkStatus();
  }

  void Poll(Duration wait, Duration later = {}) {
    EXPECT_OK(source_->Poll(batch_, SIZE_MAX, wait, WallTime() + later));
  }

  // Afterwards what was sent has been metered or is in the source's queue.
  void AwaitDelivery() { Poll(std::chrono::seconds(2)); }

  const File home_{std::fopen("/proc/thread-self/ns/net", "re")};
  const FeatureSet& features_ = FeatureSets().front();
  std::optional<LoopbackSocket> client_;
  std::optional<LoopbackSocket> server_;
  ReadReport report_;
  std::unique_ptr<LiveSource> source_;
  FlowBatch batch_{features_.Schema()};
};

TEST_F(InterfaceTest, AFlowComesOutOfASilentLinkAtItsTimeout) {
  ASSERT_OK(Open({}));
  client_->Send(2000, "question");
  AwaitDelivery();
  Poll({}, MeterOptions().idle - std::chrono::seconds(60));
  EXPECT_EQ(batch_.size(), 0);
  Poll({}, MeterOptions().idle + std::chrono::seconds(1));
  ASSERT_EQ(batch_.size(), 1);
  EXPECT_EQ(batch_.record(0).bytes_fwd, 36);
}

TEST_F(InterfaceTest, AStalledReaderDoesNotSplitAFlow) {
  ASSERT_OK(Open({}));
  client_->Send(2000, "question");
  AwaitDelivery();
  Poll({});
  server_->Send(1000, "answer");
  AwaitDelivery();
  Poll({}, std::chrono::hours(1));
  ASSERT_EQ(batch_.size(), 1);
  EXPECT_EQ(batch_.record(0).packets_bwd, 1);
}

TEST_F(InterfaceTest, ADrainGivesWhatPassedTheFilter) {
  ASSERT_OK(Open({.filter = "dst port 1000"}));
  client_->Send(2000, "question");
  server_->Send(1000, "answer");
  source_->Drain();
  Poll({});
  ASSERT_EQ(batch_.size(), 1);
  EXPECT_EQ(batch_.record(0).src_port, 2000);
  EXPECT_EQ(batch_.record(0).packets_bwd, 0);
}

TEST_F(InterfaceTest, ReadsNamesFarIntoAPacket) {
  ASSERT_OK(Open({.filter = "udp"}));
  // In VXLAN, so that a UDP socket can send it.
  client_->Send(4789, Unhex("0800000000000100" + std::string(24, '0') + "0800") +
                          IpPacket(1, 5000, 443, kAck, TlsRecord(ClientHello("far.test"))));
  source_->Drain();
  Poll({});
  ASSERT_EQ(batch_.sightings().size(), 1);
  EXPECT_EQ(std::get<NameSighting>(batch_.sightings()[0].what).name, "far.test");
}

TEST_F(InterfaceTest, CountsSegmentsThatOffloadMergedAsTheyWereOnTheWire) {
  ASSERT_TRUE(Ip("link set lo mtu 1500"));
  ASSERT_OK(Open({.filter = "udp"}));
  // Its header claims 4,000 bytes of payload.
  const std::string merged = IpPacket(1, 5000, 443, kAck, std::string(4000, 'x')).substr(0, 100);
  client_->Send(4789, Unhex("0800000000000100" + std::string(24, '0') + "0800") + merged);
  source_->Drain();
  Poll({});
  ASSERT_EQ(batch_.size(), 1);
  EXPECT_EQ(batch_.record(0).packets_fwd, 3);
  EXPECT_EQ(batch_.record(0).bytes_fwd, 4000 + 3 * 40);
}

TEST_F(InterfaceTest, CountsWhatTheKernelDrops) {
  constexpr int kSent = 10'000;
  ASSERT_OK(Open({.buffer_megabytes = 1}));
  for (int i = 0; i < kSent; ++i) client_->Send(2000, std::string(400, 'x'));
  source_->Drain();
  Poll({});
  ASSERT_EQ(batch_.size(), 1);
  EXPECT_LT(batch_.record(0).packets_fwd, kSent);
  // On loopback the kernel sees each packet twice.
  EXPECT_GE(*batch_.record(0).packets_fwd + report_.skipped.counts().at("kernel_drop"), kSent);
}

TEST_F(InterfaceTest, FailsWhileTheInterfaceIsDown) {
  ASSERT_OK(Open({}));
  ASSERT_TRUE(Ip("link set lo down"));
  for (int i = 0; i < 2; ++i)
    EXPECT_THAT(source_->Poll(batch_, SIZE_MAX, {}, WallTime()), FailsWith("is down"));
  ASSERT_TRUE(Ip("link set lo up"));
  client_->Send(2000, "question");
  Poll({});
  source_->Drain();
  Poll({});
  EXPECT_EQ(batch_.size(), 1);
}

TEST_F(InterfaceTest, FailsWhileTheInterfaceHasNoCarrier) {
  if (!Ip("link add near up type veth peer name far")) GTEST_SKIP() << "the kernel has no veth";
  ASSERT_OK(Open({}, "near"));
  EXPECT_THAT(source_->Poll(batch_, SIZE_MAX, {}, WallTime()), FailsWith("no carrier"));
}

TEST_F(InterfaceTest, AnyMakesEveryInterfacePromiscuousWhileItIsOpen) {
  const auto promiscuous = [](const std::string& name) {
    return Ip("-details link show " + name + " | grep -q 'promiscuity 1'");
  };
  if (!Ip("link add early type veth")) GTEST_SKIP() << "the kernel has no veth";
  ASSERT_OK(Open({}, "any"));
  EXPECT_TRUE(promiscuous("early"));
  ASSERT_TRUE(Ip("link add late type veth"));
  Poll({}, std::chrono::seconds(2));
  EXPECT_TRUE(promiscuous("late"));
  ASSERT_OK(Open({.promiscuous = false}, "any"));
  EXPECT_FALSE(promiscuous("early"));
}

TEST_F(InterfaceTest, WorkersShareTheFlowsAndEachSeesBothDirectionsOnce) {
  constexpr int kClients = 200;
  ASSERT_OK(Open({.buffer_megabytes = 8, .workers = 4}));
  for (int i = 0; i < kClients; ++i) {
    LoopbackSocket client(3000 + i);
    client.Send(2000, "question");
    server_->Send(3000 + i, "answer");
  }
  source_->Drain();
  Poll({});
  ASSERT_EQ(batch_.size(), kClients);
  for (size_t row = 0; row < batch_.size(); ++row) {
    const FlowRecord& flow = batch_.record(row);
    EXPECT_EQ(std::tuple(flow.dest_port, flow.packets_fwd, flow.packets_bwd),
              std::tuple(2000, 1, 1));
  }
}

TEST_F(InterfaceTest, WorkersFailWhileTheInterfaceIsDown) {
  ASSERT_OK(Open({.buffer_megabytes = 1, .workers = 2}));
  ASSERT_TRUE(Ip("link set lo down"));
  absl::Status status;
  for (int i = 0; i < 600 && status.ok(); ++i)
    status = source_->Poll(batch_, SIZE_MAX, std::chrono::milliseconds(50), WallTime());
  EXPECT_THAT(status, FailsWith("is down"));
}

TEST_F(InterfaceTest, NamesWhatIsWrongWithTheInterfaceOrTheFilter) {
  EXPECT_THAT(Open({}, "absent0"), FailsWith("no such interface"));
  EXPECT_THAT(Open({.filter = "port and"}), FailsWith("capture.filter 'port and'"));
}

}  // namespace
}  // namespace driftgate
