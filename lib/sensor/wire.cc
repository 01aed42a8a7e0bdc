#include "lib/sensor/wire.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstring>
#include <functional>
#include <limits>

#include <google/protobuf/io/coded_stream.h>

namespace driftgate {
namespace {

static_assert(std::endian::native == std::endian::little, "doubles are copied as they travel");

// A field's tag is its number and how its value is encoded.
constexpr uint32_t VarintTag(uint32_t field) { return field << 3; }
constexpr uint32_t DoubleTag(uint32_t field) { return field << 3 | 1; }
constexpr uint32_t BytesTag(uint32_t field) { return field << 3 | 2; }

// Reads the fields of one message. Once it has given up, it is at the end and yields nothing.
class FieldReader {
 public:
  explicit FieldReader(std::string_view bytes) : rest_(bytes) {}

  bool ok() const { return ok_; }
  std::string_view rest() const { return rest_; }
  void GiveUpUnless(bool usual) {
    if (usual) return;
    ok_ = false;
    rest_ = {};
  }

  uint64_t Tag() { return Varint(kShortVarintBytes); }

  template <typename T>
  T Number(T most = std::numeric_limits<T>::max()) {
    const uint64_t value = Varint(kLongVarintBytes);
    GiveUpUnless(value <= static_cast<uint64_t>(most));
    return ok_ ? static_cast<T>(value) : T();
  }

  std::string_view Bytes() {
    const uint64_t size = Varint(kShortVarintBytes);
    GiveUpUnless(size <= rest_.size());
    const std::string_view bytes = rest_.substr(0, size);
    rest_.remove_prefix(bytes.size());
    return bytes;
  }

  // ASCII needs no check for UTF-8.
  std::string_view Text() {
    const std::string_view text = Bytes();
    GiveUpUnless(text.size() <= kMaxTextBytes &&
                 std::ranges::none_of(text, [](uint8_t byte) { return byte >= 0x80; }));
    return text;
  }

  IpAddress Address() {
    const std::optional<IpAddress> address = IpAddress::Parse(Text());
    GiveUpUnless(address.has_value());
    return address.value_or(IpAddress());
  }

  // Protobuf would merge a second one into the first.
  void Timestamp(std::optional<Time>& time) {
    using Message = google::protobuf::Timestamp;
    FieldReader fields(Bytes());
    std::chrono::seconds seconds{};
    std::chrono::nanoseconds nanos{};
    while (!fields.rest().empty()) {
      if (const uint64_t tag = fields.Tag(); tag == VarintTag(Message::kSecondsFieldNumber)) {
        seconds = std::chrono::seconds(fields.Number<uint32_t>());
      } else {
        fields.GiveUpUnless(tag == VarintTag(Message::kNanosFieldNumber));
        nanos = std::chrono::nanoseconds(fields.Number(999'999'999));
      }
    }
    GiveUpUnless(fields.ok() && !time);
    time = Time(seconds + std::chrono::floor<Duration>(nanos));
  }

 private:
  // Enough for any tag or length in a message, and for a number below 2^63.
  static constexpr size_t kShortVarintBytes = 4;
  static constexpr size_t kLongVarintBytes = 9;

  uint64_t Varint(size_t most_bytes) {
    uint64_t value = 0;
    for (size_t i = 0; i < std::min(most_bytes, rest_.size()); ++i) {
      const auto byte = static_cast<uint8_t>(rest_[i]);
      value |= uint64_t{byte & 0x7fU} << (7 * i);
      if (byte >= 0x80) continue;
      rest_.remove_prefix(i + 1);
      return value;
    }
    GiveUpUnless(false);
    return 0;
  }

