#include "daemon/outputs/shapes.h"

#include "daemon/outputs/output_plan.h"
#include "tests/support/testing.h"

namespace driftgate {
namespace {

Announcement Saying(const std::string& summary) {
  v1::Alert alert;
  alert.mutable_incident()->mutable_finding()->set_kind("beacon");
  alert.mutable_incident()->mutable_finding()->set_summary(summary);
  return Announcement::Of(alert, "");
}

TEST(ShapesTest, NamesFromTrafficStayText) {
  const Announcement announcement =
      Saying("<!channel> [a](https://bad.example) {{DATE(x)}}\n&amp; 1.5 MB.");
  const Json slack = SlackMessage(announcement)["blocks"][1]["text"];
  EXPECT_EQ(slack["type"], "plain_text");
  const std::string text = slack["text"].get<std::string>();
  EXPECT_THAT(text, testing::StartsWith("&lt;!channel&gt; [a](https[:]//bad[.]example)"));
  EXPECT_THAT(text, testing::EndsWith("&amp;amp; 1.5 MB."));
  EXPECT_EQ(text.find('\n'), std::string::npos);
  const Json run = TeamsMessage(announcement)["attachments"][0]["content"]["body"][1]["inlines"][0];
  EXPECT_EQ(run["type"], "TextRun");
  EXPECT_THAT(run["text"].get<std::string>(), testing::HasSubstr("bad[.]example) ((DATE(x)))"));
}

TEST(ShapesTest, ALongSummaryFitsSlack) {
  const Json message = SlackMessage(Saying(std::string(1000, '&')));
  EXPECT_LE(message["blocks"][1]["text"]["text"].get<std::string>().size(), 3000);
}

TEST(ShapesTest, TheHostChoosesTheShapeAndIsShownWithoutSecrets) {
  for (const auto& [entry, key, shown] : std::vector<std::array<std::string, 3>>{
           {"https://hooks.slack.com/services/a", "blocks", "https://*.slack.com/..."},
           {"https://hooks.slack.com/services/a format=json", "alert", "https://*.slack.com/..."},
           {"https://a.b.environment.api.powerplatform.com:443/c?sig=d", "attachments",
            "https://*.powerplatform.com:443/..."},
           {"https://hooks.slack.com@example.org?a", "alert", "https://example.org/..."},
           {"http://[::1]:81/a", "alert", "http://[::1]:81/..."}}) {
    const OutputPlan plan = PlanOutputs({.webhooks = {entry}}).front();
    EXPECT_TRUE(Json::parse(plan.shape(Saying("a"))).contains(key)) << entry;
    EXPECT_EQ(plan.path, shown);
  }
}

}  // namespace
}  // namespace driftgate
