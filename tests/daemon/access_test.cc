#include "daemon/access/access.h"

#include "lib/base/codec.h"
#include "tests/support/testing.h"

namespace driftgate {
namespace {

class AccessTest : public testing::Test {
 protected:
  AccessTest() {
    TokensByHash tokens;
    for (int number = 0; number < 10; ++number)
      tokens[Sha256(std::to_string(number))].set_role(v1::ROLE_OPERATOR);
    access_.SetTokens(tokens);
  }

  absl::StatusOr<Access::Pass> Call(int token, std::string_view rpc) {
    return access_.Admit({.authorization = fmt::format("Bearer {}", token)}, rpc, now_);
  }

  int CallsUntilRefused() {
    int calls = 0;
    while (Call(0, "GetStatus").ok()) ++calls;
    return calls;
  }

  Access access_;
  Time now_{std::chrono::days(20'000)};
};

TEST_F(AccessTest, AnRpcWithNoRuleIsRefusedEvenToOperators) {
  EXPECT_OK(Call(0, "Promote"));
  EXPECT_TRUE(absl::IsPermissionDenied(Call(0, "PromoteQuietly").status()));
  EXPECT_TRUE(absl::IsPermissionDenied(
      access_.Admit({.on_socket = true}, "PromoteQuietly", now_).status()));
}

TEST_F(AccessTest, ATokenSavesUpTwoSecondsOfCallsAndNoMore) {
  EXPECT_EQ(CallsUntilRefused(), 200);
  now_ += std::chrono::milliseconds(500);
  EXPECT_EQ(CallsUntilRefused(), 50);
  now_ += std::chrono::hours(1);
  EXPECT_EQ(CallsUntilRefused(), 200);
  now_ -= std::chrono::hours(1);
  EXPECT_EQ(CallsUntilRefused(), 0);
  now_ += std::chrono::seconds(1);
  EXPECT_EQ(CallsUntilRefused(), 100);
}

TEST_F(AccessTest, StreamsLeaveRoomForCallsAndForTheSocket) {
  std::vector<Access::Pass> streams;
  for (int i = 0; i < Access::kMaxTokenStreams; ++i)
    streams.push_back(Call(i / 16, "WatchEvents").value());
  EXPECT_THAT(Call(0, "ScoreFlows"), FailsWith("caller is at its limit of 16"));
  EXPECT_THAT(Call(9, "ScoreFlows"), FailsWith("daemon is at its limit of 128"));
  EXPECT_OK(Call(9, "SubmitLabels"));
  EXPECT_OK(access_.Admit({.on_socket = true}, "ScoreFlows", now_));
  streams.pop_back();
  EXPECT_OK(Call(9, "ScoreFlows"));
}

}  // namespace
}  // namespace driftgate
