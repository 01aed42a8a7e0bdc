#include "lib/labels/holds.h"
#include "lib/labels/opinions.h"
#include "tests/support/site.h"

namespace driftgate {
namespace {

class TeamworkTest : public SiteTest {
 protected:
  void SetUp() override {
    Start();
    for (int windows = 0; windows < 20 && Pending().size() < 3; ++windows)
      Windows(1, Regime::kNew, 0.5, /*answered=*/false);
    for (const OpenRequest& open : Pending()) questions_.push_back(open.request.flow_id());
    ASSERT_GE(questions_.size(), 3);
  }

  std::string Claim(const std::string& analyst, const std::vector<std::string>& skip = {}) {
    return With([&](Tables& t) {
      return holds_.Claim(analyst, skip, t.requests, now_).value_or(v1::LabelRequest()).flow_id();
    });
  }

  void Say(const std::string& analyst, v1::Label label) {
    EXPECT_OK(Relabel([&](Tables& t) {
      t.labels.Add(questions_[0], label, {v1::LABEL_SOURCE_ANALYST, analyst, now_});
      return absl::OkStatus();
    }));
  }

  // The analysts of each disagreement, from the one whose answer is in force.
  std::vector<std::string> Disputants() {
    std::vector<std::string> analysts;
    for (const v1::Disagreement& one : With([](Tables& t) { return Disagreements(t.db); })) {
      for (const v1::Opinion& opinion : one.opinions()) analysts.push_back(opinion.analyst());
    }
    return analysts;
  }

  QuestionHolds holds_;
  std::vector<std::string> questions_;
};

TEST_F(TeamworkTest, EachAnalystKeepsAQuestionOfTheirOwnUntilItIsAnswered) {
  EXPECT_EQ(Claim("kim"), questions_[0]);
  EXPECT_EQ(Claim("lee"), questions_[1]);
  EXPECT_EQ(Claim("kim"), questions_[0]);
  Say("kim", v1::LABEL_BENIGN);
  EXPECT_EQ(Claim("kim"), questions_[2]);
}

TEST_F(TeamworkTest, AQuestionThatIsSkippedReleasedOrLeftGoesToTheNextAnalyst) {
  Claim("kim");
  EXPECT_EQ(Claim("kim", {questions_[0]}), questions_[1]);
  EXPECT_EQ(Claim("lee"), questions_[0]);
  holds_.Release("lee");
  EXPECT_EQ(Claim("max"), questions_[0]);
  now_ += QuestionHolds::kLifetime;
  EXPECT_EQ(Claim("lee"), questions_[0]);
  EXPECT_EQ(With([&](Tables& t) { return holds_.List(t.requests, now_); }).size(), 1);
}

TEST_F(TeamworkTest, ADisagreementStandsUntilEitherAnalystComesRound) {
  Say("kim", v1::LABEL_BENIGN);
  Say("kim", v1::LABEL_ATTACK);
  EXPECT_THAT(Disputants(), testing::IsEmpty());
  Say("lee", v1::LABEL_BENIGN);
  EXPECT_THAT(Disputants(), testing::ElementsAre("lee", "kim"));
  Say("kim", v1::LABEL_BENIGN);
  EXPECT_THAT(Disputants(), testing::IsEmpty());
  Say("lee", v1::LABEL_UNSURE);
  EXPECT_THAT(Disputants(), testing::ElementsAre("lee", "kim"));
  Say("lee", v1::LABEL_BENIGN);
  EXPECT_THAT(Disputants(), testing::IsEmpty());
}

TEST_F(TeamworkTest, AnAnswerAfterUnsureOrARetractionContradictsNobody) {
  Say("kim", v1::LABEL_UNSURE);
  Say("lee", v1::LABEL_ATTACK);
  EXPECT_THAT(Disputants(), testing::IsEmpty());
  Say("lee", v1::LABEL_UNSPECIFIED);
  Say("kim", v1::LABEL_BENIGN);
  EXPECT_THAT(Disputants(), testing::IsEmpty());
}

}  // namespace
}  // namespace driftgate