  std::string_view rest_;
  bool ok_ = true;
};

// A flow's features, in the client's order.
struct WireFeatures {
  std::string_view numbers;
  std::vector<std::string_view> texts;
};

// False if the flow is not a valid one in the usual encoding.
bool ReadUsualFlow(std::string_view bytes, FlowRecord& record, WireFeatures& features) {
  using v1::Flow;
  features.numbers = {};
  features.texts.clear();
  FieldReader in(bytes);
  while (!in.rest().empty()) {
    // clang-format off
    switch (in.Tag()) {
      case BytesTag(Flow::kSrcIpFieldNumber): record.src_ip = in.Address(); break;
      case VarintTag(Flow::kSrcPortFieldNumber): record.src_port = in.Number<uint16_t>(); break;
      case BytesTag(Flow::kDestIpFieldNumber): record.dest_ip = in.Address(); break;
      case VarintTag(Flow::kDestPortFieldNumber): record.dest_port = in.Number<uint16_t>(); break;
      case VarintTag(Flow::kProtoFieldNumber): record.proto = in.Number<uint8_t>(); break;
      case BytesTag(Flow::kStartFieldNumber): in.Timestamp(record.start); break;
      case BytesTag(Flow::kEndFieldNumber): in.Timestamp(record.end); break;
      case VarintTag(Flow::kPacketsFwdFieldNumber): record.packets_fwd = in.Number<uint64_t>(); break;
      case VarintTag(Flow::kPacketsBwdFieldNumber): record.packets_bwd = in.Number<uint64_t>(); break;
      case VarintTag(Flow::kBytesFwdFieldNumber): record.bytes_fwd = in.Number<uint64_t>(); break;
      case VarintTag(Flow::kBytesBwdFieldNumber): record.bytes_bwd = in.Number<uint64_t>(); break;
      case BytesTag(Flow::kSourceIdFieldNumber): record.source_id = in.Text(); break;
      case VarintTag(Flow::kLabelFieldNumber): record.label = in.Number(v1::Label_MAX); break;
      case VarintTag(Flow::kOutcomeFieldNumber): record.outcome = in.Number(v1::Outcome_MAX); break;
      case VarintTag(Flow::kSrcLocalFieldNumber): record.src_local = in.Number<bool>(); break;
      case VarintTag(Flow::kDestLocalFieldNumber): record.dest_local = in.Number<bool>(); break;
      case BytesTag(Flow::kTextsFieldNumber): features.texts.push_back(in.Text()); break;
      // clang-format on
      case BytesTag(Flow::kNumbersFieldNumber):
        in.GiveUpUnless(features.numbers.empty());
        features.numbers = in.Bytes();
        break;
      default:
        return false;
    }
  }
  return in.ok();
}

// Adds nothing unless it returns true.
bool AddUsualFlow(std::string_view bytes, const FeatureOrder& order, WireFeatures& features,
                  FlowBatch& batch) {
  const size_t row = batch.Add();
  if (!ReadUsualFlow(bytes, batch.record(row), features) ||
      features.numbers.size() != order.numbers.size() * sizeof(double) ||
      features.texts.size() != order.texts.size()) {
    batch.Resize(row);
    return false;
  }
  std::ranges::transform(order.numbers, batch.numbers(row).begin(),
                         [numbers = features.numbers.data()](int position) {
                           double value = 0;
                           std::memcpy(&value, numbers + position * sizeof value, sizeof value);
                           return value;
                         });
  for (size_t i = 0; i < order.texts.size(); ++i)
    batch.SetText(row, i, features.texts[order.texts[i]]);
  return true;
}

absl::Status AddAnyFlow(std::string_view bytes, const FeatureOrder& order, FlowBatch& batch) {
  v1::Flow flow;
  if (!flow.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())))
    return InvalidArgument("it is not a Flow message, or its text is not UTF-8");
  return batch.Add(flow, order);
}

}  // namespace

absl::Status WireRequest::Open(std::string_view bytes) {
  flows_.clear();
  std::string others;
  while (!bytes.empty()) {
    FieldReader in(bytes);
    const uint64_t tag = in.Tag();
    const std::string_view value = in.Bytes();
    if (!in.ok() || tag != BytesTag(tag >> 3)) break;
    const size_t size = bytes.size() - in.rest().size();
    if (tag == BytesTag(v1::ScoreFlowsRequest::kFlowsFieldNumber)) {
      flows_.push_back(value);
    } else {
      others += bytes.substr(0, size);
    }
    bytes.remove_prefix(size);
  }
  others += bytes;
  if (rest_.ParseFromString(others)) return absl::OkStatus();
  return InvalidArgument("the batch is not a ScoreFlowsRequest message, or its text is not UTF-8");
}

