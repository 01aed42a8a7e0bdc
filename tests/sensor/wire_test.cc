#include "lib/sensor/wire.h"

#include <bit>
#include <limits>

#include <absl/strings/escaping.h>
#include <google/protobuf/unknown_field_set.h>

#include "lib/base/random.h"
#include "tests/support/testing.h"
#include "tests/support/wire_twin.h"

namespace driftgate {
namespace {

using google::protobuf::UnknownFieldSet;

// Makes requests from a seed: mostly usual, with now and then a value or an encoding that is not.
class RequestMaker {
 public:
  explicit RequestMaker(uint64_t seed) : random_(seed, "requests") {}

  std::string Request() {
    std::vector<std::string> fields;
    for (size_t flows = random_.Below(4); flows > 0; --flows)
      fields.push_back(BytesField(v1::ScoreFlowsRequest::kFlowsFieldNumber, Flow()));
    v1::ScoreFlowsRequest head;
    if (OneIn(2)) head.set_batch_id("batch 7");
    if (OneIn(2)) head.mutable_schema()->add_numbers("a");
    fields.push_back(head.SerializeAsString());
    if (OneIn(8)) fields.push_back(StrayField());
    return Shuffled(fields);
  }

  std::string Damaged(std::string bytes) {
    for (size_t edits = 1 + random_.Below(2); edits > 0 && !bytes.empty(); --edits) {
      const size_t at = random_.Below(bytes.size());
      const auto byte = static_cast<char>(random_.Below(256));
      // clang-format off
      switch (random_.Below(8)) {
        case 0: bytes.resize(at); break;
        case 1: bytes.erase(at, 1); break;
        case 2: bytes.insert(at, 1, byte); break;
        case 3: case 4: bytes[at] = byte; break;
        default: bytes[at] = static_cast<char>(bytes[at] ^ 1 << random_.Below(8));
      }
      // clang-format on
    }
    return bytes;
  }

 private:
  bool OneIn(size_t times) { return random_.Below(times) == 0; }

  template <typename T>
  T Pick(const std::vector<T>& usual, const std::vector<T>& rare) {
    const std::vector<T>& values = OneIn(30) ? rare : usual;
    return values[random_.Below(values.size())];
  }

  std::string Shuffled(std::vector<std::string> fields) {
    random_.Shuffle(fields);
    return absl::StrJoin(fields, "");
  }

  static std::string BytesField(int number, const std::string& value) {
    UnknownFieldSet field;
    field.AddLengthDelimited(number, value);
    std::string bytes;
    field.SerializeToString(&bytes);
    return bytes;
  }

  // Of any kind, under a number that may be unknown or may belong to a field of another kind.
  std::string StrayField() {
    const int number = 1 + static_cast<int>(random_.Below(20));
    UnknownFieldSet field;
    // clang-format off
    switch (random_.Below(5)) {
      case 0: field.AddVarint(number, Count()); break;
      case 1: field.AddFixed32(number, 7); break;
      case 2: field.AddFixed64(number, std::bit_cast<uint64_t>(1.5)); break;
      case 3: field.AddGroup(number)->AddVarint(1, 1); break;
      default: field.AddLengthDelimited(number, Text());
    }
    // clang-format on
    std::string bytes;
    field.SerializeToString(&bytes);
    return bytes;
  }

