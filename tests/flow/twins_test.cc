// Each fast path of lib/flow beside a plain twin.
#include <cmath>

#include "lib/flow/batch.h"
#include "lib/flow/feature_sets.h"
#include "lib/flow/record_json.h"
#include "tests/support/mutation.h"
#include "tests/support/testing.h"

namespace driftgate {
namespace {

TEST(Twins, LogarithmsThatAreLookedUpAreTheCLibrarys) {
  const FeatureSet& features = *FindFeatureSet("counters.v1").value();
  std::vector<double> numbers(features.size);
  for (uint64_t bytes = 0; bytes < 10'000; ++bytes) {
    features.Compute({.packets_fwd = 2, .bytes_fwd = bytes}, {}, numbers);
    ASSERT_EQ(numbers[3], std::log1p(bytes));
    ASSERT_EQ(numbers[5], std::log1p(static_cast<double>(bytes) / 2));
  }
}

// Each part is there three times in four.
void FillAtRandom(FlowRecord& record, Random& random) {
  const auto maybe = [&]<typename Part>(Part& part, const auto& value) {
    if (random.Below(4) > 0) part = static_cast<Part>(value);
  };
  const auto time = [&] { return Time(Duration(random.Below(253'402'300'799'000'000))); };
  maybe(record.src_ip, IpAddress::Parse("10.0.0.200").value());
  maybe(record.dest_ip, IpAddress::Parse("2001:db8::1").value());
  maybe(record.src_port, random.Below(65'536));
  maybe(record.dest_port, random.Below(65'536));
  maybe(record.proto, random.Below(18));
  maybe(record.start, time());
  maybe(record.end, time());
  maybe(record.packets_fwd, random.Below(2));
  maybe(record.packets_bwd, random.Below(100));
  maybe(record.bytes_fwd, random.Below(SIZE_MAX));
  maybe(record.bytes_bwd, random.Below(100'000));
  maybe(record.source_id,
        Mutated("C1", "\"\\\n\x7f<", 2, random) + (random.Below(4) == 0 ? "\u00e9" : ""));
  maybe(record.label, random.Below(v1::Label_ARRAYSIZE));
}

TEST(Twins, RecordsAndVerdictsAreWrittenAsTheirMessagesAre) {
  Random random(1, "records");
  FlowBatch batch{v1::FeatureSchema()};
  for (int i = 0; i < 1000; ++i) {
    batch.Resize(0);
    FillAtRandom(batch.record(batch.Add()), random);
    v1::Flow flow;
    batch.ToProto(0, flow);
    AddCommunityId(flow);
    Json expected = ToJson(flow);
    expected.erase("numbers");
    expected.erase("texts");
    std::string text;
    AppendRecordJson(batch.record(0), text);
    ASSERT_EQ(text, Dump(expected));

    const double score = i % 9 == 0 ? i : random.Normal() * std::pow(10, i % 40 - 20);
    expected.update({{"score", score}, {"alert", score > 0}, {"model_version", i}});
    text.clear();
    AppendVerdictJson(batch.record(0), score, score > 0, i, text);
    ASSERT_EQ(Dump(Json::parse(text)), Dump(expected));
  }
}

TEST(FlowBatch, ARowThatIsUsedAgainBeginsBlank) {
  Random random(1, "records");
  FlowBatch batch{v1::FeatureSchema()};
  batch.Add();
  for (int i = 0; i < 20; ++i) FillAtRandom(batch.record(0), random);
  batch.record(0).family = "scan";
  batch.Resize(0);
  v1::Flow flow;
  batch.ToProto(batch.Add(), flow);
  EXPECT_EQ(flow.ByteSizeLong(), 0);
  EXPECT_EQ(batch.record(0).family, "");
}

}  // namespace
}  // namespace driftgate
