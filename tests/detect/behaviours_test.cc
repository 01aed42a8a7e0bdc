#include "tests/detect/story.h"

namespace driftgate {
namespace {

constexpr v1::Outcome kSilence = v1::OUTCOME_UNANSWERED;

std::string Neighbour(int number) {
  return fmt::format("10.0.{}.{}", 1 + number / 250, number % 250);
}
std::string Outsider(int number) { return fmt::format("198.18.{}.{}", number / 250, number % 250); }

using Behaviours = Story;

TEST_F(Behaviours, ASweepIsFoundAtItsTwentiethAddress) {
  for (int i = 1; i <= 30; ++i) {
    EXPECT_EQ(Tell({.server = Neighbour(i), .port = 445, .at = seconds(i), .outcome = kSilence}),
              i < 20 ? "" : "sweep");
  }
  EXPECT_EQ(Summary("sweep"),
            "Tried port 445/tcp in vain on 30 home addresses in 29 s; none answered.");
}

TEST_F(Behaviours, ABrowserWhoseLinkIsDownSweepsNothing) {
  for (int i = 0; i < 90; ++i) Tell({.server = Outsider(i), .at = seconds(i), .outcome = kSilence});
  EXPECT_THAT(Found(v1::SEVERITY_INFO), IsEmpty());
}

TEST_F(Behaviours, ASlowPortScanIsFoundAndTracerouteIsNot) {
  for (uint16_t hop = 0; hop < 90; ++hop)
    Tell({.port = static_cast<uint16_t>(33434 + hop), .outcome = kSilence, .proto = kUdp});
  EXPECT_THAT(Found(), IsEmpty());
  for (uint16_t port = 1; port <= 40; ++port)
    Tell({.server = Neighbour(1), .port = port, .at = port * minutes(20), .outcome = kSilence});
  EXPECT_THAT(Found(), ElementsAre("port-scan medium"));
}

TEST_F(Behaviours, AFloodIsManyFailedFlowsOrOneTorrent) {
  Repeat(700, std::chrono::milliseconds(50), {.port = 80, .outcome = kSilence});
  FlowRecord torrent = Talk{.server = Outsider(1), .outcome = kSilence, .proto = kUdp}.Record();
  torrent.packets_fwd = 50'000;
  EXPECT_EQ(Tell(torrent), "flood");
  EXPECT_THAT(Found(), ElementsAre("flood high", "flood high"));
}

TEST_F(Behaviours, ALongSessionAfterGuessesIsASuccess) {
  Talk login{.client = "203.0.113.9", .server = "10.0.0.5", .port = 22, .up = 1900, .down = 2500};
  Repeat(20, seconds(7), login);
  EXPECT_THAT(Found(), ElementsAre("guessing medium"));
  login.at = minutes(3);
  login.down = 400'000;
  Tell(login);
  EXPECT_THAT(Found(), ElementsAre("guessing high", "guessing medium"));
}

TEST_F(Behaviours, AMonitorThatLogsInEachMinuteGuessesNothing) {
  Repeat(200, minutes(1), {.server = Neighbour(1), .port = 22, .up = 3000, .down = 3500});
  EXPECT_THAT(Found(), IsEmpty());
}

TEST_F(Behaviours, ATimerNeedsOtherSignsToBeABeacon) {
  Repeat(200, minutes(15), {.server = Outsider(1)});
  Repeat(200, seconds(64), {.server = Outsider(2), .port = 123, .up = 76, .proto = kUdp});
  EXPECT_THAT(Found(), IsEmpty());
  Repeat(30, seconds(30), {.port = 4444});
  EXPECT_EQ(Tell({.port = 4444, .at = hours(9), .up = 50'000}), "beacon");
  EXPECT_THAT(Found(), ElementsAre("beacon medium"));
}

TEST_F(Behaviours, WhatManyHostsCallIsNoBeacon) {
  for (int i = 0; i < 10; ++i) Tell({.client = Neighbour(i), .port = 4444});
  Repeat(300, seconds(30), {.port = 4444});
  EXPECT_THAT(Found(v1::SEVERITY_INFO), IsEmpty());
}

TEST_F(Behaviours, ABotRetriesWhereAPersonGivesUp) {
  Repeat(15, seconds(20), {.server = Outsider(1), .outcome = kSilence});
  EXPECT_THAT(Found(), IsEmpty());
  Repeat(40, seconds(20), {.port = 6667, .outcome = kSilence});
  EXPECT_THAT(Found(), ElementsAre("retrying medium"));
}

TEST_F(Behaviours, APushChannelIsNoRemoteShell) {
  Tell({.port = 5228, .lasting = hours(70)});
  EXPECT_THAT(Found(v1::SEVERITY_INFO), IsEmpty());
  Tell({.server = Outsider(1), .port = 4444, .lasting = hours(5)});
  EXPECT_THAT(Found(), ElementsAre("long-connection medium"));
}

TEST_F(Behaviours, ASpeedTestIsNoUpload) {
  Tell({.port = 8080, .up = 400'000, .down = 90'000'000});
  Tell({.port = 8080, .at = seconds(20), .up = 90'000'000, .down = 2'000'000});
  EXPECT_THAT(Found(v1::SEVERITY_INFO), IsEmpty());
  Tell({.server = Outsider(1), .port = 9001, .at = hours(2), .up = 900'000'000, .down = 9'000'000});
  EXPECT_THAT(Found(), ElementsAre("upload medium"));
}

TEST_F(Behaviours, TheDomainControllerIsNoTargetOfLateralMovement) {
  const auto administer = [&](const std::string& server) {
    for (const uint16_t port : {445, 5985}) Tell({.server = server, .port = port, .up = 500'000});
  };
  Tell({.server = Neighbour(1), .port = 88});
  for (const uint16_t port : {445, 135})
    Tell({.server = Neighbour(1), .port = port, .up = 500'000});
  EXPECT_THAT(Found(v1::SEVERITY_INFO), IsEmpty());
  administer(Neighbour(2));
  EXPECT_THAT(Found(), ElementsAre("lateral medium"));
}

TEST_F(Behaviours, LongNamesAreATunnelUnlessTheHostConnectsToThem) {
  for (int i = 0; i < 100; ++i) {
    const std::string label = fmt::format("{:048x}", Mix(i));
    Note(NameSighting{.time = Monday(seconds(i)),
                      .client = Address("10.0.0.5"),
                      .name = label + ".cdn.example",
                      .addresses = {Address(Outsider(i))}});
    Tell({.server = Outsider(i), .at = seconds(i)});
  }
  EXPECT_THAT(Found(), IsEmpty());
  for (int i = 0; i < 100; ++i) {
    Note(NameSighting{.time = Monday(seconds(100 + i)),
                      .client = Address("10.0.0.5"),
                      .name = fmt::format("{:048x}.t.example", Mix(i))});
  }
  EXPECT_THAT(Found(), ElementsAre("dns-tunnel medium"));
}

TEST_F(Behaviours, TheInternetsProbesAreOneFindingOfInfo) {
  for (int i = 0; i < 2000; ++i)
    Tell({.client = Outsider(i),
          .server = "10.0.0.5",
          .port = 23,
          .at = i * seconds(30),
          .outcome = kSilence});
  EXPECT_THAT(Found(v1::SEVERITY_INFO), ElementsAre("probed info"));
}

TEST_F(Behaviours, WhatIsFoundInTransitNeedsNobody) {
  Repeat(300, seconds(30), {.client = "203.0.113.9", .port = 4444});
  EXPECT_THAT(Found(v1::SEVERITY_INFO, "203.0.113.9"), ElementsAre("beacon low"));
}

TEST_F(Behaviours, ASignatureOnAReplyIsAboutTheHomeClient) {
  const Talk reply{
      .client = "198.51.100.7", .server = "10.0.0.5", .port = 50'000, .client_port = 80};
  Note(SignatureAlert{
      .flow = reply.Record(), .signature_id = 7, .signature = "Bad\nbot", .severity = 1});
  EXPECT_THAT(Found(), ElementsAre("signature medium"));
  EXPECT_THAT(Summary("signature"), testing::Not(HasSubstr("\n")));
}

TEST_F(Behaviours, TheModelMustAlertOnMostOfAnActivity) {
  int flows = 0;
  hooks_.model_alerts = [&](size_t) { return ++flows % 20 == 0; };
  for (int i = 0; i < 400; ++i) Tell({.at = i * minutes(7)});
  EXPECT_THAT(Found(), IsEmpty());
  hooks_.model_alerts = [](size_t) { return true; };
  Repeat(5, hours(1), {.server = Outsider(1), .at = hours(50)});
  EXPECT_THAT(Found(), ElementsAre("model medium"));
}

TEST_F(Behaviours, ASuppressionKeepsAFindingBackAndChangesNoVerdict) {
  hooks_.is_suppressed = [](const Kind& kind, const FlowRecord&) { return kind.name == "beacon"; };
  Repeat(30, seconds(30), {.port = 4444});
  EXPECT_EQ(Tell({.port = 4444, .at = minutes(15)}), "beacon");
  EXPECT_THAT(Found(v1::SEVERITY_INFO), IsEmpty());
}

TEST(KindsTest, EachHasANameAndASignatureIdOfItsOwn) {
  std::set<std::string_view> names;
  std::set<int> ids;
  for (const Kind& kind : Kinds()) {
    EXPECT_TRUE(names.insert(kind.name).second) << kind.name;
    EXPECT_TRUE(ids.insert(kind.signature_id).second) << kind.name;
  }
}

}  // namespace
}  // namespace driftgate
