#include "daemon/http/request_json.h"

#include <cmath>

#include "driftgate/v1/flow_service.pb.h"
#include "driftgate/v1/label_service.pb.h"
#include "driftgate/v1/model_service.pb.h"
#include "tests/support/testing.h"

namespace driftgate {
namespace {

template <typename Request>
absl::StatusOr<Request> FromJson(std::string_view text) {
  Request request;
  RETURN_IF_ERROR(MergeJson(text, request));
  return request;
}

constexpr auto kBatchFrom = FromJson<v1::ScoreFlowsRequest>;
constexpr auto kLabelsFrom = FromJson<v1::SubmitLabelsRequest>;

TEST(RequestJsonTest, ReadsWhatToJsonWrites) {
  const std::string text =
      R"({"batch_id":"é\"","schema":{"feature_set":"","numbers":["a","b"],"texts":[]},)"
      R"("flows":[{"src_port":0,"start":"2026-01-31T09:30:00.250000Z",)"
      R"("bytes_fwd":18446744073709551615,"label":"attack","numbers":[-0.1,null],"texts":["x"]}],)"
      R"("sightings":[]})";
  const v1::ScoreFlowsRequest batch = kBatchFrom(text).value();
  EXPECT_TRUE(std::isnan(batch.flows(0).numbers(1)));
  EXPECT_EQ(Dump(ToJson(batch)), text);
}

TEST(RequestJsonTest, TakesNullsOffsetsAndWholeNumbersWithAPoint) {
  EXPECT_EQ(Dump(ToJson(kBatchFrom(R"({"schema": null, "flows": [{"proto": 6.0, "texts": null,
                                       "end": "2026-01-31T10:30:00+01:00"}]})")
                            .value()
                            .flows(0))),
            R"({"proto":6,"end":"2026-01-31T09:30:00.000000Z","numbers":[],"texts":[]})");
}

TEST(RequestJsonTest, NamesTheFieldThatDoesNotFit) {
  for (const auto& [flow, error] : std::vector<std::pair<std::string, std::string>>{
           {R"({"dest_prot": 1})", "flows[1]: Flow has no field 'dest_prot'; did you mean 'dest_p"},
           {R"({"proto": -1})", "flows[1].proto: expected a whole number of 32 bits, not negative"},
           {R"({"proto": 4294967296})", "flows[1].proto: expected a whole number"},
           {R"({"proto": 6.5})", "flows[1].proto: expected a whole number"},
           {R"({"proto": "6"})", "not '6'"},
           {R"({"proto": 6, "proto": 17})", "flows[1].proto: it is given twice"},
           {R"({"label": "ATTACK"})", "flows[1].label: expected one of benign, attack, unsure"},
           {R"({"start": "today"})", "flows[1].start: expected a time such as"},
           {R"({"start": {"seconds": 1}})", "not an object"},
           {R"({"numbers": 1})", "flows[1].numbers: expected a list, not 1"},
           {R"({"numbers": [1, "x"]})", "flows[1].numbers[1]: expected a number, not 'x'"},
           {R"({"texts": [null]})", "flows[1].texts[0]: expected a string, not null"},
           {"7", "flows[1]: expected an object, not 7"},
       }) {
    EXPECT_THAT(kBatchFrom(R"({"flows": [{}, )" + flow + "]}"), FailsWith(error));
  }
  EXPECT_THAT(kLabelsFrom(R"({"labels": [{"flow_id": "a", "source_id": "b"}]})"),
              FailsWith("labels[0].source_id: flow_id is given too"));
  EXPECT_THAT(kLabelsFrom(R"({"labels": {}})"), FailsWith("labels: expected a list"));
}

TEST(RequestJsonTest, RefusesWhatIsNotOneJsonObject) {
  EXPECT_THAT(kLabelsFrom("[]"), FailsWith("the body: expected an object, not a list"));
  for (const char* text : {"{", "{} {}", "author=me", "{\"author\": \"\xff\"}"})
    EXPECT_THAT(kLabelsFrom(text), FailsWith("not valid JSON at byte"));
}

TEST(RequestJsonTest, StopsAtTheFirstLevelThatTheMessageLacks) {
  EXPECT_THAT(kLabelsFrom(R"({"labels": )" + std::string(1 << 20, '[')),
              FailsWith("labels[0]: expected an object, not a list"));
}

TEST(RequestJsonTest, BoundsTheObjects) {
  std::string flows = R"({"flows": [{})";
  for (int i = 1; i < kMaxJsonObjects; ++i) flows += ",{}";
  EXPECT_OK(kBatchFrom(flows + "]}"));
  EXPECT_THAT(kBatchFrom(flows + ",{}]}"), FailsWith("over the limit of 32768 objects"));
}

TEST(RequestJsonTest, ReadsParametersByTheirFieldsTypes) {
  v1::FindFlowsRequest find;
  EXPECT_OK(MergeParameter("id", "17", find));
  EXPECT_OK(MergeParameter("port", "443", find));
  EXPECT_OK(MergeParameter("alerts_only", "true", find));
  EXPECT_OK(MergeParameter("from", "1970-01-01T00:01:00Z", find));
  EXPECT_EQ(find.ShortDebugString(),
            R"(port: 443 from { seconds: 60 } id: "17" alerts_only: true)");
  EXPECT_THAT(MergeParameter("port", "http", find), FailsWith("'port': expected a whole number"));
  EXPECT_THAT(MergeParameter("id", "\xff", find), FailsWith("not UTF-8"));
  EXPECT_THAT(MergeParameter("from.seconds", "1", find), FailsWith("from has no fields"));
  EXPECT_THAT(MergeParameter("pagesize", "1", find), FailsWith("did you mean 'page_size'"));

  v1::ImportModelRequest import;
  EXPECT_OK(MergeParameter("actor.reason", "why", import));
  EXPECT_EQ(import.actor().reason(), "why");
}

}  // namespace
}  // namespace driftgate