  uint64_t Count() { return Pick<uint64_t>({0, 1, 128, 1ULL << 40, INT64_MAX}, {UINT64_MAX}); }
  uint32_t Port() { return Pick<uint32_t>({0, 53, 65'535}, {65'536, UINT32_MAX}); }
  std::string Address() {
    return Pick<std::string>({"10.0.0.1", "2001:db8::1"}, {"", "10.0.0", std::string(300, '1')});
  }
  std::string Text() {
    return Pick<std::string>({"", "-", "DNS", std::string(kMaxTextBytes, 'x')},
                             {"caf\xc3\xa9", "\xff", std::string(kMaxTextBytes + 1, 'x')});
  }
  void SetTime(google::protobuf::Timestamp& time) {
    time.set_seconds(Pick<int64_t>({0, 1'700'000'000, UINT32_MAX}, {-1, 1LL << 32, 1LL << 40}));
    time.set_nanos(Pick<int>({0, 999, 123'456'789, 999'999'999}, {-1, 1'000'000'000}));
  }

  std::string Identity() {
    v1::Flow flow;
    if (OneIn(2)) flow.set_src_ip(Address());
    if (OneIn(2)) flow.set_dest_ip(Address());
    if (OneIn(2)) flow.set_src_port(Port());
    if (OneIn(2)) flow.set_dest_port(Port());
    if (OneIn(2)) flow.set_proto(Pick<uint32_t>({0, 6, 255}, {256}));
    if (OneIn(2)) SetTime(*flow.mutable_start());
    if (OneIn(2)) SetTime(*flow.mutable_end());
    if (OneIn(2)) flow.set_packets_fwd(Count());
    if (OneIn(2)) flow.set_packets_bwd(Count());
    if (OneIn(2)) flow.set_bytes_fwd(Count());
    if (OneIn(2)) flow.set_bytes_bwd(Count());
    if (OneIn(2)) flow.set_source_id(Text());
    if (OneIn(2)) flow.set_label(static_cast<v1::Label>(Pick<int>({0, 1, 2, 3}, {4, -1})));
    if (OneIn(30)) flow.set_community_id("1:ignored");
    return flow.SerializeAsString();
  }

  std::string Numbers(int count) {
    v1::Flow flow;
    while (flow.numbers_size() < count)
      flow.add_numbers(Pick<double>({random_.Normal(), 0}, {NAN, INFINITY, -0.0}));
    return flow.SerializeAsString();
  }

  std::string Flow() {
    std::vector<std::string> fields{Identity()};
    // Protobuf joins the pieces of a repeated field, and merges a field that is given twice.
    const int apart = Pick<int>({0}, {1, 2});
    fields.push_back(Numbers(apart));
    fields.push_back(Numbers(Pick<int>({3}, {2, 4}) - apart));
    if (OneIn(8)) fields.push_back(Identity());
    for (int texts = Pick<int>({2}, {1, 3}); texts > 0; --texts)
      fields.push_back(BytesField(v1::Flow::kTextsFieldNumber, Text()));
    if (OneIn(15)) fields.push_back(StrayField());
    return Shuffled(fields);
  }

  Random random_;
};

TEST(WireTest, ReadsOrRefusesARequestAsProtobufDoes) {
  const google::protobuf::LogSilencer about_bad_text;
  int parsed_after_damage = 0;
  for (uint64_t seed = 0; seed < 4000; ++seed) {
    RequestMaker maker(seed);
    const std::string whole = maker.Request();
    ASSERT_EQ(DifferenceFromProtobuf(whole), "") << "seed " << seed;
    for (int i = 0; i < 5; ++i) {
      const std::string damaged = maker.Damaged(whole);
      ASSERT_EQ(DifferenceFromProtobuf(damaged), "") << absl::BytesToHexString(damaged);
      parsed_after_damage += v1::ScoreFlowsRequest().ParseFromString(damaged) ? 1 : 0;
    }
  }
  // Both kinds of damage were tried: that which Protobuf notices, and that which it does not.
  EXPECT_THAT(parsed_after_damage, testing::AllOf(testing::Gt(2000), testing::Lt(18'000)));
}

TEST(WireTest, ARetryHasTheSameFingerprintWithOrWithoutItsSchema) {
  v1::ScoreFlowsRequest request;
  const auto fingerprint = [&] {
    const std::string bytes = request.SerializeAsString();
    WireRequest wire;
    EXPECT_OK(wire.Open(bytes));
    return wire.Fingerprint();
  };
  request.set_batch_id("1");
  request.add_flows()->add_numbers(1);
  const uint64_t first = fingerprint();
  request.mutable_schema()->add_numbers("a");
  EXPECT_EQ(fingerprint(), first);
  request.set_batch_id("2");
  EXPECT_NE(fingerprint(), first);
  request.set_batch_id("1");
  request.mutable_flows(0)->set_numbers(0, 2);
  EXPECT_NE(fingerprint(), first);
}

TEST(WireTest, WritesTheVeryBytesThatProtobufDoes) {
  const std::vector<double> values{0, -0.0, 1.5, -2, std::numeric_limits<double>::infinity()};
  std::string bytes;
  for (const int64_t version : {0L, 1L, 128L, INT64_MAX}) {
    for (const int64_t first : {1L, 998L, INT64_MAX - 10}) {
      for (const std::string& name : {std::string(), std::string("r1"), std::string(64, 'r')}) {
        const ModelScores scores{.version = version, .scores = values};
        v1::ScoreFlowsResponse plain;
        plain.set_batch_id(name);
        std::vector<const Kind*> reasons;
        for (int row = 0; row < std::ssize(values); ++row) {
          v1::Verdict& verdict = *plain.add_verdicts();
          ToProto(scores[row], {name, first + row}, verdict);
          reasons.push_back(verdict.alert() ? FindKind("long-connection").value() : nullptr);
          if (verdict.alert()) verdict.set_reason("long-connection");
        }
        EncodeResponse(name, scores, reasons, {name, first}, bytes);
        EXPECT_EQ(bytes, plain.SerializeAsString()) << plain.ShortDebugString();
      }
    }
  }
}

}  // namespace
}  // namespace driftgate
