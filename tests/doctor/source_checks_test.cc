// The causes that take minutes or an overloaded machine to show. tests/e2e/doctor_test.py provokes
// the others in a real daemon.
#include "lib/doctor/source_checks.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

namespace driftgate {
namespace {

using std::chrono::hours, std::chrono::minutes;
using testing::ElementsAre, testing::IsEmpty;

class SourceChecksTest : public testing::Test {
 protected:
  SourceChecksTest() { source_.set_state(v1::SOURCE_STATE_RUNNING); }

  // A minute in which 20 hosts of a network each talk to another server.
  void Talk(Time end, const std::string& network = "10.0.0", uint64_t replies = 5,
            v1::Outcome outcome = v1::OUTCOME_ANSWERED) {
    FlowBatch batch{v1::FeatureSchema()};
    for (int host = 1; host <= 20; ++host) {
      FlowRecord& flow = batch.record(batch.Add());
      flow.src_ip = *IpAddress::Parse(fmt::format("{}.{}", network, host));
      flow.dest_ip = *IpAddress::Parse(fmt::format("198.18.{}.1", host));
      flow.src_port = 50000;
      flow.dest_port = 443;
      flow.proto = kTcp;
      flow.start = end;
      flow.packets_fwd = 5;
      flow.packets_bwd = replies;
      flow.outcome = outcome;
    }
    checks_.Add(batch, now_);
    source_.set_flows(source_.flows() + 20);
    checks_.Tick(source_, now_ += minutes(1));
  }

  std::vector<std::string> Causes() const {
    Problems problems;
    checks_.Check(source_, problems);
    std::vector<std::string> causes;
    for (const v1::Problem& problem : problems.List()) causes.push_back(problem.cause());
    return causes;
  }

  Time now_ = std::chrono::sys_days(std::chrono::year(2026) / 3 / 2);
  v1::SourceStatus source_;
  SourceChecks checks_{std::vector<std::string>()};
};

TEST_F(SourceChecksTest, AClockThatStaysBehindIsWrong) {
  for (int minute = 0; minute < 12; ++minute) Talk(now_ - hours(2));
  EXPECT_THAT(Causes(), ElementsAre("wrong-clock"));
  Talk(now_);
  EXPECT_THAT(Causes(), IsEmpty());
}

TEST_F(SourceChecksTest, ABacklogIsNoWrongClock) {
  const Time start = now_ - hours(1000);
  for (int minute = 0; minute < 30; ++minute) {
    Talk(start + hours(minute));
    EXPECT_THAT(Causes(), IsEmpty());
  }
}

TEST_F(SourceChecksTest, AFloodFromForgedAddressesIsNoFaultOfTheSetUp) {
  Talk(now_);
  for (int wave = 0; wave < 10; ++wave)
    Talk(now_, fmt::format("203.0.{}", wave), /*replies=*/0, v1::OUTCOME_UNANSWERED);
  EXPECT_THAT(Causes(), IsEmpty());
}

TEST_F(SourceChecksTest, AMendedMirrorPortIsForgotten) {
  Talk(now_, "10.0.1", /*replies=*/0);
  Talk(now_, "10.0.2", /*replies=*/0);
  EXPECT_THAT(Causes(), ElementsAre("one-sided-traffic"));
  for (int minute = 0; minute < 15; ++minute) Talk(now_);
  EXPECT_THAT(Causes(), IsEmpty());
}

TEST_F(SourceChecksTest, DropsCountOnlyWhileTheyAreRecent) {
  v1::ReasonCount& drops = *source_.add_skipped();
  drops.set_reason("kernel_drop");
  drops.set_count(5000);
  Talk(now_);
  EXPECT_THAT(Causes(), ElementsAre("dropped-packets"));
  for (int minute = 0; minute < 21; ++minute) Talk(now_);
  EXPECT_THAT(Causes(), IsEmpty());
}

}  // namespace
}  // namespace driftgate