uint64_t WireRequest::Fingerprint() const {
  // Unlike Abseil's hash, libstdc++'s has no seed for each process.
  uint64_t hash = 0;
  const auto add = [&](std::string_view bytes) {
    hash = hash * 0x9e3779b97f4a7c15 + std::hash<std::string_view>()(bytes);
  };
  add(batch_id());
  for (const std::string_view flow : flows_) add(flow);
  for (const v1::Flow& flow : rest_.flows()) add(flow.SerializeAsString());
  for (const v1::Sighting& seen : sightings()) add(seen.SerializeAsString());
  return hash;
}

absl::Status WireRequest::AddTo(FlowBatch& batch, const FeatureOrder& order) const {
  WireFeatures features;
  const auto at_next_flow = [&](const absl::Status& status) {
    return status.ok() ? status : At(fmt::format("flows[{}]", batch.size()), status);
  };
  for (const std::string_view flow : flows_) {
    if (!AddUsualFlow(flow, order, features, batch))
      RETURN_IF_ERROR(at_next_flow(AddAnyFlow(flow, order, batch)));
  }
  for (const v1::Flow& flow : rest_.flows()) RETURN_IF_ERROR(at_next_flow(batch.Add(flow, order)));
  return absl::OkStatus();
}

void EncodeResponse(const std::string& batch_id, const ModelScores& scores,
                    std::span<const Kind* const> reasons, FlowId first, std::string& bytes) {
  using Out = google::protobuf::io::CodedOutputStream;
  using v1::Verdict;
  constexpr size_t kMaxRunBytes = 64;
  Require(first.run.size() <= kMaxRunBytes, "a verdict's length fits one byte");

  v1::ScoreFlowsResponse head;
  head.set_batch_id(batch_id);
  head.SerializeToString(&bytes);
  // Only the flow's number and what follows it change from one verdict to the next.
  std::array<char, 160> entry{BytesTag(v1::ScoreFlowsResponse::kVerdictsFieldNumber), 0,
                              BytesTag(Verdict::kFlowIdFieldNumber), 0};
  char* const id = &entry[4];
  char* number = std::ranges::copy(first.run, id).out;
  *number++ = '-';
  for (size_t row = 0; row < scores.scores.size(); ++row) {
    const auto [score, above_threshold, version] = scores[row];
    const Kind* const reason = reasons[row];
    char* const id_end = std::to_chars(number, entry.end(), first.number++).ptr;
    auto* out = reinterpret_cast<uint8_t*>(id_end);
    // As in Protobuf, a field whose bits are all zero is left out.
    if (const auto bits = std::bit_cast<uint64_t>(score); bits != 0) {
      out = Out::WriteTagToArray(DoubleTag(Verdict::kScoreFieldNumber), out);
      out = Out::WriteLittleEndian64ToArray(bits, out);
    }
    for (const auto& [field, value] :
         {std::pair<int, uint64_t>(Verdict::kAlertFieldNumber, reason != nullptr),
          {Verdict::kModelVersionFieldNumber, version}}) {
      if (value == 0) continue;
      out = Out::WriteVarint64ToArray(value, Out::WriteTagToArray(VarintTag(field), out));
    }
    if (reason != nullptr) {
      out = Out::WriteTagToArray(BytesTag(Verdict::kReasonFieldNumber), out);
      *out++ = static_cast<uint8_t>(reason->name.size());
      out = std::ranges::copy(reason->name, out).out;
    }
    const size_t size = reinterpret_cast<char*>(out) - entry.data();
    entry[1] = static_cast<char>(size - 2);
    entry[3] = static_cast<char>(id_end - id);
    bytes.append(entry.data(), size);
  }
}

}  // namespace driftgate
